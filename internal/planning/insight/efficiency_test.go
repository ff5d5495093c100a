package insight_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const hour = 3600

// runOn puts a process on the first count GPUs of a booking.
func runOn(node *sitetest.Node, b booking.Booking, count int, user string, utilization float64) {
	for _, gpu := range b.Placement[0].GPUs[:count] {
		node.Run(gpu.Index, user, utilization)
	}
}

func efficiency(t *testing.T, s *sitetest.Site, actor access.Actor, query insight.EfficiencyQuery) insight.Efficiency {
	t.Helper()
	if query.From.IsZero() {
		query.From = *s.At("08:00")
	}
	e, err := s.Insight.Efficiency(t.Context(), actor, query)
	require.NoError(t, err)
	return e
}

// steps are those with any time, as "name hours amount".
func steps(e insight.Efficiency) (rows []string) {
	for _, step := range e.Steps {
		if step.GPUSeconds > 0 {
			rows = append(rows, fmt.Sprint(step.Name, " ", step.GPUHours(), " ", step.Amount))
		}
	}
	return rows
}

// mixedMorning lasts from 08:00 to 10:00 on five GPUs: vision works on one of its
// two, language's only holds memory, and on another node one has failed and one is free.
func mixedMorning(t *testing.T) (s *sitetest.Site, rita access.Actor, hers booking.Booking) {
	t.Helper()
	s = sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 3), s.Person("rita", "vision")
	hers = s.Book(rita, booking.Input{GPUs: 2, Duration: "8h", Name: "ablation"})
	runOn(node, hers, 1, "rita", 90)
	runOn(node, s.Book(s.Person("omar", "language"), booking.Input{GPUs: 1, Duration: "8h"}), 1, "omar", 0)
	spare := s.Node("n2", 2)
	s.PassTo("09:00")
	spare.GPUs[0].Health, spare.GPUs[0].Fault = wire.HealthFailed, "lost"
	s.PassTo("10:00")
	return s, rita, hers
}

func TestTheWaterfallAddsUpAndWhatNoSweepHasReachedIsUnknown(t *testing.T) {
	t.Parallel()
	s, _, hers := mixedMorning(t)
	s.Clock.Advance(time.Hour)

	e := efficiency(t, s, s.Admin, insight.EfficiencyQuery{})

	assert.Equal(t, []string{"installed 15 30", "failed 1 2", "unknown 5 10", "operational 9 18", "free 3 6", "held 6 12", "idle 4 8", "busy 2 4"}, steps(e))
	require.Len(t, e.IdleCauses, 2)
	assert.Equal(t, []span.Cause{span.HoldingMemory, span.NeverStarted}, []span.Cause{e.IdleCauses[0].Cause, e.IdleCauses[1].Cause})
	assert.EqualValues(t, 2*hour, e.IdleCauses[1].GPUSeconds)
	assert.Equal(t, span.NoDemand, e.FreeCauses[0].Cause)
	assert.Equal(t, insight.HourTime{HeldSeconds: 3 * hour, IdleSeconds: 2 * hour}, e.Week[0][9])
	assert.Zero(t, e.Week[0][10], "unknown is not idle")
	require.Len(t, e.Wastes, 3)
	assert.Contains(t, []int64{e.Wastes[0].BookingID, e.Wastes[1].BookingID}, hers.ID)
	failed := e.Wastes[2]
	assert.Equal(t, "n2 failed 1 2", fmt.Sprint(failed.Node, " ", failed.State, " ", failed.GPUHours(), " ", failed.Amount))
}

func TestAWasteStandsBetweenReportsButNotOnceItsNodeIsSilent(t *testing.T) {
	t.Parallel()
	s, _, _ := mixedMorning(t)

	s.Clock.Advance(10 * time.Second)
	s.Sweep()
	wastes := efficiency(t, s, s.Admin, insight.EfficiencyQuery{}).Wastes
	require.Len(t, wastes, 3)
	assert.EqualValues(t, 2*hour, wastes[0].GPUSeconds)

	s.Clock.Advance(10 * time.Minute)
	s.Sweep()
	assert.Empty(t, efficiency(t, s, s.Admin, insight.EfficiencyQuery{}).Wastes)
}

func TestEveryoneSeesHoursAndOnlyTheirOwnTeamsMoney(t *testing.T) {
	t.Parallel()
	s, rita, hers := mixedMorning(t)

	all := efficiency(t, s, rita, insight.EfficiencyQuery{})
	assert.Equal(t, "installed 10 0", steps(all)[0])
	assert.True(t, all.Steps[0].Hidden)
	require.Len(t, all.Teams, 2)
	for _, team := range all.Teams {
		assert.EqualValues(t, 2*hour, team.Idle.GPUSeconds)
		assert.Equal(t, map[string]string{"vision": "4", "language": "0"}[team.Team], team.Idle.Amount.String())
	}
	for _, w := range all.Wastes {
		assert.Equal(t, w.BookingID != hers.ID, w.Hidden)
		assert.Equal(t, w.Hidden, w.Amount.IsZero())
	}
	assert.Equal(t, []string{"booked 4 8", "held 4 8", "idle 2 4", "busy 2 4"}, steps(efficiency(t, s, rita, insight.EfficiencyQuery{Team: "vision"})))
	assert.Equal(t, []string{"booked 2 0", "held 2 0", "idle 2 0"}, steps(efficiency(t, s, rita, insight.EfficiencyQuery{Team: "language"})))

	for field, query := range map[string]insight.EfficiencyQuery{
		"team": {Team: "nobody"}, "pool": {Pool: "tpu"}, "from": {Interval: period.Interval{From: s.Clock.Now().AddDate(-2, 0, 0)}},
	} {
		_, err := s.Insight.Efficiency(t.Context(), rita, query)
		assert.Equal(t, field, sitetest.RequireProblem(t, err, problem.Invalid).Field)
	}
}

func TestDaysAndHoursAreTheOrganisationsAndUnpricedIsNotFree(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, `
settings: {currency: EUR, timezone: Asia/Kolkata}
pools: [{name: h100, match: {model: "*H100*"}, rates: [{from: 2026-03-03, per_gpu_hour: "3.00"}]}]
teams: [{name: vision, oidc_groups: [vision]}]`)
	s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1d"})
	s.PassTo("20:00") // From 13:30 on Monday to 01:30 on Tuesday there.

	e := efficiency(t, s, s.Admin, insight.EfficiencyQuery{})

	assert.Equal(t, "installed 12 4.5", steps(e)[0])
	assert.EqualValues(t, 10.5*hour, e.Steps[0].UnpricedSeconds)
	assert.Equal(t, "4.5", e.Wastes[0].Amount.String())
	assert.Equal(t, []int64{hour / 2, hour, hour / 2}, []int64{e.Week[0][13].IdleSeconds, e.Week[1][0].IdleSeconds, e.Week[1][1].IdleSeconds})
}

func TestOnlyAServiceThatIsLightInWorkAndInMemoryCouldShare(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, "classes: [{name: production, teams: [vision]}]")
	node, rita := s.Node("n1", 4), s.Person("rita", "vision")
	service := booking.Input{GPUs: 1, Duration: "open", Class: "production"}
	light, large := s.Book(rita, service), s.Book(rita, service)
	runOn(node, light, 1, "rita", 10)
	runOn(node, large, 1, "rita", 10)
	node.GPUs[large.Placement[0].GPUs[0].Index].MemoryUsedMiB = new(int64(60000))
	runOn(node, s.Book(rita, service), 1, "rita", 80)
	runOn(node, s.Book(rita, booking.Input{GPUs: 1, Duration: "8h"}), 1, "rita", 10)
	s.PassTo("08:04")
	assert.Empty(t, efficiency(t, s, rita, insight.EfficiencyQuery{}).LightServices, "too little evidence")
	s.PassTo("09:00")
	assert.Len(t, efficiency(t, s, rita, insight.EfficiencyQuery{}).LightServices, 1, "it needs no hourly sums yet")

	runOn(node, light, 1, "rita", 30)
	s.PassTo("12:00")
	require.NoError(t, s.Spans.SumHours(t.Context(), s.Admin))
	assert.Equal(t, []insight.LightService{{
		BookingID: light.ID, Team: "vision", Pool: "h100", GPUs: 1, Seconds: 4 * hour, Utilization: 25, PeakMiB: 30000, MemoryMiB: 81559,
	}}, efficiency(t, s, rita, insight.EfficiencyQuery{}).LightServices)
}
