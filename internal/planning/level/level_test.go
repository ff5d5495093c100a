package level_test

import (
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
	"github.com/berth-gpu/berth/internal/planning/level"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func report(t *testing.T, s *sitetest.Site, q level.Query) level.Report {
	t.Helper()
	r, err := s.Levels.Report(t.Context(), s.Admin, q)
	require.NoError(t, err)
	return r
}

func TestAJobIsJudgedOnceItIsInTimeOrItsDeadlineHasPassed(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, `service_levels:
  - {name: a-starts, workload: development, within: 10m, percent: 95}
  - {name: b-ends, class: standard, measure: end, within: 90m, percent: 50}`)
	s.Node("n1", 2)
	rita := s.Person("rita", "vision")
	book := func(duration string) booking.Booking {
		return s.Book(rita, booking.Input{GPUs: 2, Duration: duration, Workload: booking.Development})
	}
	tallies := func() []level.Tally {
		standings := report(t, s, level.Query{}).Standings
		return []level.Tally{standings[0].Whole, standings[1].Whole}
	}
	first, second, impatient, worn := book("1h"), book("1h"), book("1h"), book("1h")
	book("1h")
	_, err := s.Try(rita, booking.Input{GPUs: 2, Duration: "3h", Start: s.At("08:30")})
	sitetest.RequireProblem(t, err, problem.Capacity)

	s.PassTo("08:10")
	s.Release(impatient)
	assert.Equal(t, []level.Tally{{Met: 1, Jobs: 1}, {}}, tallies())
	s.PassTo("08:20")
	s.Release(worn)
	assert.Equal(t, []level.Tally{{Met: 1, Jobs: 4}, {}}, tallies(), "who still waits, or gave up late, was not served in time")
	total := report(t, s, level.Query{}).Total
	assert.Equal(t, []int{2, 4, 1}, []int{total.Waiting, total.WaitingGPUs, total.Refused})
	assert.Equal(t, 20*time.Minute, total.Oldest)
	assert.EqualValues(t, 6*3600, total.RefusedGPUSeconds)

	s.PassTo("11:30")
	for id, outcome := range map[int64]booking.Outcome{first.ID: booking.Completed, second.ID: booking.Failed} {
		_, err := s.Bookings.RecordOutcome(t.Context(), rita, id, booking.Result{Outcome: outcome})
		require.NoError(t, err)
	}
	assert.Equal(t, []level.Tally{{Met: 1, Jobs: 4}, {Met: 1, Jobs: 3}}, tallies())
	r := report(t, s, level.Query{})
	assert.Equal(t, []int{1, 1, 1}, []int{r.Total.Completed, r.Total.Failed, r.Total.Other})
	assert.Equal(t, level.TooFew, r.Standings[0].Status())
	assert.Nil(t, r.Total.P95, "three jobs are too few")
}

func TestAnInterruptedBookingCountsAndWaitsFromItsInterruption(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 2)
	rita := s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 2, Duration: "4h", Class: "spot", Interruptible: true})
	s.Book(rita, booking.Input{GPUs: 2, Duration: "4h", Start: s.At("09:00")})
	s.PassTo("09:30")
	total := report(t, s, level.Query{}).Total
	assert.Equal(t, 1, total.Interruptions)
	assert.Equal(t, 30*time.Minute, total.Oldest)
}

// importWaits adds a job for each wait, in minutes, all submitted two days ago.
func importWaits(t *testing.T, s *sitetest.Site, waits ...int) {
	t.Helper()
	file, submit := "id,team,pool,gpus,submit,start,end\n", s.DB.Now().Add(-48*time.Hour)
	for i, minutes := range waits {
		start := submit.Add(time.Duration(minutes) * time.Minute)
		file += fmt.Sprintf("%d,vision,h100,1,%s,%s,%s\n", s.Count("imported_jobs")+i,
			submit.Format(time.RFC3339), start.Format(time.RFC3339), start.Add(time.Hour).Format(time.RFC3339))
	}
	_, err := s.Importer.Import(t.Context(), s.Admin, importer.Input{Kind: importer.Usage, File: strings.NewReader(file)})
	require.NoError(t, err)
}

func TestImportedJobsCountInWaitsAndInTheirDay(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, "service_levels: [{name: quick, pool: h100, within: 9m, percent: 90}]")
	importWaits(t, s, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)
	r := report(t, s, level.Query{Range: "3d"})
	assert.Equal(t, 5*time.Minute, *r.Total.P50)
	assert.Equal(t, 10*time.Minute, *r.Total.P95)
	assert.Equal(t, []level.Tally{{}, {Met: 9, Jobs: 10}, {}, {}}, r.Standings[0].Steps)
	assert.Equal(t, level.Met, r.Standings[0].Status(), "exactly the target")
	assert.Len(t, report(t, s, level.Query{Range: "69d"}).Steps, 10)
}

func TestAdminsAreToldOncePerBreach(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, "service_levels: [{name: quick, within: 10m, percent: 50}]")
	ada := s.AdminPerson("ada")
	told := func(waits ...int) []string {
		importWaits(t, s, waits...)
		for range 2 {
			require.NoError(t, s.Levels.Alert(t.Context(), access.AsSystem()))
		}
		return s.Told(ada)
	}
	const missed, met = "service_level_missed", "service_level_met"
	assert.Empty(t, told(0, 0, 0, 0, 60, 60, 60, 60, 60), "nine jobs are too few")
	assert.Equal(t, []string{missed}, told(60))
	assert.Equal(t, []string{missed}, told(60))
	assert.Equal(t, []string{missed, met}, told(0, 0, 0))
	assert.Equal(t, []string{missed, met, missed}, told(60))
	assert.Equal(t, 2, s.Count("audit_events WHERE action = 'service_level.missed'"))
}

func TestABadTargetNamesItsFieldAndOnlyChangesAreAudited(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	good := level.Input{Name: "quick", Within: "10m", Percent: 95}
	for field, spoil := range map[string]func(*level.Input){
		"name": func(in *level.Input) { in.Name = "" }, "pool": func(in *level.Input) { in.Pool = "tpu" },
		"class": func(in *level.Input) { in.Class = "gold" }, "workload": func(in *level.Input) { in.Workload = "mining" },
		"measure": func(in *level.Input) { in.Measure = "stop" }, "within": func(in *level.Input) { in.Within = "open" },
		"percent": func(in *level.Input) { in.Percent = math.NaN() },
	} {
		in := good
		spoil(&in)
		_, err := s.Levels.Set(t.Context(), s.Admin, in)
		assert.Equal(t, field, sitetest.RequireProblem(t, err, problem.Invalid).Field)
	}
	for range 2 {
		_, err := s.Levels.Set(t.Context(), s.Admin, good)
		require.NoError(t, err)
	}
	require.NoError(t, s.Levels.Remove(t.Context(), s.Admin, "Quick"))
	sitetest.RequireProblem(t, s.Levels.Remove(t.Context(), s.Admin, "quick"), problem.NotFound)
	assert.Equal(t, 2, s.Count("audit_events WHERE subject = 'service_level/quick'"))
}
