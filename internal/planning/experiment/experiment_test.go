package experiment_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/experiment"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func resultOf(t *testing.T, s *sitetest.Site, in experiment.Input) experiment.Result {
	t.Helper()
	e, err := s.Experiment.Add(t.Context(), s.Admin, in)
	require.NoError(t, err)
	r, err := s.Experiment.Result(t.Context(), s.Admin, e.ID)
	require.NoError(t, err)
	return r
}

func verdicts(r experiment.Result) (all []experiment.Verdict) {
	for _, e := range r.Effects {
		all = append(all, e.Verdict)
	}
	return all
}

func TestImportedHistoryShowsShorterWaitsOnlyWhereTheyWerePlanted(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	file, random := bytes.NewBufferString("team,pool,gpus,submit,start,end\n"), rand.New(rand.NewPCG(1, 1))
	planted := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	for at := planted.AddDate(0, 0, -24*7); at.Before(planted.AddDate(0, 0, 7*7)); at = at.Add(6 * time.Hour) {
		wait := time.Duration(random.IntN(120)) * time.Minute
		if !at.Before(planted) {
			wait /= 2
		}
		end := at.Add(time.Duration(1+random.IntN(5)) * time.Hour)
		fmt.Fprintf(file, "vision,h100,2,%s,%s,%s\n", at.Add(-wait).Format(time.RFC3339), at.Format(time.RFC3339), end.Format(time.RFC3339))
	}
	_, err := s.Importer.Import(t.Context(), s.Admin, importer.Input{Kind: importer.Usage, File: file})
	require.NoError(t, err)

	r := resultOf(t, s, experiment.Input{Name: "borrowing", Date: "2026-01-05", Weeks: 8})
	assert.Equal(t, []experiment.Verdict{experiment.TooLittle, experiment.Gain, experiment.Gain, experiment.Noise}, verdicts(r))
	assert.Equal(t, 7, r.Effects[3].WeeksAfter, "a week without any record is not a week without work")

	r = resultOf(t, s, experiment.Input{Name: "nothing", Date: "2025-10-06", Pool: "h100", Weeks: 8})
	assert.Equal(t, []experiment.Verdict{experiment.TooLittle, experiment.Noise, experiment.Noise, experiment.Noise}, verdicts(r))
	assert.Empty(t, r.Rivals)
	assert.Len(t, resultOf(t, s, experiment.Input{Name: "between", Date: "2025-11-20", Weeks: 8}).Rivals, 2)
}

func TestAWeekHasItsIdleShareWaitsAndFinishedWork(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, `pools: [{name: a100, match: {model: "*A100*"}}]`)
	node, rita := s.Node("n1", 2), s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 2, Duration: "3h"})
	failing := s.Book(rita, booking.Input{GPUs: 2, Duration: "1h"})
	node.Run(0, "rita", 90)
	s.PassTo("11:00")
	node.Stop(0)
	s.PassTo("12:00")
	_, err := s.Bookings.RecordOutcome(t.Context(), rita, failing.ID, booking.Result{Outcome: booking.Failed})
	require.NoError(t, err)
	s.Clock.Advance(8 * 24 * time.Hour)

	r := resultOf(t, s, experiment.Input{Name: "a", Date: "2026-03-02", Weeks: 4})
	require.Len(t, r.ByWeek, 5, "the second week after is not over")
	assert.Empty(t, r.ByWeek[3].Values)
	assert.Equal(t, map[experiment.Measure]float64{
		experiment.IdleShare: 5.0 / 8, experiment.MeanWait: 5400, experiment.P95Wait: 10800, experiment.FinishedWork: 6,
	}, r.ByWeek[4].Values)
	assert.Empty(t, resultOf(t, s, experiment.Input{Name: "b", Date: "2026-03-02", Pool: "a100", Weeks: 4}).ByWeek[4].Values)
	assert.Empty(t, resultOf(t, s, experiment.Input{Name: "c", Date: "2026-09-01", Weeks: 4}).ByWeek)
}

func TestAnExperimentIsCheckedAuditedAndRemoved(t *testing.T) {
	t.Parallel()
	s, ctx := sitetest.New(t, sitetest.Basic), t.Context()
	for field, in := range map[string]experiment.Input{
		"name": {Name: " ", Date: "2026-03-02", Weeks: 8}, "date": {Name: "a", Date: "2030-01-01", Weeks: 8},
		"weeks": {Name: "a", Date: "2026-03-02", Weeks: 3}, "pool": {Name: "a", Date: "2026-03-02", Weeks: 8, Pool: "tpu"},
	} {
		_, err := s.Experiment.Add(ctx, s.Admin, in)
		assert.Equal(t, field, sitetest.RequireProblem(t, err, problem.Invalid).Field)
	}
	in := experiment.Input{Name: "a", Date: "2026-03-02", Weeks: 8}
	id := resultOf(t, s, in).ID
	_, err := s.Experiment.Add(ctx, s.Admin, in)
	sitetest.RequireProblem(t, err, problem.Conflict)
	require.NoError(t, s.Experiment.Remove(ctx, s.Admin, id))
	sitetest.RequireProblem(t, s.Experiment.Remove(ctx, s.Admin, id), problem.NotFound)
	assert.Equal(t, 2, s.Count("audit_events WHERE action IN ('experiment.add', 'experiment.remove')"))
}
