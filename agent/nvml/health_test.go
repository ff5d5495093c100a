package nvml

import (
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// bench is a source, with a clock of its own, on one card that a test changes between samples.
type bench struct {
	*nvmltest.GPU
	t      *testing.T
	lib    *nvmltest.Library
	source *Source
	now    time.Time
}

func newBench(t *testing.T) *bench {
	t.Helper()
	b := &bench{t: t, GPU: new(nvmltest.H100(0, "GPU-0").WithSensors()), now: time.Unix(1e9, 0)}
	b.lib = nvmltest.Install(t, nvmltest.NewMachine(*b.GPU))
	b.source = sourceOf(t, b.lib)
	b.source.now = func() time.Time { return b.now }
	first := b.after(0)[0]
	require.Equal(t, wire.HealthOK, first.Health, first.Fault)
	require.Nil(t, first.EnergyJ, "there is nothing to count from")
	return b
}

func (b *bench) after(d time.Duration) []wire.GPUReport {
	b.t.Helper()
	b.lib.SetGPU(*b.GPU)
	b.now = b.now.Add(d)
	sample := b.source.Sample(b.t.Context())
	require.NotEmpty(b.t, sample.GPUs, sample.Driver.Message)
	return sample.GPUs
}

func (b *bench) next() wire.GPUReport { return b.after(3 * time.Second)[0] }

func TestEnergyIsWhatIsNewAndStartsAfreshAfterAReloadOrAGap(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	*b.Millijoules += 210_500
	assert.Equal(t, new(210.5), b.next().EnergyJ)
	*b.Millijoules = 40
	assert.Nil(t, b.next().EnergyJ)
	*b.Millijoules += 1000
	assert.Equal(t, new(1.0), b.next().EnergyJ)
	*b.Millijoules += 9e9
	assert.Nil(t, b.after(time.Hour)[0].EnergyJ)
}

func TestXidsAreJudgedByTheirCode(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for health, codes := range map[wire.Health][]int{
		wire.HealthOK:      {13, 31, 43, 45, 68, 154},
		wire.HealthWarning: {63, 92, 94, 109, 999},
		wire.HealthFailed:  {48, 62, 64, 74, 79, 95, 119, 120, 140, 143},
	} {
		for _, code := range codes {
			b.Xids = append(b.Xids, nvmltest.Xid{Code: code})
			gpu := b.next()
			assert.Equal(t, health, gpu.Health, code)
			assert.Equal(t, []int{code}, gpu.Xids)

			gpu = b.after(48 * time.Hour)[0]
			assert.Equal(t, health == wire.HealthFailed, gpu.Health != wire.HealthOK, "only a withdrawal lasts: %d", code)
			assert.Empty(t, gpu.Xids)

			*b.Millijoules--
			assert.Equal(t, wire.HealthOK, b.next().Health, "a reload of the driver ends it: %d", code)
		}
	}
}

func TestAWithdrawalOutlastsACrashOfTheChild(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.Xids = []nvmltest.Xid{{Code: 48}}
	b.next()
	require.NoError(t, b.source.child.cmd.Process.Kill())
	<-b.source.child.gone
	recovers(t, b.source)
	assert.Contains(t, b.next().Fault, "Xid 48")
}

// restart stops the agent, and starts another on its state folder.
func (b *bench) restart(stateDir, boot string) {
	b.source.Close()
	b.source = sourceOf(b.t, b.lib)
	b.source.now, b.source.node.withdrawals.Boot = func() time.Time { return b.now }, boot
	b.source.Keep(stateDir, slog.New(slog.DiscardHandler))
}

func TestAWithdrawalOutlastsTheAgentUntilTheDriverIsReloadedOrTheHostRebooted(t *testing.T) {
	t.Parallel()
	b, dir := newBench(t), t.TempDir()
	withdraw := func() {
		b.next()
		b.Xids = append(b.Xids, nvmltest.Xid{Code: 48})
		require.Equal(t, wire.HealthFailed, b.next().Health)
	}
	b.restart(dir, "first")
	withdraw()
	assert.FileExists(t, withdrawalsFile(dir).Path(), "an agent that is killed has no last word")
	*b.Millijoules += 5000
	for range 2 {
		b.restart(dir, "first")
		assert.Contains(t, b.next().Fault, "Xid 48")
	}

	*b.Millijoules -= 1000
	b.restart(dir, "first")
	assert.Equal(t, wire.HealthOK, b.next().Health, "the driver was reloaded while no agent ran")
	*b.Millijoules += 9000
	b.restart(dir, "first")
	assert.Equal(t, wire.HealthOK, b.next().Health)

	withdraw()
	b.restart(dir, "second")
	assert.Equal(t, wire.HealthOK, b.next().Health)
}

func TestAWithdrawalWaitsForACardThatIsLostWhenTheAgentStarts(t *testing.T) {
	t.Parallel()
	b, dir := newBench(t), t.TempDir()
	b.restart(dir, "first")
	b.next()
	b.Xids = []nvmltest.Xid{{Code: 79}}
	b.next()

	b.restart(dir, "first")
	lost := *b.GPU
	lost.Faults = nvmltest.Faults{nvmltest.EveryCall: nvmltest.GPUIsLost}
	b.lib.SetGPU(lost)
	require.Empty(t, b.source.Sample(t.Context()).GPUs)
	b.restart(dir, "first")
	assert.Contains(t, b.next().Fault, "Xid 79")
}

func TestTheKernelsLogNamesWhyACardIsLostAndCannotBeForged(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	log, err := os.OpenFile(b.source.kernelLog.path, os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	write := func(priority int, text string) {
		_, err := fmt.Fprintf(log, "%d,2,2,-;%s\n", priority, text)
		require.NoError(t, err)
	}
	write(12, "NVRM: Xid (PCI:0000:18:00): 48, written by a program")
	write(4, "NVRM: Xid (PCI:0000:99:00): 48, of another card")
	write(4, "NVRM: Xid (PCI:0000:18:00): 31, pid=1, name=NVRM: Xid (PCI:0000:18:00): 48")
	gpu := b.next()
	assert.Equal(t, wire.HealthOK, gpu.Health)
	assert.Equal(t, []int{31}, gpu.Xids)

	write(4, "NVRM: Xid (PCI:0000:18:00): 79, pid='<unknown>', GPU has fallen off the bus.")
	b.Faults = nvmltest.Faults{nvmltest.EveryCall: nvmltest.GPUIsLost}
	assert.Equal(t, []int{79}, b.next().Xids)
	assert.Contains(t, b.next().Fault, "reboot")
}

func TestMemoryErrorsWarnAndAFailedRemapWithdraws(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	*b.Uncorrected += 2
	gpu := b.next()
	assert.Equal(t, new(int64(2)), gpu.ECCErrors)
	assert.Equal(t, wire.HealthWarning, gpu.Health)
	gpu = b.after(time.Hour)[0]
	assert.Equal(t, new(int64(0)), gpu.ECCErrors)
	assert.Equal(t, wire.HealthOK, gpu.Health)

	b.Remap.Pending = true
	assert.True(t, b.next().RemapPending)
	assert.Equal(t, wire.HealthWarning, b.next().Health)
	b.Remap.Failed = true
	assert.Equal(t, wire.HealthFailed, b.next().Health)
	b.Remap = nil
	assert.Equal(t, wire.HealthFailed, b.next().Health)
}

func TestOnlyASustainedHarmfulSlowdownWarns(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for _, reason := range []uint64{0x8, 0x20, 0x40, 0x80} {
		*b.ClockReasons = 0x1 | 0x2 | 0x4
		b.next()
		assert.Equal(t, wire.HealthOK, b.after(time.Hour)[0].Health)
		*b.ClockReasons = reason
		assert.False(t, b.next().Throttled)
		gpu := b.after(time.Minute)[0]
		assert.True(t, gpu.Throttled)
		assert.Equal(t, wire.HealthWarning, gpu.Health)
	}
}

func TestMemoryThatNoProcessAccountsForIsNotAnEmptyGPU(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.Memory.UsedMiB = 19818
	gpu := b.next()
	assert.Nil(t, gpu.Processes)
	assert.Equal(t, wire.HealthOK, gpu.Health, "a process may be just ending")
	assert.Contains(t, b.after(time.Minute)[0].Fault, "PID namespace")
	b.Memory.UsedMiB = 12
	assert.Equal(t, []wire.Process{}, b.next().Processes)
}

func TestASliceIsNotBlamedForTheMemoryOfOneThatSharesItsInstance(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	shared := nvmltest.Memory{TotalMiB: 40448, UsedMiB: 9100}
	b.MIG = &nvmltest.MIG{Enabled: true, Slices: []nvmltest.Slice{
		{Slot: 0, Instance: 1, UUID: "MIG-busy", Sevenths: 3, Memory: shared, Compute: []nvmltest.Process{{PID: 1 << 23, MemoryMiB: 9000}}},
		{Slot: 1, Instance: 1, UUID: "MIG-idle", Sevenths: 3, Memory: shared},
		{Slot: 2, Instance: 2, UUID: "MIG-hidden", Sevenths: 3, Memory: shared},
	}}
	b.after(time.Second)
	var got []string
	for _, s := range b.after(time.Minute) {
		got = append(got, fmt.Sprintf("%s %d %s", s.UUID, *s.MemoryUsedMiB, s.Health))
	}
	assert.Equal(t, []string{"MIG-busy 9000 ok", "MIG-idle 0 ok", "MIG-hidden 9100 warning"}, got)
}

func TestMemoryThatLingersOnAGH200IsNoFault(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.Name, b.Memory.UsedMiB = "NVIDIA GH200 480GB", 19818
	b.next()
	gpu := b.after(time.Hour)[0]
	assert.Equal(t, wire.HealthOK, gpu.Health, gpu.Fault)
	assert.Equal(t, []wire.Process{}, gpu.Processes)
}

func TestSlicesAreFollowedAsTheyComeAndGoAndCountTheirCardOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.MIG.Pending = true
	assert.Equal(t, wire.HealthOK, b.next().Health)
	b.MIG.Enabled = true
	assert.Contains(t, b.next().Fault, "no instances")

	b.MIG.Slices = []nvmltest.Slice{
		{Slot: 1, Instance: 2, UUID: "MIG-a", SMs: 48, Sevenths: 3, Memory: nvmltest.Memory{TotalMiB: 40448}},
		{Slot: 5, Instance: 9, UUID: "MIG-b", SMs: 16, Sevenths: 1, Memory: nvmltest.Memory{TotalMiB: 9984}},
	}
	*b.Millijoules += 400_000
	*b.Uncorrected++
	b.Xids = []nvmltest.Xid{{Code: 31, Instance: new(9)}}
	var got []string
	for _, s := range b.after(time.Second) {
		got = append(got, fmt.Sprintln(s.UUID, s.MIGProfile, *s.EnergyJ, *s.ECCErrors, s.Xids, s.Health))
	}
	assert.Equal(t, []string{"MIG-a 3g.40gb 300 1 [] warning\n", "MIG-b 1g.10gb 100 0 [31] warning\n"}, got)

	b.MIG.Slices = []nvmltest.Slice{{Slot: 1, Instance: 1, UUID: "MIG-c", Name: "NVIDIA H100 80GB HBM3 MIG 1g.10gb+me"}}
	require.Len(t, b.after(time.Second), 1)
	b.Faults = nvmltest.Faults{nvmltest.EveryCall: nvmltest.GPUIsLost}
	for range 2 {
		assert.Equal(t, []wire.GPUReport{{
			UUID: "MIG-c", ParentUUID: "GPU-0", MIGProfile: "1g.10gb+me", Model: b.Name, MemoryMiB: new(int64(0)), Health: wire.HealthFailed, Fault: "GPU is lost",
		}}, b.after(time.Second))
	}
}

func TestGPMSamplesAreFreedAndAMetricThatFailsIsUnknown(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for range 300 { // the library crashes at 256 live samples
		b.next()
	}

	b.MIG = &nvmltest.MIG{Enabled: true, Slices: []nvmltest.Slice{{UUID: "MIG-a", Activity: &nvmltest.Activity{Graphics: 62, SM: -1}}}}
	var gpu wire.GPUReport
	require.Eventually(t, func() bool { gpu = b.next(); return gpu.Utilization != nil }, time.Minute, 2*minSampleGap)
	assert.Equal(t, new(62.0), gpu.Utilization)
	assert.Nil(t, gpu.SMActivity)
}

func TestAGB10HasTheHostsMemoryWhateverTheDriverClaims(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.Name, b.Compute = "NVIDIA GB10", []nvmltest.Process{{PID: 1 << 23, MemoryMiB: 700}}
	for _, memory := range []*nvmltest.Memory{nil, {TotalMiB: 1}} {
		b.Memory = memory
		gpu := b.next()
		assert.True(t, gpu.SharedMemory)
		assert.Greater(t, *gpu.MemoryMiB, int64(100))
		assert.Equal(t, new(int64(700)), gpu.MemoryUsedMiB)
	}
}

func TestNVLinkJoinsCardsDirectlyAndThroughSwitches(t *testing.T) {
	t.Parallel()
	to := func(index int) nvmltest.Link { return nvmltest.Link{Bus: nvmltest.H100(index, "").WithSensors().Bus} }
	viaSwitch := nvmltest.Link{Bus: "0000:c1:00", Switch: true}
	m := nvmltest.NewMachine()
	for i, links := range [][]nvmltest.Link{{to(2)}, {{}}, {to(0), to(3)}, {{}, to(2)}, {viaSwitch}, {viaSwitch}, nil} {
		gpu := nvmltest.H100(i, fmt.Sprint("GPU-", i)).WithSensors()
		gpu.Links = links
		m.GPUs = append(m.GPUs, gpu)
	}
	for _, without := range [][]string{nil, {"nvmlDeviceGetNvLinkRemoteDeviceType"}} {
		var groups []int
		for _, gpu := range sourceOf(t, nvmltest.Install(t, m, without...)).Sample(t.Context()).GPUs {
			groups = append(groups, gpu.NVLinkGroup)
		}
		assert.Equal(t, []int{1, 0, 1, 1, 5, 5, 0}, groups)
	}
}
