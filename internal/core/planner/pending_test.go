package planner_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/planner/plannertest"
)

// Beside a scenario's own bookings, this asks for every third request again as
// a pending one, and approves some of those a few steps later.
func TestPendingBookingsNeverRunAndKeepGPUsApart(t *testing.T) {
	t.Parallel()
	approved := 0
	forSeeds(t, func(s plannertest.Scenario) (broken error) {
		m := plannertest.NewModel(s.Pool)
		last := transition{after: world{plannertest.Begin, s.Pool, []planner.Booking{}}}
		m.Watch = func(move plannertest.Move) {
			changes := m.Plan.TakeChanges()
			last = transition{last.after, world{m.Plan.Now(), m.Pool, m.Plan.Bookings()}, move, changes, append(last.past, changes.Runs...)}
			if err := cmp.Or(runsApart(last), promisesApart(last), runsStay(last), pendingOnesWait(last)); err != nil && broken == nil {
				broken = fmt.Errorf("%w\n%s", err, last)
			}
		}
		for i := 0; i < len(s.Steps) && broken == nil; i++ {
			move := m.Do(s.Steps[i])
			if r := move.Request; move.Kind == plannertest.Book && i%3 == 0 {
				r.ID, r.PendingUntil = r.ID+1000, m.Plan.Now().Add(6*3600)
				m.Watch(plannertest.Move{Kind: plannertest.Book, Booking: r.ID, Refusal: m.Plan.Book(r)})
			}
			live := m.Plan.Bookings()
			if at := slices.IndexFunc(live, func(b planner.Booking) bool { return b.PendingUntil != 0 }); at >= 0 && i%10 == 7 {
				refusal := m.Plan.Approve(live[at].ID)
				if m.Watch(plannertest.Move{Kind: plannertest.Book, Booking: live[at].ID, Refusal: refusal}); refusal == nil {
					approved++
				}
			}
		}
		return broken
	})
	if approved == 0 {
		t.Error("the scenarios approved nothing")
	}
}

func pendingOnesWait(t transition) error {
	for _, b := range t.after.bookings {
		if b.PendingUntil != 0 && (b.Run != nil || b.Used > 0 || b.PendingUntil <= t.after.now) {
			return fmt.Errorf("the pending %d has run, or outlived its hold", b.ID)
		}
	}
	return nil
}
