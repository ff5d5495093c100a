package whatif_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/whatif"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

type site struct {
	*sitetest.Site
	t *testing.T
}

var morning = time.Date(2026, 2, 2, 8, 0, 0, 0, time.UTC)

// burst has two nodes of four. On 2 February at 08:00 vision wanted twelve jobs of a node and an hour, which ran two by two.
func burst(t *testing.T, orgFiles ...string) site {
	t.Helper()
	s := site{sitetest.New(t, append([]string{sitetest.Basic}, orgFiles...)...), t}
	s.Node("n1", 4)
	s.Node("n2", 4)
	var rows strings.Builder
	for i := range 12 {
		rows.WriteString(row(4, morning, morning.Add(time.Duration(i/2)*time.Hour), time.Hour))
	}
	s.add(rows.String())
	return s
}

func row(gpus int, submit, start time.Time, length time.Duration) string {
	return fmt.Sprintf("vision,h100,%d,%s,%s,%s\n", gpus, submit.Format(time.RFC3339), start.Format(time.RFC3339), start.Add(length).Format(time.RFC3339))
}

func (s site) add(rows string) {
	s.t.Helper()
	_, err := s.Importer.Import(s.t.Context(), s.Admin, importer.Input{Kind: importer.Usage, File: strings.NewReader("team,pool,gpus,submit,start,end\n" + rows)})
	require.NoError(s.t, err)
}

func onTheDay(q whatif.Question) whatif.Question {
	if q.From == "" {
		q.From, q.Until = "2026-02-02", "2026-02-02"
	}
	q.Pool = "h100"
	return q
}

func (s site) start(q whatif.Question) int64 {
	s.t.Helper()
	started, err := s.WhatIfs.Start(s.t.Context(), s.Admin, onTheDay(q))
	require.NoError(s.t, err)
	return started.ID
}

func (s site) get(id int64) whatif.WhatIf {
	s.t.Helper()
	w, err := s.WhatIfs.Get(s.t.Context(), s.Admin, id)
	require.NoError(s.t, err)
	return w
}

func (s site) ask(q whatif.Question) whatif.Answer {
	s.t.Helper()
	id := s.start(q)
	require.NoError(s.t, s.WhatIfs.Run(s.t.Context(), access.AsSystem(), id))
	w := s.get(id)
	require.Equal(s.t, whatif.Done, w.State, w.Failure)
	return *w.Answer
}

func TestMoreNodesShortenWaitsAndCostMore(t *testing.T) {
	t.Parallel()
	s := burst(t)
	require.NoError(t, s.Pricing.SaveCosts(t.Context(), s.Admin, "h100", pricing.Costs{PurchasePrice: "43800", LifetimeYears: "5"}))

	a := s.ask(whatif.Question{AddNodes: 2})

	assert.Equal(t, whatif.Waits{Jobs: 12, Mean: 150 * time.Minute, P50: 2 * time.Hour, P95: 5 * time.Hour}, a.Real.Waits)
	assert.Equal(t, a.Real, a.Unchanged)
	assert.Equal(t, 12, a.StartedNear)
	assert.Equal(t, whatif.Waits{Jobs: 12, Mean: time.Hour, P50: time.Hour, P95: 2 * time.Hour}, a.Changed.Waits)
	assert.Equal(t, []float64{25, 12.5}, []float64{a.Unchanged.Occupancy(), a.Changed.Occupancy()})
	assert.InEpsilon(t, 8*24, a.Prices.Owning(a.Unchanged).InexactFloat64(), 0.001)
	assert.InEpsilon(t, 16*24, a.Prices.Owning(a.Changed).InexactFloat64(), 0.001)
	assert.Equal(t, "96", a.Prices.Charges(a.Changed).String())
	assert.Equal(t, 1, s.Count("river_job WHERE kind = 'what_if' AND queue = 'what_ifs'"))
	assert.Equal(t, 2, s.Count("audit_events WHERE subject = 'what_if/1' AND action IN ('what_if.start', 'what_if.finish')"))

	seen, err := s.WhatIfs.Get(t.Context(), s.Person("leo", "vision-leads"), 1)
	require.NoError(t, err)
	assert.Equal(t, a.Changed, seen.Answer.Changed)
	assert.Nil(t, seen.Answer.Prices, "a lead is not told the fleet's cost")
}

func TestQuotasAndBorrowingDecideHowManyRunAtOnce(t *testing.T) {
	t.Parallel()
	s := burst(t, "teams: [{name: vision, quotas: [{pool: h100, gpus: 4, borrow_limit: 0}]}]")

	a := s.ask(whatif.Question{Borrowing: whatif.BorrowOn})
	assert.Equal(t, []time.Duration{11 * time.Hour, 5 * time.Hour}, []time.Duration{a.Unchanged.Waits.P95, a.Changed.Waits.P95})
	assert.Equal(t, 1, a.StartedNear, "today's quota is not the one under which the jobs ran")

	a = s.ask(whatif.Question{Quotas: []whatif.Quota{{Team: "Vision", GPUs: 8}}})
	assert.Equal(t, 5*time.Hour, a.Changed.Waits.P95)
	assert.Equal(t, []int{4, 8}, []int{*a.Teams[0].Unchanged.Quota, *a.Teams[0].Changed.Quota})

	a = s.ask(whatif.Question{Borrowing: whatif.BorrowOff, Quotas: []whatif.Quota{{Team: "vision", GPUs: 2}}})
	assert.Equal(t, []int{0, 12}, []int{a.Changed.Jobs, a.Changed.Refused})
}

func TestFewerNodesRefuseWhatNoLongerFits(t *testing.T) {
	t.Parallel()
	s := burst(t)
	s.add(row(8, morning.Add(7*time.Hour), morning.Add(7*time.Hour), time.Hour))
	a := s.ask(whatif.Question{AddNodes: -1})
	assert.Equal(t, []int{4, 12, 1}, []int{a.Changed.GPUs, a.Changed.Jobs, a.Changed.Refused})
	assert.Equal(t, 11*time.Hour, a.Changed.Waits.P95)
}

func TestAJobFromBeforeThePeriodTakesUpGPUsAndIsNotCounted(t *testing.T) {
	t.Parallel()
	s := burst(t)
	s.add(row(8, morning.Add(-20*time.Hour), morning.Add(-20*time.Hour), 21*time.Hour))
	a := s.ask(whatif.Question{})
	assert.Equal(t, []int{1, 12}, []int{a.Carried, a.Unchanged.Jobs})
	assert.Equal(t, 6*time.Hour, a.Unchanged.Waits.P95)
	assert.EqualValues(t, (48+8*9)*3600, a.Unchanged.HeldSeconds)
}

func TestDemandIsMultipliedAsItsSeedDecides(t *testing.T) {
	t.Parallel()
	s := burst(t)
	assert.Equal(t, 24, s.ask(whatif.Question{Demand: 2}).Changed.Jobs)
	first := s.ask(whatif.Question{Demand: 1.5, Seed: 1}).Changed
	assert.InDelta(t, 18, first.Jobs, 5)
	assert.Equal(t, first, s.ask(whatif.Question{Demand: 1.5, Seed: 1}).Changed)
	assert.NotEqual(t, first, s.ask(whatif.Question{Demand: 1.5, Seed: 2}).Changed)
	assert.Less(t, s.ask(whatif.Question{Demand: 0.5}).Changed.Jobs, 12)
}

func TestBookingsReplayAsTheyRanAndIdleReclaimShortensThem(t *testing.T) {
	t.Parallel()
	s := site{sitetest.New(t, sitetest.Basic), t}
	s.Node("n1", 1)
	rita := s.Person("rita", "vision")
	for range 10 {
		s.Book(rita, booking.Input{GPUs: 1, Duration: "30m"})
	}
	s.Pass(4*time.Hour + 45*time.Minute)

	a := s.ask(whatif.Question{From: "2026-03-02", Until: "2026-03-02", ReclaimAfter: "10m"})

	assert.Equal(t, a.Real, a.Unchanged)
	assert.EqualValues(t, 285*60, a.Real.GPUSeconds, "the last one counts as far as it has got")
	assert.Equal(t, []int{10, 10}, []int{a.StartedNear, a.Reclaimed})
	assert.Equal(t, []time.Duration{270 * time.Minute, 90 * time.Minute}, []time.Duration{a.Unchanged.Waits.P95, a.Changed.Waits.P95})
}

func TestTheSearchFindsTheFewestNodes(t *testing.T) {
	t.Parallel()
	s := burst(t)
	for goal, nodes := range map[whatif.Goal]int{
		{Percent: 100, Within: "1m"}: 12, {Percent: 75, Within: "1m"}: 9, {Percent: 100, Within: "1h"}: 6,
		{Percent: 100, Within: "3h"}: 3, {Percent: 100, Within: "5h"}: 2, {Percent: 50, Within: "5h"}: 1,
	} {
		a := s.ask(whatif.Question{Fewest: &goal})
		assert.Equal(t, []int{nodes, nodes}, []int{a.Search.Nodes, a.Changed.Nodes}, "%v", goal)
		assert.True(t, a.Levels[0].Changed.Attained)
		assert.Equal(t, nodes <= 2, a.Levels[0].Unchanged.Attained)
	}

	a := s.ask(whatif.Question{Fewest: &whatif.Goal{Percent: 95, Within: "10m"}, Borrowing: whatif.BorrowOff, Quotas: []whatif.Quota{{Team: "vision", GPUs: 8}}})
	assert.Zero(t, a.Search.Nodes, "no node helps against a quota")
	assert.Equal(t, whatif.Attainment{Jobs: 12, InTime: 2}, a.Levels[0].Changed)
}

func TestTheOrganisationsTargetsAreJudgedAndCanBeSearchedFor(t *testing.T) {
	t.Parallel()
	s := burst(t)
	_, err := s.DB.Exec(t.Context(), `INSERT INTO level_targets (name, workload, measure, within_s, percent)
		VALUES ('Prompt', '', 'end', 3 * 3600, 100), ('Training', 'training', 'start', 600, 95)`)
	require.NoError(t, err)

	a := s.ask(whatif.Question{Fewest: &whatif.Goal{Target: "prompt"}})
	assert.Equal(t, 4, a.Search.Nodes)
	require.Len(t, a.Levels, 1, "a target that covers no job is left out")
	assert.Equal(t, whatif.Attainment{Jobs: 12, InTime: 6}, a.Levels[0].Real)

	id := s.start(whatif.Question{Fewest: &whatif.Goal{Target: "Training"}})
	require.NoError(t, s.WhatIfs.Run(t.Context(), access.AsSystem(), id))
	assert.Equal(t, whatif.Failed, s.get(id).State)
	assert.Contains(t, s.get(id).Failure, "this period has 0")
}

func TestABadQuestionNamesItsField(t *testing.T) {
	t.Parallel()
	s := burst(t)
	for _, c := range []struct {
		field string
		whatif.Question
	}{
		{"from", whatif.Question{From: "2026-01-01", Until: "2026-01-31"}},
		{"from", whatif.Question{From: "2027-01-01", Until: "2027-01-31"}},
		{"until", whatif.Question{From: "2026-02-02", Until: "2026-02-01"}},
		{"add_nodes", whatif.Question{AddNodes: -2}},
		{"add_nodes", whatif.Question{AddNodes: math.MaxInt}},
		{"add_nodes", whatif.Question{AddNodes: 1, Fewest: &whatif.Goal{Percent: 95, Within: "1h"}}},
		{"node_gpus", whatif.Question{NodeGPUs: 65}},
		{"quotas", whatif.Question{Quotas: []whatif.Quota{{Team: "nobody"}}}},
		{"quotas", whatif.Question{Quotas: []whatif.Quota{{Team: "vision", GPUs: -1}}}},
		{"borrowing", whatif.Question{Borrowing: "maybe"}},
		{"demand", whatif.Question{Demand: math.NaN()}},
		{"reclaim_after", whatif.Question{ReclaimAfter: "open"}},
		{"target", whatif.Question{Fewest: &whatif.Goal{Target: "none"}}},
		{"percent", whatif.Question{Fewest: &whatif.Goal{Percent: 101, Within: "1h"}}},
		{"within", whatif.Question{Fewest: &whatif.Goal{Percent: 95}}},
	} {
		_, err := s.WhatIfs.Start(t.Context(), s.Admin, onTheDay(c.Question))
		assert.Equal(t, c.field, sitetest.RequireProblem(t, err, problem.Invalid).Field, "%+v", c.Question)
	}
	assert.Zero(t, s.Count("what_ifs"))
}

func TestOneThatIsCancelledWhileItWaitsNeverRunsAndMakesRoom(t *testing.T) {
	t.Parallel()
	s := burst(t)
	for range whatif.MostUnfinished {
		s.start(whatif.Question{})
	}
	_, err := s.WhatIfs.Start(t.Context(), s.Admin, onTheDay(whatif.Question{}))
	sitetest.RequireProblem(t, err, problem.Conflict)

	_, err = s.WhatIfs.Cancel(t.Context(), s.Admin, 1)
	require.NoError(t, err)
	require.NoError(t, s.WhatIfs.Run(t.Context(), access.AsSystem(), 1))
	assert.Equal(t, whatif.Cancelled, s.get(1).State)
	assert.Equal(t, 1, s.Count("audit_events WHERE action = 'what_if.cancel'"))

	s.ask(whatif.Question{})
	_, err = s.WhatIfs.Cancel(t.Context(), s.Admin, whatif.MostUnfinished+1)
	sitetest.RequireProblem(t, err, problem.Conflict)
}

func TestARunningOneHoldsNothingSurvivesAShutdownAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	s := burst(t)
	// So long a queue takes the planner minutes.
	s.add(strings.Repeat(row(1, morning, morning, time.Hour), 10_000))
	id := s.start(whatif.Question{Demand: 10})
	run := func(ctx context.Context, attempt int) <-chan error {
		done := make(chan error, 1)
		go func() { done <- s.WhatIfs.Run(ctx, access.AsSystem(), id) }()
		require.Eventually(t, func() bool { return s.Count(fmt.Sprint("what_ifs WHERE step <> '' AND attempts = ", attempt)) == 1 }, time.Minute, 20*time.Millisecond)
		return done
	}

	ctx, shutDown := context.WithCancel(t.Context())
	done := run(ctx, 1)
	shutDown()
	require.ErrorIs(t, <-done, context.Canceled)

	done = run(t.Context(), 2)
	assert.Zero(t, s.Count("pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'"))
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	_, err := s.WhatIfs.Cancel(t.Context(), s.Admin, id)
	require.NoError(t, err)
	require.NoError(t, <-done)
	assert.Equal(t, whatif.Cancelled, s.get(id).State)
}
