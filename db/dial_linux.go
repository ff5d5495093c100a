package db

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnacknowledged has the kernel give a connection up when what was sent on it
// goes unacknowledged for deadAfter. Keep-alives cover only one that has nothing to send.
func limitUnacknowledged(network, _ string, conn syscall.RawConn) (err error) {
	if network == "unix" {
		return nil
	}
	failure := conn.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(deadAfter.Milliseconds()))
	})
	return errors.Join(failure, err)
}
