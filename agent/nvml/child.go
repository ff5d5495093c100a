package nvml

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The parent asks with one byte on the child's standard input. The child answers with
// one reading, as JSON, on a descriptor of its own, since NVML may print to standard output.
const answerFD = 3

var errNoAnswer = errors.New("no answer in time")

// child is the parent's hold on a process that runs Serve.
type child struct {
	cmd       *exec.Cmd
	questions io.Writer
	answers   chan reading
	gone      chan struct{} // closed once the process is reaped
	stderr    firstLine     // to be read only after that
	asked     time.Time     // zero while no question is open
	killed    bool
}

func startChild(args []string) (*child, error) {
	answers, answersEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = answersEnd.Close() }()

	// /proc/self/exe is this very program, even after an upgrade has replaced its file.
	cmd := exec.Command("/proc/self/exe", args...) //nolint:noctx // It outlives any one sample.
	c := &child{cmd: cmd, answers: make(chan reading, 1), gone: make(chan struct{})}
	cmd.Args[0] = os.Args[0]
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BERTH_") })
	cmd.ExtraFiles = []*os.File{answersEnd}
	cmd.Stderr = &c.stderr
	cmd.WaitDelay = time.Second
	// In a group of its own, it does not take the agent's Ctrl-C for a crash.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if c.questions, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = answers.Close()
		return nil, err
	}
	go c.listen(answers)
	return c, nil
}

func (c *child) listen(answers *os.File) {
	for decoder := json.NewDecoder(answers); ; {
		var r reading
		if decoder.Decode(&r) != nil {
			break
		}
		c.answers <- r // never blocks: one question is open at most
	}
	_ = answers.Close()
	_ = c.cmd.Wait()
	close(c.gone)
}

// ask waits for a reading until the open question is as old as deadline.
// After errNoAnswer the question stays open, and a later call takes its answer.
func (c *child) ask(ctx context.Context, deadline time.Duration) (reading, error) {
	if c.asked.IsZero() {
		c.asked = time.Now()
		_, _ = c.questions.Write([]byte{'\n'}) // a dead child shows below, with its cause
	}
	var overdue <-chan time.Time
	if len(c.answers) == 0 { // an answer that is there beats a deadline that has passed
		overdue = time.After(time.Until(c.asked.Add(deadline)))
	}
	select {
	case r := <-c.answers:
		c.asked = time.Time{}
		return r, nil
	case <-c.gone:
		return reading{}, c.death()
	case <-overdue:
		return reading{}, errNoAnswer
	case <-ctx.Done():
		return reading{}, ctx.Err()
	}
}

func (c *child) death() error {
	if line := c.stderr.String(); line != "" {
		return fmt.Errorf("the process that reads NVML ended (%s): %s", c.cmd.ProcessState, line)
	}
	return fmt.Errorf("the process that reads NVML ended (%s)", c.cmd.ProcessState)
}

func (c *child) kill() {
	c.killed = true
	_ = c.cmd.Process.Kill()
}

func (c *child) isGone() bool {
	select {
	case <-c.gone:
		return true
	default:
		return false
	}
}

// firstLine keeps the start of what is written to it, where the loader and the runtime name a crash's cause.
type firstLine struct{ kept []byte }

func (f *firstLine) Write(p []byte) (int, error) {
	const limit = 300
	f.kept = append(f.kept, p[:min(len(p), limit-len(f.kept))]...)
	return len(p), nil
}

func (f *firstLine) String() string {
	line, _, _ := bytes.Cut(bytes.TrimSpace(f.kept), []byte{'\n'})
	return string(line)
}
