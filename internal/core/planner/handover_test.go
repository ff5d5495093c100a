package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/core/planner"
)

const me, stranger planner.PersonID = 1, 2

func (s *site) process(user planner.PersonID, ids ...planner.GPUID) {
	s.with(func(pool *planner.Pool) {
		for _, id := range ids {
			pool.Nodes[id/10-1].GPUs[id%10].Users = []planner.PersonID{user}
		}
	})
}

func mine(r request) request {
	r.Users = []planner.PersonID{me}
	return r
}

func TestANewBookingKeepsClearOfSomeoneElsesProcess(t *testing.T) {
	s := newSite(t, 2, 2)
	s.process(stranger, 10)

	assert.Equal(t, gpus(20, 21), s.run(s.book(mine(request{GPUs: 2, Duration: hour}))).GPUs)
	assert.Equal(t, gpus(11), s.run(s.book(mine(request{GPUs: 1, Duration: hour}))).GPUs)
	assert.Equal(t, gpus(10), s.run(s.book(mine(request{GPUs: 1, Duration: hour}))).GPUs, "a process keeps nobody from their start")
}

func TestABorrowerKeepsClearToo(t *testing.T) {
	s := newSite(t, 1, 2)
	s.process(stranger, 10, 20)

	assert.Equal(t, gpus(21), s.run(s.book(mine(request{GPUs: 1, Duration: hour, Class: planner.Spot}))).GPUs)
}

func TestABookingGetsTheGPUThatItsOwnWorkIsOn(t *testing.T) {
	s := newSite(t, 2, 4)
	s.process(me, 22)

	assert.Equal(t, gpus(22), s.run(s.book(mine(request{GPUs: 1, Duration: hour}))).GPUs)
}

func TestGPUsThatAreNotCleanAtTheStartAreExchangedButNoPromiseSuffers(t *testing.T) {
	for name, c := range map[string]struct {
		otherStarts planner.Time
		want        planner.GPUID
	}{
		"another node is free":       {at(11, 0), 20},
		"it is promised to somebody": {at(9, 30), 10},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1, 1)
			id := s.book(mine(request{GPUs: 1, Start: at(9, 0), Duration: hour}))
			other := s.book(request{GPUs: 1, Start: c.otherStarts, Duration: hour, Wish: planner.Wish{Nodes: []planner.NodeID{2}}})
			s.until(at(8, 59))
			s.process(stranger, 10)
			s.until(at(9, 0))

			assert.Equal(t, gpus(c.want), s.run(id).GPUs)
			assert.Equal(t, c.otherStarts, s.promise(other).Start)
		})
	}
}

func TestLostTimeIsMadeUpInPlaceOrElseAfterWhoeverIsNext(t *testing.T) {
	s := newSite(t, 1)
	id := s.book(request{GPUs: 1, Duration: hour})
	next := s.book(request{GPUs: 1, Start: at(9, 10), Duration: hour})

	s.MakeUp(id, 10*minute)
	assert.Equal(t, at(9, 10), s.run(id).End)

	s.MakeUp(id, 20*minute)
	assert.Equal(t, at(9, 10), s.promise(next).Start)
	assert.Equal(t, planner.Promise{Start: at(10, 10), End: at(10, 30), GPUs: gpus(10)}, s.promise(id))
}

func TestABannedOwnerKeepsTheirPromiseAndDoesNotBorrow(t *testing.T) {
	s := newSite(t, 2).quotas(1)
	s.book(request{GPUs: 1, Duration: hour})
	id := s.book(request{GPUs: 1, Duration: hour, Interruptible: true, Banned: true})

	assert.True(t, s.waits(id))
	assert.Equal(t, at(9, 0), s.promise(id).Start)
	assert.Equal(t, planner.Quota, s.refused(request{GPUs: 2, Duration: hour, Interruptible: true, Banned: true}).Cause)
}

func TestABannedBorrowerWaitsForTheBanAndNotForGPUs(t *testing.T) {
	pool := planner.Pool{
		Nodes: []planner.Node{{ID: 1, GPUs: []planner.GPU{{ID: 1}}}},
		Teams: []planner.Team{{ID: 1, Quota: 1, BorrowLimit: 1}},
		Rules: planner.Rules{HalfLife: hour},
	}
	spot := planner.Request{ID: 1, Team: 1, Class: planner.Spot, GPUs: 1, Duration: hour, Interruptible: true, Banned: true}
	plan := planner.New(pool, []planner.Booking{{Request: spot}}, at(8, 0))

	want := planner.Wait{Booking: 1, Expected: planner.Forever, Reason: planner.Reason{Cause: planner.Banned, Until: planner.Forever}}
	assert.Equal(t, []planner.Wait{want}, plan.Outlook())
}
