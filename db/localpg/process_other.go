//go:build !linux

package localpg

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"syscall"
)

// startTied starts cmd, and beside it a shell that reads from a pipe. When this
// process ends, the pipe closes, and the shell tells cmd to stop.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watcher := exec.CommandContext(context.Background(), "/bin/sh", "-c", `read -r line || kill -INT "$0"`, strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Signal(fastShutdown), cmd.Wait())
	}
	return func() {
		// A whole line lets the shell end without signalling.
		_, _ = pipe.Write([]byte("\n"))
		_ = watcher.Wait()
	}, nil
}
