package enforce

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// signalIf takes hold of the process before check looks at it, so the signal cannot reach
// a later one with the same PID. Without pidfds it does not fall back to kill(2), which could.
func signalIf(pid int, name string, check func() error) error {
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return errEnded
	}
	if err != nil {
		return fmt.Errorf("cannot open a pidfd: %w", err)
	}
	defer func() { _ = unix.Close(fd) }()
	if err := check(); err != nil {
		return err
	}
	err = unix.PidfdSendSignal(fd, unix.SignalNum("SIG"+name), nil, 0)
	if errors.Is(err, unix.ESRCH) {
		return errEnded
	}
	if err != nil {
		return fmt.Errorf("cannot send the signal: %w", err)
	}
	return nil
}

// CheckKernel fails if this kernel, or a sandbox, has no pidfds.
func CheckKernel() error {
	fd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return fmt.Errorf("cannot open a pidfd, which takes Linux 5.3: %w", err)
	}
	return unix.Close(fd)
}
