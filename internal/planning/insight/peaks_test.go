package insight_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/insight"
)

// pastRuns gives each GPU a run in each of 100 slots of 11 hours, of any length that fits, and for either team. A third are borrowed.
// Each comes with a request that was refused, or has waited, or still waits.
const pastRuns = `
SELECT setseed(0.5);
CREATE TEMPORARY TABLE claims AS
SELECT row_number() OVER () AS booking_id, gpu_id, pool_id, starts_at, starts_at + ceil(random() * 30000) * interval '1 second' AS ends_at,
       random() < 0.33 AS borrowed, (SELECT min(id) FROM teams) + (random() < 0.5)::integer AS team_id
FROM (SELECT id AS gpu_id, pool_id, '2026-03-02T08:00Z'::timestamptz + (slot * 39600 + floor(random() * 9600)) * interval '1 second' AS starts_at
      FROM gpus, generate_series(0, 99) slot) slots;
INSERT INTO bookings (id, created_at, owner_id, team_id, pool_id, class_id, name, project, gpus, start_early, timezone, interruptible, state, first_started, ends_at)
OVERRIDING SYSTEM VALUE
SELECT booking_id, starts_at, (SELECT max(id) FROM principals), team_id, pool_id, 3, '', '', 1, 'never', 'UTC', borrowed, 'ended', starts_at, ends_at FROM claims;
INSERT INTO runs SELECT booking_id, gpu_id, starts_at, ends_at, borrowed, false, true FROM claims;
INSERT INTO unmet_demand (at, pool_id, team_id, owner_id, booking_id, gpus, wanted_at, cause, short)
SELECT starts_at - floor(random() * 90000) * interval '1 second', pool_id, team_id, (SELECT max(id) FROM principals), nullif(booking_id, booking_id / 4 * 4), 1, starts_at,
       CASE WHEN random() < 0.5 THEN 'quota' ELSE 'capacity' END, ceil(random() * 9) FROM claims;
UPDATE bookings SET first_started = NULL WHERE id % 3 = 0;
DROP TABLE claims`

// endSomeWaits lets some of the bookings that have not started start, and cancels others.
const endSomeWaits = `
UPDATE bookings SET first_started = ends_at WHERE first_started IS NULL AND random() < 0.1;
UPDATE bookings SET state = 'cancelled' WHERE first_started IS NULL AND random() < 0.1`

// answers is all that the peaks are read for.
type answers struct {
	curves  [][]insight.Load
	reviews []insight.PoolReview
}

func answersOf(t *testing.T, s *sitetest.Site) (a answers) {
	t.Helper()
	midnight := s.DB.Now().Truncate(24 * time.Hour)
	for _, during := range []period.Interval{
		{From: midnight.Add(-12 * time.Hour), To: midnight.Add(24 * time.Hour)},
		{From: midnight.AddDate(0, 0, -6).Add(15 * time.Minute), To: midnight.AddDate(0, 0, 1)},
		{From: midnight.AddDate(0, 0, -30), To: midnight.AddDate(0, 0, 1)},
		{From: midnight.AddDate(0, 0, -3), To: midnight.AddDate(0, 0, -2).Add(7 * time.Minute)},
		{From: midnight.AddDate(0, 0, -3).Add(7 * time.Minute), To: midnight.AddDate(0, 0, -2)},
	} {
		timeline, err := s.Insight.Timeline(t.Context(), s.Admin, insight.TimelineQuery{Interval: during, Find: "no rows"})
		require.NoError(t, err)
		a.curves = append(a.curves, timeline.Pools[0].Curve)
	}
	var err error
	a.reviews, err = s.Insight.ReviewQuotas(t.Context(), s.Admin)
	require.NoError(t, err)
	return a
}

func TestSummedPeaksGiveTheAnswersThatTheRunsGive(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 6)
	exec := func(sql string) {
		_, err := s.DB.Exec(t.Context(), sql)
		require.NoError(t, err)
	}
	exec(pastRuns)
	random := rand.New(rand.NewPCG(9, 9))
	s.Clock.Advance(29 * 24 * time.Hour)
	for round := range 6 {
		if round == 4 {
			exec("UPDATE settings SET timezone = 'Asia/Kathmandu'")
		}
		s.Clock.Advance(time.Duration(random.IntN(200_000)) * time.Second)
		exec(endSomeWaits)
		behind := answersOf(t, s)
		require.NoError(t, s.Insight.SumPeaks(t.Context(), access.AsSystem()))
		summed := answersOf(t, s)

		exec("CREATE TABLE kept AS SELECT * FROM peaks_summed; UPDATE peaks_summed SET until = 'epoch'")
		fromRuns := answersOf(t, s)
		exec("UPDATE peaks_summed SET until = kept.until FROM kept; DROP TABLE kept")
		assert.Equal(t, fromRuns, behind, round)
		assert.Equal(t, fromRuns, summed, round)
		assert.Positive(t, fromRuns.reviews[0].Reviews[0].BorrowedSeconds)
		assert.Positive(t, fromRuns.reviews[0].Reviews[0].MeanWait)
	}

	summed := answersOf(t, s)
	exec("DELETE FROM runs USING peaks_summed WHERE ends_at < until; DELETE FROM unmet_demand USING peaks_summed WHERE at < until")
	withoutRuns := answersOf(t, s)
	assert.Equal(t, summed.curves[:3], withoutRuns.curves[:3], "the summed past is not read again")
	assert.Equal(t, summed.reviews, withoutRuns.reviews)

	sitetest.RequireProblem(t, s.Insight.SumPeaks(t.Context(), s.Person("rita", "vision")), problem.Forbidden)
}

func TestATeamsChargedDaysAreTheSumsOfItsCharges(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 1)
	for round := range 3 {
		_, err := s.DB.Exec(t.Context(), `INSERT INTO charges (source_key, posted_at, day, month, team_id, project, pool_id, gpu_seconds)
			SELECT $1::integer || '/' || n, '2026-03-09Z', '2026-03-01'::date + n % 7, '2026-03-01', (SELECT min(id) FROM teams) + nullif(n % 3, 2), '', pools.id, n * 37 % 101 - 20
			FROM pools, generate_series(1, 50) n`, round)
		require.NoError(t, err)
	}
	assert.Equal(t, 14, s.Count("charged_days"))
	assert.Equal(t, 14, s.Count("charged_days NATURAL JOIN (SELECT day, pool_id, team_id, sum(gpu_seconds) AS gpu_seconds FROM charges GROUP BY 1, 2, 3) sums"))
}
