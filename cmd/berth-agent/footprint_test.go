package main

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// BenchmarkFootprint watches the real program, with default settings, on 8 busy GPUs of the NVML stand-in.
// One iteration is a minute. Memory is the highest sum over the agent and its children, looked at every second.
func BenchmarkFootprint(b *testing.B) {
	work := exec.CommandContext(b.Context(), "sleep", "86400")
	require.NoError(b, work.Start())
	b.Cleanup(func() { _ = work.Wait() })
	machine := nvmltest.HGX(work.Process.Pid)
	p := newPortal(b)
	agent := p.start(b, "--nvml-library", nvmltest.Install(b, machine).Path)
	p.await(b, func(r wire.Report) bool { return len(r.GPUs) == 8 })

	before, began := measure(b, agent.Process), time.Now()
	var peak footprint
	for b.Loop() {
		for range 60 {
			time.Sleep(time.Second)
			now := measure(b, agent.Process)
			peak = footprint{max(peak.rss, now.rss), max(peak.pss, now.pss), now.cpu}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(peak.rss)/1e6, "MB-RSS")
	b.ReportMetric(float64(peak.pss)/1e6, "MB-PSS")
	b.ReportMetric(100*(peak.cpu-before.cpu)/time.Since(began).Seconds(), "%core")
	p.await(b, func(r wire.Report) bool { return r.To.Sub(began) > 40*time.Second && len(r.GPUs) == 8 })
	agent.stop(b)
}

type footprint struct {
	rss, pss uint64  // bytes
	cpu      float64 // seconds, with those of children that have ended
}

func measure(b *testing.B, agent *os.Process) (sum footprint) {
	b.Helper()
	all, err := procfs.AllProcs()
	require.NoError(b, err)
	for _, proc := range all {
		stat, err := proc.Stat()
		if err != nil || (stat.PID != agent.Pid && stat.PPID != agent.Pid) {
			continue
		}
		memory, err := proc.ProcSMapsRollup()
		require.NoError(b, err)
		sum.rss += memory.Rss
		sum.pss += memory.Pss
		sum.cpu += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/100
	}
	return sum
}
