package localpg

import (
	"os/exec"
	"runtime"
	"syscall"
)

// fastShutdown has Postgres drop its clients, write a checkpoint and exit.
const fastShutdown = syscall.SIGINT

// process is a child that does not outlive this one.
type process struct {
	cmd *exec.Cmd
	// done is closed once the child has exited, and err is set.
	done chan struct{}
	err  error
}

func spawn(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals a child when the thread that made it ends, so that
		// thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		untie, err := startTied(cmd)
		started <- err
		if err != nil {
			return
		}
		p.err = cmd.Wait()
		untie()
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *process) wait() error {
	<-p.done
	return p.err
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// signal fails only if the child has gone, which is what the callers want.
func (p *process) signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }
