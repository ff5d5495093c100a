package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const h100 = "NVIDIA H100 80GB HBM3"

func h100s(count int) nvmltest.Machine {
	m := nvmltest.NewMachine()
	for i := range count {
		m.GPUs = append(m.GPUs, nvmltest.H100(i, fmt.Sprint("GPU-", i)))
	}
	return m
}

func hasGPUs(r wire.Report) bool { return len(r.GPUs) > 0 }

// thisProcess is the test itself, as a report should show it.
func thisProcess(t *testing.T) wire.Process {
	t.Helper()
	exe, err := os.Executable()
	require.NoError(t, err)
	p := wire.Process{PID: int64(os.Getpid()), UID: new(int64(os.Getuid())), Exe: exe, MemoryMiB: new(int64(15690))}
	// The rest depends on where the test runs.
	known := wire.Process{PID: p.PID}
	host.NewOwners(host.Local).Identify(&known)
	require.NotEmpty(t, known.Key)
	p.Method, p.Key, p.StartedAt = known.Method, known.Key, known.StartedAt
	p.Container, p.Pod, p.SlurmJob, p.Booking = known.Container, known.Pod, known.SlurmJob, known.Booking
	if u, err := user.LookupId(fmt.Sprint(os.Getuid())); err == nil {
		p.User = u.Username
	}
	if known.Method == wire.ByLoginUID {
		p.User = known.User
	}
	return p
}

func TestInspectPrintsWhatTheDriverSaysAndWhoOwnsEachProcess(t *testing.T) {
	t.Parallel()
	const notInProc = 1 << 23
	lib := nvmltest.Install(t, nvmltest.NewMachine(nvmltest.H100(0, "GPU-0"), nvmltest.LoadedH100(1, "GPU-1", os.Getpid(), notInProc)))
	stdout, stderr, status := execute(t, lib.Env(), "inspect")
	require.Zero(t, status, stderr)

	var report wire.Report
	require.NoError(t, json.Unmarshal([]byte(stdout), &report))
	require.NotNil(t, report.BootedAt)
	assert.True(t, report.BootedAt.Before(report.To))
	require.NotNil(t, report.Host)
	assert.NotNil(t, report.Host.CPUPercent)
	assert.NotNil(t, report.Host.MemoryPercent)
	assert.Equal(t, wire.Report{
		From: report.To.Add(-time.Second), To: report.To, AgentVersion: "1.2.3", BootedAt: report.BootedAt, Host: report.Host,
		Driver: &wire.Driver{State: wire.DriverOK, Version: "590.48.01", CUDA: "13.1"},
		GPUs: []wire.GPUReport{
			{
				UUID: "GPU-0", Index: 0, Model: h100, MemoryMiB: new(int64(81559)), Health: wire.HealthOK,
				Utilization: new(0.0), MemoryUsedMiB: new(int64(0)), Processes: []wire.Process{},
			},
			{
				UUID: "GPU-1", Index: 1, Model: h100, MemoryMiB: new(int64(81559)), Health: wire.HealthOK,
				Utilization: new(100.0), MemoryUsedMiB: new(int64(19818)),
				Processes: []wire.Process{thisProcess(t), {PID: notInProc, MemoryMiB: new(int64(2566))}},
			},
		},
	}, report)
}

func TestInspectWithoutADriverSaysSoAndFails(t *testing.T) {
	t.Parallel()
	stdout, stderr, status := execute(t, nil, "inspect", "--nvml-library", nvmltest.Absent(t).Path)
	assert.Equal(t, 1, status)
	assert.Contains(t, stdout, `"state": "library_not_found"`)
	assert.Contains(t, stdout, `"gpus": []`)
	assert.Contains(t, stderr, "is the NVIDIA driver installed?")
}

func TestRunWaitsForADriverAndThenSeesAProcessAppear(t *testing.T) {
	t.Parallel()
	p, lib := newPortal(t), nvmltest.Absent(t)
	agent := p.run(t, lib.Path)
	first := p.await(t, func(wire.Report) bool { return true })
	assert.Equal(t, wire.DriverLibraryNotFound, first.Driver.State)
	p.await(t, func(r wire.Report) bool { return r.To.Sub(first.To) >= 2*time.Second })

	lib.Install(h100s(2))
	assert.Len(t, p.await(t, hasGPUs).GPUs, 2)

	lib.SetGPU(nvmltest.LoadedH100(1, "GPU-1", os.Getpid()))
	busy := p.await(t, func(r wire.Report) bool { return hasGPUs(r) && len(r.GPUs[1].Processes) > 0 })
	assert.Equal(t, []wire.Process{thisProcess(t)}, busy.GPUs[1].Processes)
	assert.Empty(t, busy.GPUs[0].Processes)

	assert.Equal(t, 1, strings.Count(agent.stop(t), "cannot read the GPUs"))
}

func TestOneGPUOfEightThatIsLostFailsAlone(t *testing.T) {
	t.Parallel()
	p, lib := newPortal(t), nvmltest.Install(t, h100s(8))
	agent := p.run(t, lib.Path)
	p.await(t, hasGPUs)

	lost := nvmltest.H100(3, "GPU-3")
	lost.Faults = nvmltest.Faults{nvmltest.EveryCall: nvmltest.GPUIsLost}
	lib.SetGPU(lost)
	failed := func(g wire.GPUReport) bool { return g.Health == wire.HealthFailed }
	first := p.await(t, func(r wire.Report) bool { return slices.ContainsFunc(r.GPUs, failed) })
	gpus := p.await(t, func(r wire.Report) bool { return r.To.After(first.To) }).GPUs

	require.Len(t, gpus, 8)
	assert.Equal(t, wire.GPUReport{UUID: "GPU-3", Index: 3, Model: h100, MemoryMiB: new(int64(81559)), Health: wire.HealthFailed, Fault: "GPU is lost"}, gpus[3])
	assert.Len(t, slices.DeleteFunc(slices.Clone(gpus), failed), 7)
	assert.Equal(t, 1, strings.Count(agent.stop(t), "GPU is lost"))
}

func TestTheChildHasNoTokenAndDoesNotOutliveAKilledAgent(t *testing.T) {
	t.Parallel()
	p, lib := newPortal(t), nvmltest.Install(t, h100s(1))
	agent := p.run(t, lib.Path)
	p.await(t, hasGPUs)

	all, err := procfs.AllProcs()
	require.NoError(t, err)
	i := slices.IndexFunc(all, func(p procfs.Proc) bool {
		stat, err := p.Stat()
		return err == nil && stat.PPID == agent.Process.Pid
	})
	require.GreaterOrEqual(t, i, 0, "the agent has no child")
	env, err := all[i].Environ()
	require.NoError(t, err)
	assert.NotContains(t, env, "BERTH_JOIN_TOKEN=join")

	require.NoError(t, agent.Process.Kill())
	require.Eventually(t, func() bool {
		stat, err := all[i].Stat()
		return err != nil || stat.State == "Z"
	}, time.Minute, 20*time.Millisecond)
}

func TestAWrongSettingStopsTheStartAndIsNamed(t *testing.T) {
	t.Parallel()
	url, token := "BERTH_URL="+newPortal(t).URL, "BERTH_JOIN_TOKEN=join"
	for want, c := range map[string]struct{ env, flags []string }{
		"BERTH_URL: the portal's URL must look like":             {env: []string{token}},
		"BERTH_JOIN_TOKEN: not set":                              {env: []string{url}},
		"BERTH_JOIN_TOKEN: cannot enrol: The token has expired.": {env: []string{url, "BERTH_JOIN_TOKEN=old"}},
		"--interval: must be whole seconds":                      {[]string{url, token}, []string{"--interval=0s"}},
		"--spool-mib: must be at least 1":                        {[]string{url, token}, []string{"--spool-mib=0"}},
		`invalid argument "sway" for "--system-process"`:         {[]string{url, token}, []string{"--system-process=sway"}},
		"--node: ":      {[]string{url, token}, []string{"--node="}},
		"--state-dir: ": {[]string{url, token}, []string{"--state-dir=/dev/null/state"}},
	} {
		args := append([]string{"run", "--state-dir", t.TempDir(), "--nvml-library", nvmltest.Absent(t).Path}, c.flags...)
		_, stderr, status := execute(t, c.env, args...)
		assert.Equal(t, 1, status, want)
		assert.Contains(t, stderr, "berth-agent: "+want)
	}
}

func TestVersionIsTheLinkers(t *testing.T) {
	t.Parallel()
	stdout, _, _ := execute(t, nil, "--version")
	assert.Equal(t, "berth-agent version 1.2.3\n", stdout)
}
