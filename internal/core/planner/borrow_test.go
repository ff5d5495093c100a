package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/planner"
)

func TestABorrowerIsGivenNoticeAndResumesWithTheTimeLeft(t *testing.T) {
	s := newSite(t, 2).quotas(0, 2)
	borrower := s.book(request{GPUs: 2, Duration: 3 * hour, Interruptible: true})
	assert.True(t, s.run(borrower).Borrowed)
	assert.Nil(t, s.get(borrower).Promise, "it can never fit its quota")

	s.until(at(9, 0))
	owner := s.book(request{Team: 1, GPUs: 2, Duration: hour})
	assert.Equal(t, at(9, 5), s.promise(owner).Start)
	assert.Equal(t, planner.Notice, s.outlook(owner).Reason.Cause)
	assert.Equal(t, at(9, 5), s.run(borrower).End)
	assert.Len(t, s.saw(borrower, planner.Noticed), 1)

	s.until(at(9, 5))
	assert.Equal(t, at(10, 5), s.outlook(borrower).Expected) //nolint:testifylint // Expected is the field under test.
	s.until(at(10, 5))
	assert.Equal(t, at(12, 0), s.run(borrower).End)
}

func TestANoticeIsTakenBackWhenItsCauseGoes(t *testing.T) {
	s := newSite(t, 1)
	borrower := s.book(request{GPUs: 1, Duration: 3 * hour, Class: planner.Spot})
	s.Release(s.book(request{GPUs: 1, Duration: hour}))

	assert.Equal(t, at(11, 0), s.run(borrower).End)
	assert.Len(t, s.saw(borrower, planner.Reprieved), 1)
}

func TestNobodyBorrowsWhatIsPromisedWithinTheNoticeUnlessTheyFinishFirst(t *testing.T) {
	s := newSite(t, 1)
	s.book(request{GPUs: 1, Start: at(8, 5), Duration: hour})

	assert.True(t, s.waits(s.book(request{GPUs: 1, Duration: 6 * minute, Class: planner.Spot})))
	assert.False(t, s.waits(s.book(request{GPUs: 1, Duration: 5 * minute, Class: planner.Spot})))
}

func TestTheBorrowLimitBinds(t *testing.T) {
	s := newSite(t, 8).with(func(pool *planner.Pool) { pool.Teams[0].BorrowLimit = 3 })
	s.book(request{GPUs: 2, Duration: hour, Class: planner.Spot})

	assert.Equal(t, planner.Reason{Cause: planner.BorrowLimit, Need: 2, Have: 1, Limit: 3, Until: at(9, 0)},
		s.outlook(s.book(request{GPUs: 2, Duration: hour, Class: planner.Spot})).Reason)
	assert.Equal(t, planner.BorrowLimit, s.refused(request{GPUs: 4, Duration: hour, Class: planner.Spot}).Cause)
}

func TestABorrowedRunTurnsFirmWhereItStands(t *testing.T) {
	s := newSite(t, 4).quotas(2)
	s.book(request{GPUs: 2, Duration: hour})
	id := s.book(request{GPUs: 2, Duration: 3 * hour, Interruptible: true})
	assert.Equal(t, at(9, 0), s.promise(id).Start)

	s.until(at(9, 0))
	assert.Equal(t, planner.Run{Start: at(9, 0), End: at(11, 0), GPUs: gpus(12, 13)}, s.run(id))
	assert.Nil(t, s.get(id).Promise)
}

func TestABorrowerStaysWhenItsPromiseFallsDueElsewhereAndFallsBackOnIt(t *testing.T) {
	s := newSite(t, 1, 1)
	s.book(request{GPUs: 1, Duration: hour})
	s.book(request{GPUs: 1, Start: at(10, 0), Duration: 9 * hour, Wish: planner.Wish{Nodes: []planner.NodeID{2}}})
	id := s.book(request{GPUs: 1, Duration: 4 * hour, Interruptible: true})
	assert.Equal(t, planner.Promise{Start: at(9, 0), End: at(13, 0), GPUs: gpus(10)}, s.promise(id))

	s.until(at(9, 0))
	assert.Equal(t, planner.Run{Start: at(8, 0), End: at(10, 0), GPUs: gpus(20), Borrowed: true}, s.run(id))
	guest := s.book(request{GPUs: 1, Duration: 2 * hour, Class: planner.Spot})
	assert.Equal(t, planner.Run{Start: at(9, 0), End: at(10, 0), GPUs: gpus(10), Borrowed: true}, s.run(guest), "what is reserved may be lent")

	s.until(at(10, 0))
	assert.Equal(t, planner.Run{Start: at(10, 0), End: at(12, 0), GPUs: gpus(10)}, s.run(id))
}

func TestSpareGPUsGoByRankThenFairShareThenAge(t *testing.T) {
	s := newSite(t, 1).quotas(0, 0, 0)
	borrow := func(team planner.TeamID, class planner.Class) planner.BookingID {
		return s.book(request{Team: team, GPUs: 1, Duration: hour, Class: class, Interruptible: true})
	}
	borrow(0, planner.Standard)
	spot := borrow(2, planner.Spot)
	greedyOld, greedyYoung := borrow(0, planner.Standard), borrow(0, planner.Standard)
	modest := borrow(1, planner.Standard)

	for i, id := range []planner.BookingID{modest, greedyOld, greedyYoung, spot} {
		s.until(at(9+planner.Seconds(i), 0))
		assert.False(t, s.waits(id), "turn %d", i)
	}
}

func TestFairShareDecaysAndIsDividedByWeight(t *testing.T) {
	week := planner.DefaultRules().HalfLife
	for name, c := range map[string]struct {
		team planner.Team
		wins bool
	}{
		"more borrowing loses":      {planner.Team{Borrowing: planner.Borrowing{GPUSeconds: 3000, At: at(8, 0)}}, false},
		"unless it is long ago":     {planner.Team{Borrowing: planner.Borrowing{GPUSeconds: 3000, At: at(8, 0).Add(-2 * week)}}, true},
		"or the weight makes it up": {planner.Team{Borrowing: planner.Borrowing{GPUSeconds: 3000, At: at(8, 0)}, Weight: 4}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1).with(func(pool *planner.Pool) {
				pool.Teams[0].Borrowing, pool.Teams[0].Weight = c.team.Borrowing, c.team.Weight
				pool.Teams[1].Borrowing = planner.Borrowing{GPUSeconds: 1000, At: at(8, 0)}
			})
			holder := s.book(request{Team: 2, GPUs: 1, Duration: hour})
			id := s.book(request{Team: 0, GPUs: 1, Duration: hour, Class: planner.Spot})
			s.book(request{Team: 1, GPUs: 1, Duration: hour, Class: planner.Spot})
			s.Release(holder)
			assert.Equal(t, c.wins, !s.waits(id))
		})
	}
}

func TestInterruptionsTakeTheLeastDeservingAndNoMoreThanNeeded(t *testing.T) {
	s := newSite(t, 4).quotas(0, 4)
	borrow := func(n int, class planner.Class) planner.BookingID {
		return s.book(request{GPUs: n, Duration: 4 * hour, Class: class, Interruptible: true})
	}
	standard, large, small := borrow(1, planner.Standard), borrow(2, planner.Spot), borrow(1, planner.Spot)
	s.book(request{Team: 1, GPUs: 2, Duration: hour})

	assert.Equal(t, at(8, 5), s.run(large).End)
	assert.Equal(t, at(12, 0), s.run(small).End, "it is the least deserving, but the rest does without it")
	assert.Equal(t, at(12, 0), s.run(standard).End)
}

func TestAcrossNodesTheLeastDeservingBorrowerGoes(t *testing.T) {
	s := newSite(t, 1, 1).quotas(0, 1)
	standard := s.book(request{GPUs: 1, Duration: 4 * hour, Interruptible: true})
	spot := s.book(request{GPUs: 1, Duration: 4 * hour, Class: planner.Spot})
	s.book(request{Team: 1, GPUs: 1, Duration: hour})

	assert.Equal(t, at(8, 5), s.run(spot).End)
	assert.Equal(t, at(12, 0), s.run(standard).End)
}

func TestAPromiseChangesNodesToSpareABorrower(t *testing.T) {
	s := newSite(t, 1, 1)
	borrower := s.book(request{GPUs: 1, Duration: 8 * hour, Class: planner.Spot})
	other := s.book(request{GPUs: 1, Duration: 8 * hour})
	s.book(request{GPUs: 1, Start: at(12, 0), Duration: hour})
	assert.Equal(t, at(12, 0), s.run(borrower).End)

	s.Release(other)
	s.until(at(13, 0))
	assert.Empty(t, s.saw(borrower, planner.Noticed))
}

func TestAfterARefusedExtensionItCanGoOnUntilTheGPUsAreNeeded(t *testing.T) {
	s := newSite(t, 1)
	id := s.book(request{GPUs: 1, Duration: hour})
	s.book(request{GPUs: 1, Start: at(10, 0), Duration: hour})
	longer := planner.Edit{GPUs: 1, Duration: 4 * hour}
	require.Equal(t, planner.Stay, s.Edit(id, longer).Cause)

	longer.Overtime = true
	require.Nil(t, s.Edit(id, longer))
	s.until(at(9, 0))
	assert.Equal(t, planner.Run{Start: at(9, 0), End: at(10, 0), GPUs: gpus(10), Borrowed: true}, s.run(id))
	s.until(at(10, 0))
	assert.Len(t, s.saw(id, planner.Ended), 1)
}

func TestAPoolCanConfineBorrowingToWhereARunCanBeStopped(t *testing.T) {
	s := newSite(t, 2, 1).with(func(pool *planner.Pool) { pool.Rules.StoppableOnly, pool.Nodes[1].Enforcing = true, true })
	spot := request{GPUs: 1, Duration: hour, Class: planner.Spot}

	assert.Equal(t, gpus(20), s.run(s.book(spot)).GPUs)
	assert.True(t, s.waits(s.book(spot)))
	assert.Equal(t, planner.Unstoppable, s.refused(request{GPUs: 2, Duration: hour, Class: planner.Spot}).Cause)
	spot.Supervised = true
	assert.Equal(t, gpus(10), s.run(s.book(spot)).GPUs)
}

func TestFallingBackLateInAPromiseStillRecallsItsGPUs(t *testing.T) {
	s := newSite(t, 1, 1, 1)
	on := func(node planner.NodeID) planner.Wish { return planner.Wish{Nodes: []planner.NodeID{node}} }
	s.book(request{GPUs: 1, Duration: 10 * minute})
	s.book(request{GPUs: 1, Start: at(10, 0), Duration: 9 * hour, Wish: on(2)})
	s.book(request{GPUs: 1, Duration: 9 * hour, Wish: on(3)})
	first := s.book(request{GPUs: 1, Duration: 130 * minute, Interruptible: true})
	s.until(at(8, 10))
	guest := s.book(request{GPUs: 1, Duration: 9 * hour, Class: planner.Spot})

	s.until(at(10, 0))
	assert.Equal(t, planner.Run{Start: at(10, 0), End: at(10, 10), GPUs: gpus(10)}, s.run(first), "its promise began long before the little that is left")
	assert.True(t, s.waits(guest))
}
