package fleet_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const onlyATeam = "teams: [{name: vision, oidc_groups: [vision]}]"

func poolSizes(t *testing.T, s *sitetest.Site) map[string]int {
	t.Helper()
	pools, err := s.Fleet.Pools(t.Context(), s.Admin)
	require.NoError(t, err)
	sizes := map[string]int{}
	for _, pool := range pools {
		sizes[pool.Name] = pool.GPUs
	}
	return sizes
}

// gpus lists the installed GPUs as "uuid state".
func gpus(t *testing.T, s *sitetest.Site) (lines []string) {
	t.Helper()
	now, err := s.Spans.Now(t.Context(), s.Admin, span.Where{})
	require.NoError(t, err)
	for _, gpu := range now {
		lines = append(lines, fmt.Sprint(gpu.UUID, " ", gpu.State))
	}
	return lines
}

func firstNode(t *testing.T, s *sitetest.Site) fleet.Node {
	t.Helper()
	nodes, err := s.Fleet.Nodes(t.Context(), s.Admin)
	require.NoError(t, err)
	return nodes[0]
}

func TestEachModelGetsAPoolByItself(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	s.Node("n1", 8)
	s.Node("n2", 4)
	s.NodeOf("n3", 2, "NVIDIA GeForce RTX 4090", 24564)
	s.NodeOf("n4", 1, "RTX-4090", 24564)

	assert.Equal(t, map[string]int{"h100-80gb-hbm3": 12, "rtx-4090": 2, "rtx-4090-2": 1}, poolSizes(t, s))
}

func TestApplyAdoptsAPoolThatMadeItselfWithItsBookings(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, onlyATeam)
	s.Node("n1", 2)
	s.NodeOf("n2", 1, "NVIDIA H100 PCIe", 81559)
	b := s.Book(s.Person("rita", "vision"), booking.Input{Pool: "h100-80gb-hbm3", GPUs: 2, Duration: "2h"})

	s.Apply(`pools: [{name: h100, match: {model: "*h100*"}}]`)

	assert.Equal(t, map[string]int{"h100": 3}, poolSizes(t, s))
	b.Pool = "h100"
	assert.Equal(t, b, s.Reload(b))
}

func TestOfSeveralPoolsThatApplyCouldAdoptItTakesTheOneWithBookings(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, onlyATeam)
	s.Node("n1", 2)
	s.NodeOf("n2", 1, "NVIDIA H100 PCIe", 81559)
	b := s.Book(s.Person("rita", "vision"), booking.Input{Pool: "h100-pcie", GPUs: 1, Duration: "2h"})

	s.Apply(`pools: [{name: h100, match: {model: "*H100*"}}]`)

	assert.Equal(t, map[string]int{"h100": 3}, poolSizes(t, s))
	assert.Equal(t, "h100", s.Reload(b).Pool)
}

func TestBookedGPUsDoNotChangePools(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, onlyATeam, `pools: [{name: any, match: {model: "*"}}]`)
	s.NodeOf("n1", 1, "NVIDIA A100-SXM4-80GB", 81920)
	b := s.Book(s.Person("rita", "vision"), booking.Input{Pool: "any", GPUs: 1, Duration: "2h"})
	narrower := `pools: [{name: a100, match: {model: "*A100*"}}]`

	_, err := s.OrgFile.Apply(t.Context(), s.Admin, []byte(narrower), false)
	assert.Contains(t, sitetest.RequireProblem(t, err, problem.Conflict).Message, "booking 1")

	s.Release(b)
	s.Apply(narrower)
	assert.Equal(t, map[string]int{"any": 0, "a100": 1}, poolSizes(t, s))
}

func TestASilentNodeGetsNoNewStartsUntilItReportsAgain(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 2), s.Person("rita", "vision")
	running := s.Book(rita, booking.Input{GPUs: 1, Duration: "8h"})
	waiting := s.Book(rita, booking.Input{GPUs: 1, Duration: "1h", Start: s.At("08:30")})
	node.Down = true
	s.Pass(2 * time.Minute)
	assert.False(t, firstNode(t, s).Silent)
	s.Pass(time.Second)
	assert.True(t, firstNode(t, s).Silent)

	assert.Equal(t, []string{"GPU-n1-0 unknown", "GPU-n1-1 unknown"}, gpus(t, s))
	assert.Equal(t, schedule.Active, s.Reload(running).State)
	s.PassTo("08:40")
	assert.NotEqual(t, schedule.Active, s.Reload(waiting).State)

	node.Down = false
	s.Pass(time.Minute)
	assert.False(t, firstNode(t, s).Silent)
	assert.Equal(t, schedule.Active, s.Reload(waiting).State)
}

func TestANodeHasLongerWhileThePortalTurnsCallsAway(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	s.Node("n1", 1).Down = true
	for range 15 {
		s.Fleet.NoteShed()
		s.Pass(time.Minute)
	}
	assert.False(t, firstNode(t, s).Silent)
	s.Pass(time.Second)
	assert.True(t, firstNode(t, s).Silent)
}

func TestThePortalsOwnDowntimeSilencesNoNode(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	s.Node("n1", 1)
	s.Clock.Advance(time.Hour)

	require.NoError(t, fleet.New(s.DB).MarkSilent(t.Context(), s.Admin))

	assert.False(t, firstNode(t, s).Silent)
}

func TestAReplacedCardIsRetiredWithItsHistoryAndItsPromiseMoves(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 2)
	b := s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 2, Duration: "1h", Start: s.At("12:00")})
	s.PassTo("09:00")

	node.GPUs[1].UUID = "GPU-new"
	s.PassTo("10:00")

	assert.Equal(t, []string{"GPU-n1-0 free", "GPU-new free"}, gpus(t, s))
	b = s.Reload(b)
	assert.Equal(t, []string{"GPU-n1-0", "GPU-new"}, sitetest.UUIDs(b))
	assert.WithinDuration(t, *s.At("12:00"), *b.PromisedStart, 0)
	account, err := s.Spans.Account(t.Context(), s.Admin, period.Interval{From: *s.At("08:00"), To: *s.At("10:00")}, span.Where{})
	require.NoError(t, err)
	assert.EqualValues(t, 4*3600, account.Installed)
	assert.Equal(t, account.Installed, account.Seconds[span.Free])
}

func TestACardFromAnotherNodeReplacesOneToo(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	donor, node := s.Node("n1", 1), s.Node("n2", 1)
	donor.Down = true
	s.Pass(time.Hour)

	node.GPUs[0].UUID = "GPU-n1-0"
	s.Pass(time.Minute)

	assert.Equal(t, []string{"GPU-n1-0 free"}, gpus(t, s))
}

func TestBookingsFollowTheUUIDWhenIndexesChange(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 2)
	b := s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "4h"})

	node.GPUs[0].Index, node.GPUs[1].Index = 1, 0
	s.Pass(time.Minute)

	assert.Equal(t, sitetest.UUIDs(b), sitetest.UUIDs(s.Reload(b)))
	assert.Equal(t, []string{"GPU-n1-1 free", "GPU-n1-0 idle"}, gpus(t, s))
}

func TestAGPUThatAReportLeavesOutHasFailedUntilItIsBack(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 2)
	both := node.GPUs

	node.GPUs = both[1:]
	s.Pass(time.Minute)
	assert.Equal(t, []string{"GPU-n1-0 failed", "GPU-n1-1 free"}, gpus(t, s))
	b := s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	assert.Equal(t, []string{"GPU-n1-1"}, sitetest.UUIDs(b))

	node.GPUs = both
	s.Pass(time.Minute)
	assert.Equal(t, []string{"GPU-n1-0 free", "GPU-n1-1 idle"}, gpus(t, s))
}

func TestWithoutADriverANodeSaysSoAndItsGPUsAreUnknownNotGone(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Clock.Advance(time.Minute)
	driver := wire.Driver{State: wire.DriverMismatch, Message: "the driver and its library differ"}

	_, err := node.Send(wire.Report{From: *s.At("08:00"), To: *s.At("08:01"), Driver: &driver})

	require.NoError(t, err)
	assert.Equal(t, driver, firstNode(t, s).Driver)
	assert.Equal(t, []string{"GPU-n1-0 unknown"}, gpus(t, s))
	_, err = s.Try(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h", Start: s.At("08:01")})
	assert.Contains(t, sitetest.RequireProblem(t, err, problem.Capacity).Message, "1 is out of service")
}

func TestADriversDaemonIsNobodysUnlessAPersonRunsIt(t *testing.T) {
	t.Parallel()
	run := func(exe string, uid int64) wire.Process { return wire.Process{Exe: exe, UID: &uid} }
	assert.False(t, fleet.IsUsers(run("/usr/bin/nv-hostengine", 0)))
	assert.False(t, fleet.IsUsers(run("/usr/bin/gnome-shell", 1003)))
	assert.True(t, fleet.IsUsers(run("/usr/bin/nv-hostengine", 1003)))
	assert.True(t, fleet.IsUsers(run("/tmp/nv-hostengine", 0)))
}

func TestASliceReturnsAsItselfButWithAnotherProfileIsAnotherGPU(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	node := s.Node("n1", 1)
	cut := func(uuid, profile string) {
		node.GPUs[0].UUID, node.GPUs[0].ParentUUID, node.GPUs[0].MIGProfile = uuid, "GPU-n1-0", profile
		s.Pass(time.Minute)
	}
	cut("MIG-a", "3g.40gb")
	cut("MIG-b", "7g.80gb")
	cut("MIG-a", "3g.40gb")
	assert.Equal(t, map[string]int{"h100-80gb-hbm3-mig-3g.40gb": 1}, poolSizes(t, s))
	assert.Equal(t, 3, s.Count("gpus"))

	cut("MIG-a", "1c.3g.40gb")
	assert.Equal(t, map[string]int{"h100-80gb-hbm3-mig-1c.3g.40gb": 1}, poolSizes(t, s))
	assert.Equal(t, []string{"MIG-a free"}, gpus(t, s))
	assert.Equal(t, 4, s.Count("gpus"))
}

func sliceOf(card wire.GPUReport, uuid string) wire.GPUReport {
	card.UUID, card.ParentUUID, card.MIGProfile = uuid, card.UUID, "3g.40gb"
	return card
}

func TestCuttingOneCardAnewRetiresNoSliceOfAnother(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	node := s.Node("n1", 2)
	first, second := node.GPUs[0], node.GPUs[1]
	node.GPUs = []wire.GPUReport{sliceOf(first, "MIG-a"), sliceOf(first, "MIG-b"), sliceOf(second, "MIG-c")}
	s.Pass(time.Minute)

	node.GPUs = []wire.GPUReport{sliceOf(first, "MIG-a"), sliceOf(second, "MIG-d")}
	s.Pass(time.Minute)

	assert.Equal(t, []string{"MIG-a free", "MIG-b failed", "MIG-d free"}, gpus(t, s))
}

func TestALateReportNeverHasACardOfferedBesideItsSlices(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	node := s.Node("n1", 1)
	whole, other := node.GPUs[0], node.GPUs[0]
	other.UUID, other.Index = "GPU-other", 1
	node.GPUs = []wire.GPUReport{whole, sliceOf(other, "MIG-now")}
	s.Pass(time.Minute)

	late := node.Covering(s.Clock.Now().Add(-time.Hour), s.Clock.Now().Add(-59*time.Minute))
	late.GPUs = []wire.GPUReport{sliceOf(whole, "MIG-then"), other}
	_, err := node.Send(late)

	require.NoError(t, err)
	assert.Equal(t, []string{"GPU-n1-0 free", "MIG-now free"}, gpus(t, s))
	assert.Equal(t, 2, s.Count("gpus WHERE retired_at > installed_at"))

	for _, parent := range []string{whole.UUID, "a\x00"} {
		late.GPUs = []wire.GPUReport{whole}
		late.GPUs[0].ParentUUID = parent
		_, err = node.Send(late)
		assert.Equal(t, "reports[0].gpus[0].parent_uuid", problem.From(err).Field)
	}
}

func TestVersionsAreKeptAsNumbersAndWhatIsNoneChangesNothing(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	node := s.Node("n1", 1)
	for _, said := range [][2]string{{"12.10", "9.0"}, {"N/A", ""}} {
		node.Driver, node.GPUs[0].ComputeCapability = &wire.Driver{CUDA: said[0]}, said[1]
		s.Clock.Advance(time.Second)
		node.Report()

		now, err := s.Spans.Now(t.Context(), s.Admin, span.Where{})
		require.NoError(t, err)
		assert.Equal(t, "12.10 9.0", firstNode(t, s).Driver.CUDA+" "+now[0].ComputeCapability)
		assert.Equal(t, 1, s.Count("nodes WHERE cuda_version > 12090"))
	}
}
