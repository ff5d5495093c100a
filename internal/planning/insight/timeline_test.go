package insight_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

func workingDay(t *testing.T, s *sitetest.Site, actor access.Actor, query insight.TimelineQuery) insight.TimelinePool {
	t.Helper()
	query.Interval = period.Interval{From: *s.At("08:00"), To: *s.At("20:00")}
	timeline, err := s.Insight.Timeline(t.Context(), actor, query)
	require.NoError(t, err)
	require.Len(t, timeline.Pools, 1)
	return timeline.Pools[0]
}

func clockTimes(i period.Interval) string {
	return i.From.UTC().Format("15:04") + "-" + i.To.UTC().Format("15:04")
}

func barsOf(row insight.Row) (bars []string) {
	for _, bar := range row.Bars {
		bars = append(bars, fmt.Sprintf("%s %d %s", bar.Kind, bar.GPUs, clockTimes(bar.Interval)))
	}
	return bars
}

func TestANodesRowHasItsRunsPromisesMaintenanceAndGaps(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 2), s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 2, Duration: "1h"})
	node.Run(0, "rita", 80)
	s.PassTo("09:00")
	node.Stop(0)
	s.Book(rita, booking.Input{GPUs: 1, Duration: "2h"})
	s.Book(rita, booking.Input{GPUs: 2, Duration: "2h", Start: s.At("12:00")})
	window := impact.MaintenanceInput{Kind: "window", Target: fleet.Target{Node: "n1"}, Start: s.At("16:00"), Duration: "4h", Reason: "Fan"}
	_, err := s.Impact.PlanMaintenance(t.Context(), s.Admin, window, false)
	require.NoError(t, err)

	pool := workingDay(t, s, rita, insight.TimelineQuery{})
	row := pool.Rows[0]
	assert.Equal(t, []string{"ended 2 08:00-09:00", "running 1 09:00-11:00", "promised 2 12:00-14:00", "maintenance 2 16:00-20:00"}, barsOf(row))
	assert.EqualValues(t, 3600, row.BusySeconds(row.Bars[0]))
	var gaps []string
	for _, gap := range row.Gaps {
		gaps = append(gaps, fmt.Sprintf("%d %s", gap.Tracks, clockTimes(gap.Interval)))
	}
	assert.Equal(t, []string{"1 09:00-12:00", "1 11:00-12:00", "2 14:00-16:00"}, gaps)
	assert.Equal(t, []int{2, 1, 2, 2}, []int{pool.Curve[0].Held, pool.Curve[4].Held, pool.Curve[16].Promised, pool.Curve[32].Maintenance})

	team := workingDay(t, s, rita, insight.TimelineQuery{By: insight.ByTeam}).Rows[0]
	assert.Equal(t, barsOf(row)[:3], barsOf(team))
	assert.EqualValues(t, 3600, team.BusySeconds(team.Bars[0]))

	for actor, may := range map[*access.Actor]bool{&rita: true, new(s.Person("leo", "vision-leads")): true, new(s.Person("tom", "vision")): false} {
		bars := workingDay(t, s, *actor, insight.TimelineQuery{}).Rows[0].Bars
		assert.Equal(t, []bool{false, may, may}, []bool{bars[0].Extendable, bars[1].Extendable, bars[2].Extendable}, actor.Name)
	}
}

func TestACurveShowsThePeakOfAStepAndNotItsSum(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 8)
	rita := s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 2, Duration: "5m", Start: s.At("09:00")})
	s.Book(rita, booking.Input{GPUs: 3, Duration: "5m", Start: s.At("09:05")})
	curve := workingDay(t, s, rita, insight.TimelineQuery{}).Curve
	assert.Equal(t, []int{0, 3, 0}, []int{curve[3].Taken(), curve[4].Taken(), curve[5].Taken()})
}

func TestABorrowerAndABookingWithoutAPromiseAreToldApart(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 2)
	rita := s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 2, Duration: "1h", Class: "spot"})
	s.Book(rita, booking.Input{GPUs: 2, Duration: "2h", Class: "spot"})
	s.Pass(time.Minute)

	pool := workingDay(t, s, rita, insight.TimelineQuery{})
	assert.Equal(t, []string{"borrowed 2 08:00-09:00"}, barsOf(pool.Rows[0]))
	assert.Equal(t, []string{"expected 2 09:00-11:00"}, barsOf(pool.Expected))
	assert.Equal(t, []string{"borrowed 2 08:00-09:00", "expected 2 09:00-11:00"}, barsOf(workingDay(t, s, rita, insight.TimelineQuery{By: insight.ByTeam}).Rows[0]))
}

func TestALargePoolIsACurveUntilItIsOpened(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	for n := range insight.RowsPerPage + 1 {
		s.Node(fmt.Sprintf("n%02d", n), 1)
	}
	assert.Empty(t, workingDay(t, s, s.Admin, insight.TimelineQuery{}).Rows)
	assert.Len(t, workingDay(t, s, s.Admin, insight.TimelineQuery{Pool: "h100"}).Rows, insight.RowsPerPage)
	assert.Equal(t, "n24", workingDay(t, s, s.Admin, insight.TimelineQuery{Pool: "h100", Page: 2}).Rows[0].Name)
	assert.Len(t, workingDay(t, s, s.Admin, insight.TimelineQuery{Find: "N2"}).Rows, 5)

	_, err := s.Insight.Timeline(t.Context(), s.Node("agent", 1).Actor, insight.TimelineQuery{})
	sitetest.RequireProblem(t, err, problem.Forbidden)
}
