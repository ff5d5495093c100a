package planner_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/planner/plannertest"
)

const (
	minute planner.Seconds = 60
	hour                   = 60 * minute
)

// at is a time on the first day, which begins at 08:00. Hours go on past 24.
func at(hours, minutes planner.Seconds) planner.Time {
	return plannertest.Begin.Add((hours-8)*hour + minutes*minute)
}

// site is a plan for a scenario. Its GPUs are numbered by node: 10, 11, … are those of node 1.
type site struct {
	*planner.Plan
	t      *testing.T
	pool   planner.Pool
	lastID planner.BookingID
	events []planner.Event
}

// newSite has nodes of the given sizes, and three teams without limits.
func newSite(t *testing.T, sizes ...int) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t, pool: planner.Pool{Rules: planner.DefaultRules()}}
	for n, size := range sizes {
		node := planner.Node{ID: planner.NodeID(n + 1)}
		for i := range size {
			node.GPUs = append(node.GPUs, planner.GPU{ID: planner.GPUID(10*(n+1) + i)})
		}
		s.pool.Nodes = append(s.pool.Nodes, node)
	}
	for id := range planner.TeamID(3) {
		s.pool.Teams = append(s.pool.Teams, planner.Team{ID: id, Quota: planner.Unlimited, BorrowLimit: planner.Unlimited})
	}
	s.Plan = planner.New(s.pool, nil, plannertest.Begin)
	return s
}

// with changes the fleet or the policy.
func (s *site) with(change func(*planner.Pool)) *site {
	s.events = append(s.events, s.TakeChanges().Events...)
	s.pool.Teams = s.Teams()
	change(&s.pool)
	s.Plan = planner.New(s.pool, s.Bookings(), s.Now())
	s.Advance(s.Now())
	return s
}

func (s *site) quotas(gpus ...int) *site {
	return s.with(func(pool *planner.Pool) {
		for team, quota := range gpus {
			pool.Teams[team].Quota = quota
		}
	})
}

func (s *site) outage(outage planner.Outage, gpus ...planner.GPUID) {
	s.with(func(pool *planner.Pool) {
		for _, id := range gpus {
			pool.Nodes[id/10-1].GPUs[id%10].Outage = outage
		}
	})
}

func (s *site) try(r planner.Request) (planner.BookingID, *planner.Reason) {
	s.lastID++
	if r.ID, r.Zone = s.lastID, time.UTC; r.Class.Rank == 0 {
		r.Class = planner.Standard
	}
	r.Interruptible = r.Interruptible || r.Class.NoPromise
	return r.ID, s.Book(r)
}

func (s *site) book(r planner.Request) planner.BookingID {
	s.t.Helper()
	id, refusal := s.try(r)
	require.Nil(s.t, refusal)
	return id
}

func (s *site) refused(r planner.Request) planner.Reason {
	s.t.Helper()
	_, refusal := s.try(r)
	require.NotNil(s.t, refusal)
	return *refusal
}

func (s *site) until(end planner.Time) {
	for s.Next() < end {
		s.Advance(s.Next())
	}
	s.Advance(end)
}

func (s *site) get(id planner.BookingID) planner.Booking {
	s.t.Helper()
	b, found := s.Booking(id)
	require.True(s.t, found, "booking %d is over", id)
	return b
}

func (s *site) run(id planner.BookingID) planner.Run {
	s.t.Helper()
	require.NotNil(s.t, s.get(id).Run, "booking %d does not run", id)
	return *s.get(id).Run
}

func (s *site) promise(id planner.BookingID) planner.Promise {
	s.t.Helper()
	require.NotNil(s.t, s.get(id).Promise, "booking %d has no promise", id)
	return *s.get(id).Promise
}

func (s *site) waits(id planner.BookingID) bool { return s.get(id).Run == nil }

// saw returns a booking's events of one kind.
func (s *site) saw(id planner.BookingID, kind planner.EventKind) []planner.Event {
	s.events = append(s.events, s.TakeChanges().Events...)
	return slices.DeleteFunc(slices.Clone(s.events), func(e planner.Event) bool { return e.Booking != id || e.Kind != kind })
}

func (s *site) outlook(id planner.BookingID) planner.Wait {
	s.t.Helper()
	waits := s.Outlook()
	i := slices.IndexFunc(waits, func(w planner.Wait) bool { return w.Booking == id })
	require.GreaterOrEqual(s.t, i, 0, "booking %d does not wait", id)
	return waits[i]
}

func gpus(ids ...planner.GPUID) []planner.GPUID { return ids }

// perNode counts GPUs by node, in the nodes' order.
func perNode(ids []planner.GPUID) (counts []int) {
	for i, id := range ids {
		if i == 0 || id/10 != ids[i-1]/10 {
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	return counts
}

type request = planner.Request
