package checkin

import (
	"context"
	"sync"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/usage"
)

const (
	// A group leaves when it is full or has waited for long enough. Two full ones take all of the agents' turns in the portal.
	groupSize, groupWait = 16, 250 * time.Millisecond
	// busyAt is the number of calls in a second from which waiting for others is worth it.
	busyAt = 20
)

// Receive is Report for a call as an agent makes it, and also notes how far the node's clock is off.
// In a large fleet, calls with one report that holds no news wait a moment for others, and share their transaction.
func (c *Checkins) Receive(ctx context.Context, actor access.Actor, in wire.Reports) (wire.Checkin, error) {
	if call, plain := plainCall(actor, in, c.db.Now()); plain && c.stop.busy(time.Now()) {
		if holders, taken := c.share(ctx, actor.ID, call); taken {
			return c.answer(ctx, actor, holders, latestOf([]wire.Report{call.Report}, call.From))
		}
	}
	// This comes first, since a clock that is far off has its reports refused.
	if in.SentAt != nil {
		if err := c.fleet.NoteClock(ctx, actor, *in.SentAt); err != nil {
			return wire.Checkin{}, err
		}
	}
	return c.Report(ctx, actor, in.Reports)
}

func plainCall(actor access.Actor, in wire.Reports, now time.Time) (fleet.Call, bool) {
	if actor.RequireKind(access.Node) != nil || len(in.Reports) != 1 || len(in.Reports[0].Actions) > 0 {
		return fleet.Call{}, false
	}
	reports, err := accept(in.Reports, now)
	if err != nil {
		return fleet.Call{}, false
	}
	return fleet.Call{Report: reports[0], SentAt: in.SentAt}, true
}

// group is the calls, by node, that share a transaction.
type group struct {
	calls      map[int64]fleet.Call
	full, done chan struct{}
	// taken has the holders on each node whose call has been stored. It is read once done is closed.
	taken map[int64][]holder
}

// stop is where calls wait for each other. It goes by real time, which is what they save.
type stop struct {
	mu      sync.Mutex
	waiting *group
	// calls have come in the second from since on, and callsBefore in the one before.
	since              time.Time
	calls, callsBefore int
}

// busy counts a call.
func (s *stop) busy(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch age := now.Sub(s.since); {
	case age >= 2*time.Second:
		s.since, s.calls, s.callsBefore = now, 0, 0
	case age >= time.Second:
		s.since, s.calls, s.callsBefore = now, 0, s.calls
	}
	s.calls++
	return max(s.calls, s.callsBefore) > busyAt
}

// join returns no group if the node has a call waiting already. The first in a group leads it.
func (s *stop) join(nodeID int64, call fleet.Call) (g *group, leads bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if leads = s.waiting == nil; leads {
		s.waiting = &group{calls: map[int64]fleet.Call{}, full: make(chan struct{}), done: make(chan struct{})}
	}
	g = s.waiting
	if _, twice := g.calls[nodeID]; twice {
		return nil, false
	}
	if g.calls[nodeID] = call; len(g.calls) == groupSize {
		s.waiting = nil
		close(g.full)
	}
	return g, leads
}

// await returns when no more can join.
func (s *stop) await(g *group) {
	select {
	case <-g.full:
	case <-time.After(groupWait):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == g {
		s.waiting = nil
	}
}

// share reports false if the call must be made alone. That is also the answer to any failure,
// even the leader's hanging up: a repeat changes nothing, and each call then meets only its own errors.
func (c *Checkins) share(ctx context.Context, nodeID int64, call fleet.Call) (holders []holder, taken bool) {
	g, leads := c.stop.join(nodeID, call)
	switch {
	case g == nil:
		return nil, false
	case leads:
		defer close(g.done)
		c.stop.await(g)
		g.taken, _ = c.storeTogether(ctx, g.calls)
	default:
		select {
		case <-g.done:
		case <-ctx.Done():
			return nil, false
		}
	}
	holders, taken = g.taken[nodeID]
	return holders, taken
}

// storeTogether stores the routine ones of some calls, and returns their nodes' holders. They leave nothing to audit.
func (c *Checkins) storeTogether(ctx context.Context, calls map[int64]fleet.Call) (map[int64][]holder, error) {
	var nodeIDs []int64
	if err := c.db.Do(ctx, access.AsSystem(), "node.report", func(tx *change.Tx) error {
		taken, err := fleet.TakeRoutine(ctx, tx, calls)
		if err != nil {
			return err
		}
		var readings []usage.Reading
		var hosts []usage.HostReading
		nodeIDs = nil
		for id, sightings := range taken {
			report := calls[id].Report
			if nodeIDs = append(nodeIDs, id); report.Host != nil {
				hosts = append(hosts, usage.HostReading{NodeID: id, From: report.From, To: report.To, Host: *report.Host})
			}
			for _, gpu := range sightings {
				readings = append(readings, readingOf(report, gpu))
			}
		}
		// Each follows on its node's newest report, and so is no repeat.
		if err := usage.StoreHost(ctx, tx, hosts, time.Time{}); err != nil {
			return err
		}
		return usage.Store(ctx, tx, readings, time.Time{})
	}); err != nil {
		return nil, err
	}
	return c.holders(ctx, nodeIDs)
}
