package planner_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/planner/plannertest"
)

const (
	largeNodes   = 1250
	largeTeams   = 50
	largeWaiting = 10000
)

// largeSite is 10,000 GPUs, all held, and 10,000 bookings that wait without a
// promise. They take 1, 2, 4, 8, 16 or 64 GPUs (40, 20, 15, 15, 7 and 3%) for 1
// to 48 hours, and belong to 50 teams with equal quotas that add up to the pool.
func largeSite() (planner.Pool, []planner.Booking) {
	random := rand.New(rand.NewPCG(1, 1))
	length := func() planner.Seconds { return planner.Seconds(3600 + random.IntN(47*3600)) }
	size := func() int {
		roll := random.IntN(100)
		for _, step := range [][2]int{{40, 1}, {60, 2}, {75, 4}, {90, 8}, {97, 16}} {
			if roll < step[0] {
				return step[1]
			}
		}
		return 64
	}
	pool := planner.Pool{Rules: planner.DefaultRules()}
	for id := range planner.TeamID(largeTeams) {
		pool.Teams = append(pool.Teams, planner.Team{ID: id, Quota: 8 * largeNodes / largeTeams, BorrowLimit: planner.Unlimited})
	}
	var bookings []planner.Booking
	request := func(team, gpus int) planner.Request {
		return planner.Request{
			ID: planner.BookingID(len(bookings) + 1), Team: planner.TeamID(team), Class: planner.Standard, GPUs: gpus, Duration: length(),
		}
	}
	for n := range largeNodes {
		node := planner.Node{ID: planner.NodeID(n)}
		for len(node.GPUs) < 8 {
			r := request(n%largeTeams, min(size(), 8-len(node.GPUs)))
			run := &planner.Run{Start: plannertest.Begin, End: plannertest.Begin.Add(r.Duration)}
			for range r.GPUs {
				id := planner.GPUID(8*n + len(node.GPUs))
				node.GPUs, run.GPUs = append(node.GPUs, planner.GPU{ID: id}), append(run.GPUs, id)
			}
			bookings = append(bookings, planner.Booking{Request: r, Run: run})
		}
		pool.Nodes = append(pool.Nodes, node)
	}
	for range largeWaiting {
		bookings = append(bookings, planner.Booking{Request: request(random.IntN(largeTeams), size())})
	}
	return pool, bookings
}

func planLargeSite(pool planner.Pool, bookings []planner.Booking) *planner.Plan {
	plan := planner.New(pool, bookings, plannertest.Begin)
	plan.Advance(plannertest.Begin)
	return plan
}

func BenchmarkPlanTenThousandFromNothing(b *testing.B) {
	pool, bookings := largeSite()
	var plan *planner.Plan
	for b.Loop() {
		plan = planLargeSite(pool, bookings)
	}
	promised := 0
	for _, booking := range plan.Bookings() {
		if booking.Promise != nil {
			promised++
		}
	}
	require.Equal(b, largeWaiting, promised)
}

func BenchmarkOutlookOfTenThousand(b *testing.B) {
	plan := planLargeSite(largeSite())
	for b.Loop() {
		require.Len(b, plan.Outlook(), largeWaiting)
	}
}

// This is what the home page asks of each pool.
func BenchmarkProspectsAmongTenThousand(b *testing.B) {
	plan := planLargeSite(largeSite())
	for b.Loop() {
		for _, gpus := range []int{1, 2, 4, 8} {
			start, _ := plan.Prospect(planner.Request{ID: 1 << 40, Team: 1, Class: planner.Standard, GPUs: gpus, Duration: 4 * 3600})
			require.Less(b, start, planner.Forever)
		}
	}
}
