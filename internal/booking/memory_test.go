package booking_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// h100 is the first pool of each site here.
const h100 = 1

// picture is all that a plan shows of itself.
type picture struct {
	Now, Next planner.Time
	Nodes     []planner.Node
	Teams     []planner.Team
	Bookings  []planner.Booking
	Settings  org.Settings
	Bans      policy.Bans
}

func pictureOf(plan *schedule.Plan) picture {
	p := picture{plan.Now(), plan.Next(), nil, plan.Teams(), plan.Bookings(), plan.Settings, plan.Bans}
	// A retired GPU is remembered until the fleet is next loaded.
	for _, n := range plan.Nodes() {
		for _, gpu := range n.GPUs {
			if n.GPUs = []planner.GPU{gpu}; gpu.Outage != planner.Retired {
				p.Nodes = append(p.Nodes, n)
			}
		}
	}
	return p
}

func asked(t *testing.T, portal *sitetest.Site) (p picture) {
	t.Helper()
	require.NoError(t, portal.Schedule.Ask(t.Context(), h100, func(plan *schedule.Plan) error {
		p = pictureOf(plan)
		return nil
	}))
	return p
}

func dryRun(t *testing.T, portal *sitetest.Site, fn func(*change.Tx, *schedule.Plan) error) {
	t.Helper()
	require.NoError(t, portal.DB.DryRun(t.Context(), portal.Admin, "test.try", func(tx *change.Tx) error {
		plan, err := schedule.Open(t.Context(), tx, h100)
		if err != nil {
			return err
		}
		return fn(tx, plan)
	}))
}

// requireFreshMemory holds both of a portal's replicas to what a new portal loads.
func requireFreshMemory(t *testing.T, portal *sitetest.Site, doing string) {
	t.Helper()
	fresh := asked(t, portal.Portal())
	require.Equal(t, fresh, asked(t, portal), "for questions, after %s", doing)
	dryRun(t, portal, func(_ *change.Tx, plan *schedule.Plan) error {
		require.Equal(t, fresh, pictureOf(plan), "for changes, after %s", doing)
		return nil
	})
}

// tryThingsOut releases a booking where that must leave no trace.
func tryThingsOut(t *testing.T, portal *sitetest.Site, random *rand.Rand) {
	t.Helper()
	release := func(plan *schedule.Plan) {
		if all := plan.Bookings(); len(all) > 0 {
			plan.Release(all[random.IntN(len(all))].ID)
		}
	}
	require.NoError(t, portal.Schedule.Ask(t.Context(), h100, func(plan *schedule.Plan) error {
		release(plan)
		return nil
	}))
	dryRun(t, portal, func(tx *change.Tx, plan *schedule.Plan) (err error) {
		if release(plan); random.IntN(2) == 0 {
			return nil
		}
		if err = plan.Save(t.Context(), tx); err == nil && random.IntN(4) == 0 {
			_, err = schedule.Open(t.Context(), tx, h100)
		}
		return err
	})
}

func TestAPlanInMemoryFollowsEveryTableThatItIsMadeFrom(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.limitVision(3)
	s.Book(s.rita, soon(1, "4h"))
	s.Book(s.rita, s.from("12:00", 3, "1h"))
	for _, statement := range []string{
		"UPDATE settings SET notice_s = 77",
		"UPDATE teams SET weight = 3",
		"INSERT INTO teams (name) VALUES ('audio')",
		"UPDATE pools SET default_quota = 1",
		"UPDATE quotas SET gpus = 4",
		"INSERT INTO boosts SELECT pool_id, team_id, 2, '2026-03-02', '2026-03-03' FROM quotas",
		"INSERT INTO person_caps SELECT pool_id, team_id, 3 FROM quotas",
		"UPDATE classes SET rank = rank + 1",
		"INSERT INTO borrow_bans SELECT id, '2026-03-02 08:10+00', '2026-03-02 08:00+00' FROM principals WHERE name = 'rita'",
		"UPDATE bookings SET colleague_ids = ARRAY(SELECT id FROM principals WHERE name = 'omar')",
		`UPDATE gpus SET users = E'omar\n' WHERE index = 3`,
		"UPDATE unix_users SET principal_id = (SELECT id FROM principals WHERE name = 'rita')",
		"DELETE FROM unix_users",
		"UPDATE gpus SET nvlink_group = 5",
		"UPDATE gpus SET index = -index",
		`UPDATE nodes SET labels = '{"rack": "a"}'`,
		"UPDATE nodes SET cuda_version = 11020",
		"UPDATE nodes SET enforcing = NOT enforcing",
		"UPDATE nodes SET silent = true",
		"UPDATE nodes SET silent = false",
		"UPDATE gpus SET health = 'failed' WHERE index = -3",
		"UPDATE gpus SET retired_at = '2026-03-02 08:00+00' WHERE index = -3",
		"INSERT INTO maintenance (kind, pool_id, starts_at, ends_at, reason, created_by) VALUES ('cordon', 1, '2026-03-02 08:00+00', '2026-03-02 08:20+00', '', '')",
	} {
		before := asked(t, s.Site)
		_, err := s.DB.Exec(t.Context(), statement)
		require.NoError(t, err)
		requireFreshMemory(t, s.Site, statement)
		require.NotEqual(t, before, asked(t, s.Site), "this shows nothing: %s", statement)
	}
	for _, what := range []string{"the ban's end", "the cordon's end"} {
		s.Clock.Advance(10 * time.Minute)
		requireFreshMemory(t, s.Site, what)
	}
}

func TestAChangeOfPolicyThatWasRolledBackIsForgotten(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.limitVision(4)
	dryRun(t, s.Site, func(tx *change.Tx, _ *schedule.Plan) error {
		_, err := tx.Exec(t.Context(), "UPDATE quotas SET gpus = 1")
		require.NoError(t, err)
		plan, err := schedule.Open(t.Context(), tx, h100)
		assert.Equal(t, 1, plan.Teams()[0].Quota)
		return err
	})
	assert.Equal(t, schedule.Active, s.Book(s.rita, soon(4, "1h")).State)
}

func TestAPortalThatIsFarBehindLoadsThePlanAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	behind := s.Portal()
	behind.Book(s.omar, soon(1, "1h"))
	s.Book(s.rita, soon(3, "1h"))
	s.Book(s.rita, soon(1, "1h"))
	_, err := s.DB.Exec(t.Context(), "DELETE FROM plan_changes WHERE version < (SELECT version FROM plans)")
	require.NoError(t, err)
	requireFreshMemory(t, behind, "the older changes were dropped")
}

func TestAPanicInAQuestionLeavesNoHalfChangedPlan(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	held := s.Book(s.rita, soon(4, "1h"))
	require.Panics(t, func() {
		_ = s.Schedule.Ask(t.Context(), h100, func(plan *schedule.Plan) error {
			// Taking the changes hides the release from the undoing.
			plan.Release(planner.BookingID(held.ID))
			plan.TakeChanges()
			panic("a fault")
		})
	})
	quote, err := s.Bookings.Quote(t.Context(), s.rita, forVision(soon(1, "1h")))
	require.NoError(t, err)
	assert.Equal(t, s.At("09:00"), quote.Start)
}

func TestManyChangesOfTheFleetAreTakenIntoAVersion(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	for range 7 {
		_, err := s.DB.Exec(t.Context(), "UPDATE gpus SET users = users || 'x'")
		require.NoError(t, err)
	}
	require.NoError(t, s.Schedule.Tidy(t.Context(), s.Admin))
	assert.Zero(t, s.Count("plan_changes WHERE version IS NULL"))
	requireFreshMemory(t, s.Site, "tidying")
}
