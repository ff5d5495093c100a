package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/planner"
)

func (s *site) window(start, end planner.Time, ids ...planner.GPUID) {
	s.with(func(pool *planner.Pool) {
		pool.Windows = append(pool.Windows, planner.Window{GPUs: ids, Start: start, End: end})
	})
}

func (s *site) replaceable() planner.BookingID {
	id, _ := s.Replaceable()
	return id
}

func TestAWindowEndsARunAndPromisesItTheRest(t *testing.T) {
	s := newSite(t, 2)
	id := s.book(request{GPUs: 2, Duration: 4 * hour})
	s.window(at(9, 0), at(10, 0), 10, 11)

	assert.Equal(t, at(9, 0), s.run(id).End)
	assert.Equal(t, planner.Promise{Start: at(10, 0), End: at(13, 0), GPUs: gpus(10, 11)}, s.promise(id))
	assert.Equal(t, planner.Maintenance, s.saw(id, planner.Broken)[0].Cause)
	s.until(at(9, 0))
	assert.Equal(t, at(8, 55), s.saw(id, planner.Noticed)[0].At)
	assert.True(t, s.waits(id))
}

func TestCallingAWindowOffGivesTheRunItsTimeBack(t *testing.T) {
	s := newSite(t, 1)
	id := s.book(request{GPUs: 1, Duration: 4 * hour})
	s.window(at(9, 0), at(10, 0), 10)
	s.with(func(pool *planner.Pool) { pool.Windows = nil })

	assert.Equal(t, planner.Run{Start: at(8, 0), End: at(12, 0), GPUs: gpus(10)}, s.run(id))
	assert.Nil(t, s.get(id).Promise)
}

func TestAWindowOnOneGPUMovesItsPromiseToAnother(t *testing.T) {
	s := newSite(t, 2)
	id := s.book(request{GPUs: 1, Start: at(9, 0), Duration: 4 * hour})
	s.window(at(10, 0), at(11, 0), 10)

	assert.Equal(t, planner.Promise{Start: at(9, 0), End: at(13, 0), GPUs: gpus(11)}, s.promise(id))
	assert.Empty(t, s.saw(id, planner.Broken))
}

func TestACordonStopsNewStartsAndEndsNothing(t *testing.T) {
	s := newSite(t, 2, 1)
	running := s.book(request{GPUs: 2, Duration: 4 * hour})
	s.outage(planner.Cordoned, 10, 11)
	s.until(at(11, 0))

	assert.Equal(t, at(12, 0), s.run(running).End)
	assert.Equal(t, planner.Reason{Cause: planner.Capacity, Need: 2, Have: 1, Limit: 3, OutOfService: 2, Until: planner.Forever},
		s.refused(request{GPUs: 2, Start: at(13, 0), Duration: hour}))
}

func TestAShortOutageMovesOnlyWhatStartsSoon(t *testing.T) {
	s := newSite(t, 1, 1)
	soon := s.book(request{GPUs: 1, Start: at(8, 10), Duration: hour})
	far := s.book(request{GPUs: 1, Start: at(14, 0), Duration: hour})
	s.outage(planner.Silent, 10)

	assert.Equal(t, planner.Promise{Start: at(8, 10), End: at(9, 10), GPUs: gpus(20)}, s.promise(soon))
	assert.Equal(t, gpus(10), s.promise(far).GPUs)
	s.until(at(13, 45))
	assert.Equal(t, planner.Promise{Start: at(14, 0), End: at(15, 0), GPUs: gpus(20)}, s.promise(far), "by now it is not short")
}

func TestAPromiseOnLostHardwareIsBrokenOpenlyAndMadeAgain(t *testing.T) {
	s := newSite(t, 2)
	s.book(request{GPUs: 1, Duration: 2 * hour})
	id := s.book(request{GPUs: 1, Start: at(8, 10), Duration: hour})
	s.outage(planner.Failed, 11)

	assert.Equal(t, []planner.Event{{At: at(8, 0), Booking: id, Kind: planner.Broken, Cause: planner.LostHardware, Was: at(8, 10), Is: at(10, 0)}},
		s.saw(id, planner.Broken))
	s.outage(planner.InService, 11)
	assert.Equal(t, at(8, 10), s.promise(id).Start, "with the GPU back, so is the start that was asked for")
}

func TestAHolderOfAFailedGPUMovesOnlyByTheirOwnChoice(t *testing.T) {
	s := newSite(t, 3)
	id := s.book(request{GPUs: 2, Duration: 2 * hour})
	s.until(at(9, 0))
	s.outage(planner.Failed, 10)
	assert.Equal(t, gpus(10, 11), s.run(id).GPUs)

	s.Requeue(id)
	assert.Equal(t, planner.Run{Start: at(9, 0), End: at(10, 0), GPUs: gpus(11, 12)}, s.run(id))
}

func TestAServiceGetsItsReplacementFirstAndOutsideItsQuota(t *testing.T) {
	s := newSite(t, 2, 2).quotas(2)
	service := s.book(request{GPUs: 2, Duration: planner.Open, Class: planner.Production})
	s.window(at(12, 0), at(13, 0), 10, 11)

	require.Equal(t, service, s.replaceable())
	s.Replace(service, 99)
	assert.Equal(t, planner.Promise{Start: at(11, 45), End: planner.Forever, GPUs: gpus(20, 21)}, s.promise(99))
	assert.Zero(t, s.replaceable())
	assert.Empty(t, s.saw(service, planner.Broken))

	s.until(at(12, 0))
	assert.Len(t, s.saw(service, planner.Ended), 1)
	assert.Equal(t, at(11, 45), s.run(99).Start)
}

func TestAServiceOnAFailedGPUIsReplacedAsSoonAsThereIsRoom(t *testing.T) {
	s := newSite(t, 1, 1)
	service := s.book(request{GPUs: 1, Duration: 10 * hour, Class: planner.Production})
	s.book(request{GPUs: 1, Duration: hour})
	s.outage(planner.Failed, 10)

	require.Equal(t, service, s.replaceable())
	s.Replace(service, 99)
	assert.Equal(t, planner.Promise{Start: at(9, 0), End: at(18, 0), GPUs: gpus(20)}, s.promise(99))
	assert.Equal(t, at(9, 15), s.run(service).End)
	assert.Zero(t, s.replaceable(), "it has its replacement")
}

func TestARequestWaitsWithoutAPromiseWhileTheOnlyNodeIsSilent(t *testing.T) {
	s := newSite(t, 2)
	s.outage(planner.Silent, 10, 11)
	id := s.book(request{GPUs: 1, Duration: hour})
	assert.Equal(t, planner.Reason{Cause: planner.Capacity, Need: 1, Limit: 2, OutOfService: 2, Until: planner.Forever}, s.outlook(id).Reason)

	s.outage(planner.InService, 10, 11)
	assert.False(t, s.waits(id))
}

func TestAWindowTakesABookingsOvertimeButNotItsPromisedTime(t *testing.T) {
	s := newSite(t, 1)
	id := s.book(request{GPUs: 1, Duration: 2 * hour})
	require.Nil(t, s.Edit(id, planner.Edit{GPUs: 1, Duration: 9 * hour, Overtime: true}))
	s.book(request{GPUs: 1, Start: at(20, 0), Duration: hour})
	s.window(at(9, 0), at(10, 0), 10)

	assert.Equal(t, at(10, 0), s.promise(id).Start)
}
