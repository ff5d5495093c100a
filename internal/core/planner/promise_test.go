package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/planner"
)

func TestQuotaCountsThePeakNotTheSum(t *testing.T) {
	s := newSite(t, 8).quotas(4)
	s.book(request{GPUs: 2, Start: at(9, 0), Duration: hour})
	s.book(request{GPUs: 2, Start: at(10, 0), Duration: hour})
	s.book(request{GPUs: 2, Start: at(9, 0), Duration: 2 * hour})

	assert.Equal(t, planner.Reason{Cause: planner.Quota, Need: 1, Limit: 4, Until: at(11, 0)},
		s.refused(request{GPUs: 1, Start: at(10, 59), Duration: hour}))
}

func TestALargeRequestGetsTheFewestNodesEvenly(t *testing.T) {
	for name, c := range map[string]struct {
		sizes, want []int
		gpus        int
	}{
		"one node where it fits":  {[]int{4, 8, 8}, []int{6}, 6},
		"two halves":              {[]int{8, 8, 8}, []int{6, 6}, 12},
		"as even as it divides":   {[]int{8, 8, 8, 8}, []int{7, 7, 6}, 20},
		"as even as sizes permit": {[]int{8, 4, 4, 4}, []int{8, 4, 4}, 16},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.sizes...)
			assert.Equal(t, c.want, perNode(s.run(s.book(request{GPUs: c.gpus, Duration: hour})).GPUs))
		})
	}
}

func TestSmallRequestsArePackedSoThatWholeNodesStayFree(t *testing.T) {
	s := newSite(t, 4, 4)
	s.book(request{GPUs: 2, Duration: hour, Wish: planner.Wish{Nodes: []planner.NodeID{2}}})

	assert.Equal(t, gpus(22), s.run(s.book(request{GPUs: 1, Duration: hour})).GPUs)
}

func TestNVLinkNeighboursArePreferred(t *testing.T) {
	s := newSite(t, 4).with(func(pool *planner.Pool) {
		for i := range pool.Nodes[0].GPUs {
			pool.Nodes[0].GPUs[i].Island = 1 + i%2
		}
	})
	assert.Equal(t, gpus(10), s.run(s.book(request{GPUs: 1, Duration: hour})).GPUs)
	assert.Equal(t, gpus(11, 13), s.run(s.book(request{GPUs: 2, Duration: hour})).GPUs)
}

func TestWishesNarrowTheNodes(t *testing.T) {
	s := newSite(t, 4, 4, 2).with(func(pool *planner.Pool) {
		pool.Nodes[1].Labels, pool.Nodes[2].CUDA = map[string]string{"disk": "nvme"}, 12080
	})
	book := func(n int, wish planner.Wish) []planner.GPUID {
		id := s.book(request{GPUs: n, Duration: hour, Wish: wish})
		defer s.Release(id)
		return s.run(id).GPUs
	}
	assert.Equal(t, gpus(20), book(1, planner.Wish{Labels: map[string]string{"disk": "nvme"}}))
	assert.Equal(t, gpus(30), book(1, planner.Wish{MinCUDA: 12040}))
	assert.Equal(t, gpus(13, 21), book(2, planner.Wish{GPUs: gpus(13, 21)}))
	assert.Equal(t, gpus(30, 31), book(2, planner.Wish{WholeNodes: true}))
	assert.Equal(t, planner.Shape, s.refused(request{GPUs: 3, Duration: hour, Wish: planner.Wish{WholeNodes: true}}).Cause)
}

func TestAPinnedGPUPushesOtherPromisesAside(t *testing.T) {
	s := newSite(t, 2)
	other := s.book(request{GPUs: 1, Start: at(9, 0), Duration: hour})
	pinned := request{GPUs: 1, Start: at(9, 0), Duration: hour, Wish: planner.Wish{GPUs: s.promise(other).GPUs}}
	s.book(pinned)

	assert.NotEqual(t, pinned.Wish.GPUs, s.promise(other).GPUs)
	s.Release(other)
	assert.Equal(t, at(10, 0), s.refused(pinned).Until, "the node has room, but that GPU has not")
}

func TestPromisesChangeNodesToMakeRoomUntilFifteenMinutesAhead(t *testing.T) {
	for name, c := range map[string]struct {
		now  planner.Time
		fits bool
	}{"in time": {at(9, 45), true}, "too late": {at(9, 45) + 1, false}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 2, 2)
			var ids [3]planner.BookingID
			for i := range ids {
				ids[i] = s.book(request{GPUs: 1, Start: at(10, 0), Duration: hour})
			}
			s.Release(ids[0])
			s.until(c.now)

			_, refusal := s.try(request{GPUs: 2, Start: at(10, 0), Duration: hour})
			if c.fits {
				require.Nil(t, refusal)
			} else {
				require.Equal(t, &planner.Reason{Cause: planner.Shape, Need: 2, Have: 1, Nodes: 1, Until: at(11, 0)}, refusal)
			}
			assert.Equal(t, at(10, 0), s.promise(ids[1]).Start)
			assert.Equal(t, at(10, 0), s.promise(ids[2]).Start)
		})
	}
}

func TestWhenRoomOpensOnlyTheHeadMovesUpAndTheRestExpectTo(t *testing.T) {
	s := newSite(t, 1)
	s.book(request{GPUs: 1, Duration: hour})
	var line [3]planner.BookingID
	for i := range line {
		line[i] = s.book(request{GPUs: 1, Duration: hour})
	}
	s.Release(line[0])

	assert.Equal(t, at(9, 0), s.promise(line[1]).Start)
	assert.Equal(t, at(11, 0), s.promise(line[2]).Start)
	assert.Equal(t, at(10, 0), s.outlook(line[2]).Expected) //nolint:testifylint // Expected is the field under test.
	s.until(at(10, 0))
	assert.False(t, s.waits(line[2]))
}

func TestTheOwnerSaysWhenItMayStartEarly(t *testing.T) {
	for name, c := range map[string]struct {
		early planner.Early
		want  planner.Time
	}{
		"always": {planner.EarlyAlways, at(22, 0)},
		"by day": {planner.EarlyByDay, at(32, 0)},
		"never":  {planner.EarlyNever, at(38, 0)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1)
			first := s.book(request{GPUs: 1, Duration: 30 * hour})
			id := s.book(request{GPUs: 1, Duration: 24 * hour, Early: c.early})
			s.until(at(22, 0))
			s.Release(first)
			s.until(at(40, 0))
			assert.Equal(t, c.want, s.run(id).Start)
		})
	}
}

func TestAPersonsFurtherRequestsTakeTurnsWithTheirTeammates(t *testing.T) {
	s := newSite(t, 1).with(func(pool *planner.Pool) { pool.Rules.WaitingPromises = 2 })
	var eager [4]planner.BookingID
	for i := range eager {
		eager[i] = s.book(request{Person: 1, GPUs: 1, Duration: hour})
	}
	teammate := s.book(request{Person: 2, GPUs: 1, Duration: hour})

	assert.Nil(t, s.get(eager[3]).Promise)
	assert.Equal(t, at(11, 0), s.promise(teammate).Start)
	assert.Equal(t, planner.Reason{Cause: planner.Turn, Limit: 2, Until: at(12, 0)}, s.outlook(eager[3]).Reason)
	s.until(at(9, 0))
	assert.Equal(t, at(12, 0), s.promise(eager[3]).Start)
}

func TestAPersonalCapBindsInsideTheQuota(t *testing.T) {
	s := newSite(t, 8).with(func(pool *planner.Pool) { pool.Teams[0].PersonCap = 2 })
	s.book(request{Person: 1, GPUs: 2, Duration: hour})

	assert.Equal(t, planner.PersonCap, s.outlook(s.book(request{Person: 1, GPUs: 1, Duration: hour})).Reason.Cause)
	assert.False(t, s.waits(s.book(request{Person: 2, GPUs: 2, Duration: hour})))
}

func TestABoostHoldsOnlyBetweenItsDates(t *testing.T) {
	s := newSite(t, 8).quotas(2).with(func(pool *planner.Pool) {
		pool.Teams[0].Boosts = []planner.Boost{{GPUs: 4, Start: at(12, 0), End: at(18, 0)}}
	})
	assert.Equal(t, at(12, 0), s.promise(s.book(request{GPUs: 6, Duration: 2 * hour})).Start)
	assert.Equal(t, planner.Quota, s.refused(request{GPUs: 3, Duration: 7 * hour}).Cause)
}

func TestALoweredQuotaLeavesPromisesStanding(t *testing.T) {
	s := newSite(t, 8).quotas(8)
	id := s.book(request{GPUs: 8, Start: at(9, 0), Duration: 2 * hour})
	s.quotas(2)

	assert.Nil(t, s.Edit(id, planner.Edit{Start: at(9, 0), Duration: hour, GPUs: 6}), "asking for less needs no quota")
	s.until(at(9, 0))
	assert.Len(t, s.run(id).GPUs, 6)
	assert.Equal(t, planner.Quota, s.Edit(id, planner.Edit{Duration: 2 * hour, GPUs: 6}).Cause)
}

func TestAnOpenEndedBookingKeepsItsGPUsForGood(t *testing.T) {
	s := newSite(t, 2)
	s.book(request{GPUs: 2, Start: at(20, 0), Duration: hour})
	service := s.book(request{GPUs: 1, Duration: planner.Open, Class: planner.Production})
	assert.Equal(t, at(21, 0), s.promise(service).Start)

	s.until(at(5000, 0))
	assert.Equal(t, planner.Forever, s.run(service).End)
	assert.Equal(t, planner.Forever, s.refused(request{GPUs: 2, Duration: hour}).Until)
}

func TestUrgentWorkOvertakesOnlyWhatWaitsAsSoonAsPossible(t *testing.T) {
	s := newSite(t, 1)
	running := s.book(request{GPUs: 1, Duration: hour})
	fixed := s.book(request{GPUs: 1, Start: at(9, 0), Duration: hour})
	next, last := s.book(request{GPUs: 1, Duration: hour}), s.book(request{GPUs: 1, Duration: hour})
	urgent := s.book(request{Team: 1, GPUs: 1, Duration: hour, Class: planner.Urgent})

	assert.Equal(t, at(9, 0), s.run(running).End)
	assert.Equal(t, at(9, 0), s.promise(fixed).Start)
	assert.Equal(t, at(10, 0), s.promise(urgent).Start)
	assert.Equal(t, []planner.Event{{At: at(8, 0), Booking: next, Kind: planner.Broken, Cause: planner.Overtaken, Was: at(10, 0), Is: at(12, 0)}},
		s.saw(next, planner.Broken))
	assert.Empty(t, s.saw(last, planner.Broken), "one break makes room, so there is no second")
}

func TestPromisedThingsHappenOnTimeHoweverLateThePlanIsLookedAt(t *testing.T) {
	s := newSite(t, 1)
	first := s.book(request{GPUs: 1, Start: at(9, 0), Duration: hour})
	second := s.book(request{GPUs: 1, Start: at(10, 0), Duration: 8 * hour})
	s.Advance(at(15, 0))

	assert.Equal(t, []planner.FinishedRun{{Booking: first, Run: planner.Run{Start: at(9, 0), End: at(10, 0), GPUs: gpus(10)}}}, s.TakeChanges().Runs)
	assert.Equal(t, at(10, 0), s.run(second).Start)
}

func TestTheNearestStartMayBeAnEarlierOne(t *testing.T) {
	s := newSite(t, 1)
	s.book(request{GPUs: 1, Start: at(12, 0), Duration: 8 * hour})

	start, found := s.NearestStart(request{ID: 9, GPUs: 1, Start: at(11, 30), Duration: hour})
	assert.True(t, found)
	assert.Equal(t, at(11, 0), start)
}

func TestARunningBookingGrowsAndShrinksWhereItIs(t *testing.T) {
	s := newSite(t, 4, 4)
	id := s.book(request{GPUs: 2, Duration: 2 * hour})
	later := s.book(request{GPUs: 2, Start: at(9, 0), Duration: hour})
	s.until(at(8, 30))

	require.Nil(t, s.Edit(id, planner.Edit{Duration: 2 * hour, GPUs: 4}))
	assert.Equal(t, planner.Run{Start: at(8, 30), End: at(10, 0), GPUs: gpus(10, 11, 12, 13)}, s.run(id))
	assert.Equal(t, gpus(20, 21), s.promise(later).GPUs)

	require.Nil(t, s.Edit(id, planner.Edit{Duration: 2 * hour, GPUs: 1, Keep: gpus(12)}))
	assert.Equal(t, gpus(12), s.run(id).GPUs)
}
