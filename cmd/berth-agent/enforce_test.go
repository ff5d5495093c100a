package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// job is a child of the test that names each signal that it gets, and carries on.
type job struct {
	*exec.Cmd
	in  io.Writer
	out *bufio.Scanner
}

func startJob(t *testing.T) *job {
	t.Helper()
	const script = `trap 'echo USR1; again=1' USR1; trap 'echo TERM; again=1' TERM
		while :; do if read line; then echo alive; elif [ "$again" ]; then again=; else exit; fi; done`
	j := &job{Cmd: exec.CommandContext(t.Context(), "sh", "-c", script)}
	if j.Dir = "/"; os.Geteuid() == 0 {
		j.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	}
	out, err := j.StdoutPipe()
	require.NoError(t, err)
	j.out = bufio.NewScanner(out)
	j.in, err = j.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, j.Start())
	t.Cleanup(func() { _ = j.Wait() })
	j.requireUntouched(t)
	return j
}

func (j *job) next() string {
	j.out.Scan()
	return j.out.Text()
}

func (j *job) requireUntouched(t *testing.T) {
	t.Helper()
	fmt.Fprintln(j.in)
	require.Equal(t, "alive", j.next())
}

// onGPU gives the processes of the first GPU as an order names them.
func (p *portal) onGPU(t *testing.T, enforcing bool) map[int]wire.ProcessRef {
	t.Helper()
	report := p.await(t, hasGPUs)
	require.Equal(t, enforcing, report.Enforcing)
	refs := map[int]wire.ProcessRef{}
	for _, process := range report.GPUs[0].Processes {
		refs[int(process.PID)] = wire.ProcessRef{PID: process.PID, UID: *process.UID, Key: process.Key}
	}
	return refs
}

func (p *portal) order(orders ...wire.Order) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.orders = orders
}

func (p *portal) awaitAction(t *testing.T, j *job, signal string) wire.Action {
	t.Helper()
	fits := func(a wire.Action) bool { return a.PID == int64(j.Process.Pid) && a.Signal == signal }
	actions := p.await(t, func(r wire.Report) bool { return slices.ContainsFunc(r.Actions, fits) }).Actions
	return actions[slices.IndexFunc(actions, fits)]
}

func TestWithEnforceItEndsTheOrderedProcessAndSparesTheOthers(t *testing.T) {
	t.Parallel()
	overrun, successor, bystander := startJob(t), startJob(t), startJob(t)
	gpu := nvmltest.LoadedH100(0, "GPU-0", overrun.Process.Pid, successor.Process.Pid, bystander.Process.Pid)
	p := newPortal(t)
	agent := p.run(t, nvmltest.Install(t, nvmltest.NewMachine(gpu)).Path, "--enforce")
	refs := p.onGPU(t, true)
	predecessor := refs[successor.Process.Pid]
	predecessor.Key += "0"
	targets := []wire.ProcessRef{refs[overrun.Process.Pid], predecessor}

	checkpoint := wire.Order{ID: "1", Kind: wire.OrderCheckpoint, BookingID: "b", Signal: "USR1", Processes: targets}
	p.order(checkpoint)
	action := p.awaitAction(t, overrun, "USR1")
	require.Equal(t, wire.Action{At: action.At, OrderID: "1", BookingID: "b", Signal: "USR1", PID: targets[0].PID, Done: true}, action)
	require.Equal(t, "USR1", overrun.next())

	p.order(checkpoint, wire.Order{ID: "2", Kind: wire.OrderStop, BookingID: "b", GraceSeconds: 2, Processes: targets})
	term, kill := p.awaitAction(t, overrun, "TERM"), p.awaitAction(t, overrun, "KILL")
	require.True(t, term.Done && kill.Done, "%+v %+v", term, kill)
	require.Greater(t, kill.At.Sub(term.At), 2*time.Second)
	require.Equal(t, "TERM", overrun.next())
	require.Empty(t, overrun.next(), "each signal comes once")
	require.EqualError(t, overrun.Wait(), "signal: killed")

	require.False(t, p.awaitAction(t, successor, "TERM").Done)
	agent.stop(t)
	successor.requireUntouched(t)
	bystander.requireUntouched(t)
}

func TestWithoutEnforceItDeclinesAndSaysWhy(t *testing.T) {
	t.Parallel()
	j, p := startJob(t), newPortal(t)
	agent := p.run(t, nvmltest.Install(t, nvmltest.NewMachine(nvmltest.LoadedH100(0, "GPU-0", j.Process.Pid))).Path)
	p.order(wire.Order{ID: "1", Kind: wire.OrderStop, Processes: []wire.ProcessRef{p.onGPU(t, false)[j.Process.Pid]}})
	action := p.awaitAction(t, j, "TERM")
	require.False(t, action.Done)
	require.Contains(t, action.Detail, "--enforce")
	agent.stop(t)
	j.requireUntouched(t)
}

func TestAProgramNamedAsPartOfTheSystemIsSpared(t *testing.T) {
	t.Parallel()
	j, p := startJob(t), newPortal(t)
	exe, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", j.Process.Pid))
	require.NoError(t, err)
	uid := os.Geteuid()
	if uid == 0 {
		uid = int(j.SysProcAttr.Credential.Uid)
	}
	lib := nvmltest.Install(t, nvmltest.NewMachine(nvmltest.LoadedH100(0, "GPU-0", j.Process.Pid)))
	agent := p.run(t, lib.Path, "--enforce", fmt.Sprintf("--system-process=%s=%d", exe, uid))
	require.True(t, p.await(t, hasGPUs).GPUs[0].Processes[0].System)
	p.order(wire.Order{ID: "1", Kind: wire.OrderStop, Processes: []wire.ProcessRef{p.onGPU(t, true)[j.Process.Pid]}})
	require.Contains(t, p.awaitAction(t, j, "TERM").Detail, "desktop")
	agent.stop(t)
	j.requireUntouched(t)
}
