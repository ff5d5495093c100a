package supervise

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Listen takes over the signals that are passed on to a command. Call it before
// booking, so that Ctrl-C can never leave a booking behind.
func Listen() <-chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(signals, sig)
		}
	}
	// A reader of standard error that goes away must not end this process before it has released.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals
}

func asksToEnd(sig os.Signal) bool { return sig != syscall.SIGUSR1 && sig != syscall.SIGUSR2 }

func statusOf(sig os.Signal) int {
	number, _ := sig.(syscall.Signal)
	return exitSignalled + int(number)
}

func environment(bookingID string, gpus []string, restarts int) []string {
	return append(os.Environ(),
		"CUDA_VISIBLE_DEVICES="+strings.Join(gpus, ","), "BERTH_BOOKING="+bookingID, "BERTH_RESTARTS="+strconv.Itoa(restarts))
}

// process is a command with all that it starts. It stays in this process's group,
// so that reading the terminal, Ctrl-Z and pipelines work as they do without Berth.
type process struct {
	command *os.Process
	// exited is closed when the command has ended, and status is set; gone when all that it started has too.
	exited, gone chan struct{}
	status       int
}

func start(path string, args, env []string) (*process, error) {
	if err := adoptOrphans(); err != nil {
		return nil, fmt.Errorf("cannot keep track of the command's processes: %w", err)
	}
	cmd := &exec.Cmd{Path: path, Args: args, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the command: %w", err)
	}
	p := &process{command: cmd.Process, exited: make(chan struct{}), gone: make(chan struct{})}
	go p.reap(cmd.Process.Pid)
	return p, nil
}

// reap waits for every child, adopted ones included, until there is none.
func (p *process) reap(command int) {
	defer close(p.gone)
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == command:
			if p.status = status.ExitStatus(); status.Signaled() {
				p.status = statusOf(status.Signal())
			}
			command = 0
			close(p.exited)
		}
	}
}

// signal goes to the command alone: its workers may not expect it.
func (p *process) signal(sig os.Signal) {
	select {
	case <-p.exited:
	default:
		_ = p.command.Signal(sig) // It fails only if the command has just ended.
	}
}

// passOn leaves out what the terminal has sent the command itself: many programs take a second Ctrl-C as "do not save".
func (p *process) passOn(sig os.Signal) {
	if typed := sig == syscall.SIGINT || sig == syscall.SIGQUIT; !typed || !inForeground() {
		p.signal(sig)
	}
}

func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// stop ends whatever is left of the command, and returns the command's status.
func (p *process) stop(grace time.Duration) int {
	// KILL is repeated for what was forked meanwhile, and given up on for what hangs in a driver.
	const kills, between = 50, 200 * time.Millisecond
	sig, wait := syscall.SIGTERM, grace
	for range 1 + kills {
		p.signalAll(sig)
		select {
		case <-p.gone:
			return p.status
		case <-time.After(wait):
			sig, wait = syscall.SIGKILL, between
		}
	}
	select {
	case <-p.exited:
		return p.status
	default:
		return statusOf(syscall.SIGKILL)
	}
}

func (p *process) signalAll(sig syscall.Signal) {
	// They are listed first, while the command still ties them together.
	others := descendants()
	p.signal(sig)
	for _, pid := range others {
		if pid != p.command.Pid {
			_ = syscall.Kill(pid, sig) // It may have ended since.
		}
	}
}
