package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/planner"
)

func onNode(id planner.NodeID) planner.Wish { return planner.Wish{Nodes: []planner.NodeID{id}} }

func TestAWindowDisturbsNeitherWhatEndsAsItBeginsNorWhatBeginsAsItEnds(t *testing.T) {
	s := newSite(t, 1)
	before := s.book(request{GPUs: 1, Duration: hour})
	after := s.book(request{GPUs: 1, Start: at(10, 0), Duration: hour})

	s.window(at(9, 0), at(10, 0), 10)

	assert.Equal(t, at(9, 0), s.run(before).End)
	assert.Equal(t, at(10, 0), s.promise(after).Start)
	for _, kind := range []planner.EventKind{planner.Broken, planner.Relocated} {
		assert.Empty(t, s.saw(before, kind))
		assert.Empty(t, s.saw(after, kind))
	}
}

func TestUrgentWorkDoesNotOvertakeOtherUrgentWork(t *testing.T) {
	s := newSite(t, 1)
	s.book(request{GPUs: 1, Duration: hour})
	first := s.book(request{GPUs: 1, Duration: hour, Class: planner.Urgent})
	second := s.book(request{Team: 1, GPUs: 1, Duration: hour, Class: planner.Urgent})

	assert.Equal(t, at(9, 0), s.promise(first).Start)
	assert.Equal(t, at(10, 0), s.promise(second).Start)
}

func TestOnOneNodeTheLowerClassIsInterruptedFirstAndThenTheYounger(t *testing.T) {
	s := newSite(t, 3).quotas(0)
	spot := s.book(request{GPUs: 1, Duration: 4 * hour, Class: planner.Spot})
	older := s.book(request{GPUs: 1, Duration: 4 * hour, Interruptible: true})
	younger := s.book(request{GPUs: 1, Duration: 4 * hour, Interruptible: true})

	s.book(request{Team: 1, GPUs: 1, Start: at(9, 0), Duration: 4 * hour})
	s.book(request{Team: 1, GPUs: 1, Start: at(10, 0), Duration: 4 * hour})

	assert.Equal(t, at(9, 0), s.run(spot).End)
	assert.Equal(t, at(10, 0), s.run(younger).End)
	assert.Equal(t, at(12, 0), s.run(older).End)
}

func TestTheDayForAnEarlyStartEndsAtEightInTheEvening(t *testing.T) {
	for name, c := range map[string]struct {
		released planner.Time
		waits    bool
	}{"a second before": {at(20, 0) - 1, false}, "on the second": {at(20, 0), true}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1)
			holder := s.book(request{GPUs: 1, Duration: 15 * hour})
			id := s.book(request{GPUs: 1, Duration: hour, Early: planner.EarlyByDay})
			s.until(c.released)

			s.Release(holder)

			assert.Equal(t, c.waits, s.waits(id))
		})
	}
}

func TestOvertimeDoesNotBeginBeyondTheBorrowLimitOrUnderABan(t *testing.T) {
	for name, c := range map[string]struct {
		limit          int
		banned, goesOn bool
	}{"allowed": {limit: 2, goesOn: true}, "the limit is used up": {limit: 1}, "banned": {limit: 2, banned: true}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1, 1).with(func(pool *planner.Pool) { pool.Teams[0].BorrowLimit = c.limit })
			id := s.book(request{GPUs: 1, Duration: hour, Banned: c.banned})
			s.book(request{GPUs: 1, Start: at(10, 0), Duration: hour, Wish: onNode(1)})
			s.book(request{GPUs: 1, Duration: 4 * hour, Class: planner.Spot})
			require.Nil(t, s.Edit(id, planner.Edit{GPUs: 1, Duration: 4 * hour, Overtime: true}))

			s.until(at(9, 0))

			_, goesOn := s.Booking(id)
			assert.Equal(t, c.goesOn, goesOn)
		})
	}
}

func TestABrokenPromiseIsNotMadeEarlierAgainstItsOwnersWish(t *testing.T) {
	s := newSite(t, 1)
	holder := s.book(request{GPUs: 1, Duration: 2 * hour})
	id := s.book(request{GPUs: 1, Duration: hour, Early: planner.EarlyNever})
	s.Release(holder)

	s.window(at(10, 0), at(11, 0), 10)

	assert.Equal(t, at(11, 0), s.promise(id).Start)
}

func TestAnInterruptedBookingIsPromisedItsRestHoweverManyOfItsOwnersWait(t *testing.T) {
	s := newSite(t, 1, 1).with(func(pool *planner.Pool) { pool.Rules.WaitingPromises = 1 })
	id := s.book(request{Person: me, GPUs: 1, Duration: 4 * hour})
	s.book(request{GPUs: 1, Duration: 2 * hour})
	s.book(request{Person: me, GPUs: 1, Duration: hour})
	s.outage(planner.Failed, 10)

	s.Requeue(id)

	assert.Equal(t, at(11, 0), s.promise(id).Start)
}

func TestARunIsExtendedOnASilentNodeButNotOnACordonedOrFailedGPU(t *testing.T) {
	s := newSite(t, 1)
	id, longer := s.book(request{GPUs: 1, Duration: hour}), planner.Edit{GPUs: 1, Duration: 2 * hour}

	for _, outage := range []planner.Outage{planner.Cordoned, planner.Failed} {
		s.outage(outage, 10)
		assert.NotNil(t, s.Edit(id, longer))
	}
	s.outage(planner.Silent, 10)
	assert.Nil(t, s.Edit(id, longer))
}

func TestReleasingAnInterruptedBookingEndsItAndDoesNotCancelIt(t *testing.T) {
	s := newSite(t, 1)
	id := s.book(request{GPUs: 1, Duration: 4 * hour, Class: planner.Spot})
	s.book(request{GPUs: 1, Duration: hour})
	s.until(at(8, 30))
	require.True(t, s.waits(id))

	s.Release(id)

	assert.Len(t, s.saw(id, planner.Ended), 1)
}

func TestWhatWasBorrowedBeforeARunTurnedFirmCountsInFairShare(t *testing.T) {
	s := newSite(t, 1).quotas(0)
	id := s.book(request{GPUs: 1, Duration: 4 * hour, Interruptible: true})
	s.until(at(9, 0))

	s.quotas(1)

	require.False(t, s.run(id).Borrowed)
	assert.InEpsilon(t, 3600, s.Teams()[0].Borrowing.GPUSeconds, 0.01)
}

func TestACleanerGPUIsNotWorthABorrowersInterruption(t *testing.T) {
	s := newSite(t, 1, 2)
	id := s.book(mine(request{GPUs: 1, Start: at(9, 0), Duration: hour}))
	s.book(request{GPUs: 1, Start: at(9, 30), Duration: hour, Wish: onNode(2)})
	borrower := s.book(request{GPUs: 1, Duration: 4 * hour, Class: planner.Spot, Wish: onNode(2)})
	s.until(at(8, 59))
	s.process(stranger, 10)

	s.until(at(9, 0))

	assert.Equal(t, gpus(10), s.run(id).GPUs)
	assert.Equal(t, at(12, 0), s.run(borrower).End)
}

func TestAServiceIsReplacedThoughItsQuotaHasBeenLowered(t *testing.T) {
	s := newSite(t, 2, 2).quotas(2)
	service := s.book(request{GPUs: 2, Duration: planner.Open, Class: planner.Production})
	s.quotas(1)

	s.window(at(12, 0), at(13, 0), 10, 11)

	require.Equal(t, service, s.replaceable())
	s.Replace(service, 99)
	s.until(at(14, 0))
	assert.Equal(t, planner.Run{Start: at(11, 45), End: planner.Forever, GPUs: gpus(20, 21)}, s.run(99))
	assert.Equal(t, planner.Quota, s.refused(request{GPUs: 1, Start: at(15, 0), Duration: hour}).Cause)
}
