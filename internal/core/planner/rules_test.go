package planner_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/planner/plannertest"
)

// transition is one call of the planner, with the world before and after it.
type transition struct {
	before, after world
	move          plannertest.Move
	changes       planner.Changes
	// past has every finished run, those of this call too.
	past []planner.FinishedRun
}

// rules are what must hold after every call.
var rules = map[string]func(transition) error{
	"no GPU is in two runs":                             runsApart,
	"no GPU is in two promises, or in one and a window": promisesApart,
	"claims are what was asked for":                     claimsAsAsked,
	"nothing new exceeds a quota or a limit":            withinLimits,
	"a promise gets later only for a cause":             promisesHold,
	"no running booking moves or is cut without notice": runsStay,
	"no GPU stays free while someone could borrow it":   nothingIdle,
	"whoever could start or turn firm now has":          nobodyWaitsInVain,
	"no interruption is needless":                       noNeedlessCut,
	"a refusal changes nothing":                         refusalsChangeNothing,
}

func (t transition) saw(id planner.BookingID, kinds ...planner.EventKind) bool {
	return slices.ContainsFunc(t.changes.Events, func(e planner.Event) bool { return e.Booking == id && slices.Contains(kinds, e.Kind) })
}

func (t transition) byOwner(id planner.BookingID) bool {
	return t.move.Booking == id && t.move.Refusal == nil
}

func firstClash(a, b []hold, same bool, from planner.Time) error {
	for i, x := range a {
		for j, y := range b {
			if (!same || i < j) && max(x.start, y.start, from) < min(x.end, y.end) && shared(x.gpus, y.gpus) > 0 {
				return fmt.Errorf("%v [%d, %d) clashes with %v [%d, %d)", x.gpus, x.start, x.end, y.gpus, y.start, y.end)
			}
		}
	}
	return nil
}

func runsApart(t transition) error {
	var past, fresh []hold
	for i, run := range t.past {
		if h := (hold{nil, run.Start, run.End, run.GPUs}); i < len(t.past)-len(t.changes.Runs) {
			past = append(past, h)
		} else {
			fresh = append(fresh, h)
		}
	}
	for _, b := range t.after.bookings {
		if b.Run != nil {
			fresh = append(fresh, hold{nil, b.Run.Start, b.Run.End, b.Run.GPUs})
			if b.Run.End <= t.after.now || b.Run.Start > t.after.now {
				return fmt.Errorf("the run of %d is not now", b.ID)
			}
		}
	}
	return cmp.Or(firstClash(fresh, fresh, true, 0), firstClash(past, fresh, false, 0))
}

func promisesApart(t transition) error {
	firm := t.after.firm()
	return cmp.Or(firstClash(firm, firm, true, 0), firstClash(firm, t.after.windows(), false, t.after.now))
}

func claimsAsAsked(t transition) error {
	for _, b := range t.after.bookings {
		was := t.before.find(b.ID)
		if b.Promise != nil {
			if b.Run == nil && b.Promise.Start <= t.after.now || b.Promise.Start < b.Start || b.Class.NoPromise {
				return fmt.Errorf("%d should not have the promise %+v", b.ID, *b.Promise)
			}
			if err := t.after.asAsked(b, b.Promise.GPUs, false); err != nil {
				return err
			}
		}
		if b.Run != nil {
			started := was == nil || was.Run == nil
			if b.Run.Borrowed && !b.Interruptible {
				return fmt.Errorf("%d borrows without its owner's choice", b.ID)
			}
			if err := t.after.asAsked(b, b.Run.GPUs, started); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w world) asAsked(b planner.Booking, gpus []planner.GPUID, mustBeOpen bool) error {
	if len(gpus) != b.GPUs || b.Wish.GPUs != nil && shared(gpus, b.Wish.GPUs) != b.GPUs {
		return fmt.Errorf("%d has the GPUs %v", b.ID, gpus)
	}
	for _, node := range w.pool.Nodes {
		on := shared(gpus, allOf(node))
		if on > 0 && !meets(node, b.Wish) || mustBeOpen && on > shared(gpus, inService(node)) {
			return fmt.Errorf("%d must not be on node %d", b.ID, node.ID)
		}
	}
	return nil
}

func withinLimits(t transition) error {
	for _, team := range t.after.pool.Teams {
		if t.after.borrowed(team.ID) > max(team.BorrowLimit, t.before.borrowed(team.ID)) {
			return fmt.Errorf("team %d borrows %d", team.ID, t.after.borrowed(team.ID))
		}
		for _, at := range slices.Concat(t.before.instants(t.after.now, planner.Forever), t.after.instants(t.after.now, planner.Forever)) {
			if is := t.after.promised(team.ID, 0, at); is > max(t.after.quota(team.ID, at), t.before.promised(team.ID, 0, at)) {
				return fmt.Errorf("team %d is promised %d at %d", team.ID, is, at)
			}
			for person := 10*planner.PersonID(team.ID) + 1; person%10 <= 2 && team.PersonCap > 0; person++ {
				if is := t.after.promised(team.ID, person, at); is > max(team.PersonCap, t.before.promised(team.ID, person, at)) {
					return fmt.Errorf("person %d is promised %d at %d", person, is, at)
				}
			}
		}
	}
	return nil
}

func promisesHold(t transition) error {
	for _, e := range t.changes.Events {
		if e.Kind == planner.Broken && !t.excuses(e) {
			return fmt.Errorf("the promise of %d was broken by %s without cause", e.Booking, e.Cause)
		}
	}
	for _, was := range t.before.bookings {
		if was.Promise == nil || t.byOwner(was.ID) || t.saw(was.ID, planner.Broken) {
			continue
		}
		is, due := t.after.find(was.ID), was.Promise.Start
		served := t.saw(was.ID, planner.Started, planner.TurnedFirm, planner.Ended) && (is == nil || due > t.after.now || t.heldAt(was.ID, due))
		switch {
		case is != nil && is.Promise != nil && is.Promise.Start <= max(due, t.after.now) && (due > t.after.now || is.Run != nil), served:
		case is != nil && is.Run != nil && (!is.Run.Borrowed || was.Promise.End <= t.after.now):
		case is != nil && was.Run != nil && t.heldAt(was.ID, due) && was.Promise.End <= t.after.now:
		default:
			return fmt.Errorf("%d was promised %+v, and is now %s", was.ID, *was.Promise, describe(is))
		}
	}
	return nil
}

// heldAt reports whether a booking had GPUs at an instant.
func (t transition) heldAt(id planner.BookingID, at planner.Time) bool {
	if b := t.after.find(id); b != nil && b.Run != nil && b.Run.Start <= at {
		return true
	}
	return slices.ContainsFunc(t.past, func(run planner.FinishedRun) bool { return run.Booking == id && run.Start <= at && at <= run.End })
}

func (t transition) excuses(e planner.Event) bool {
	outage := func(kinds ...planner.Outage) bool {
		return slices.ContainsFunc(t.after.pool.Nodes, func(node planner.Node) bool {
			return slices.ContainsFunc(node.GPUs, func(gpu planner.GPU) bool { return slices.Contains(kinds, gpu.Outage) })
		})
	}
	victim := t.before.find(e.Booking)
	switch e.Cause {
	case planner.Overtaken:
		by := t.after.find(t.move.Booking)
		return by != nil && by.Class.Overtakes && victim.Class.Rank < by.Class.Rank && victim.Run == nil && (victim.Start == 0 || victim.Resumes)
	case planner.Maintenance:
		return t.move.Kind == plannertest.Maintain || outage(planner.Cordoned)
	default:
		return outage(planner.Failed, planner.Silent, planner.Retired)
	}
}

func runsStay(t transition) error {
	for _, was := range t.before.bookings {
		if was.Run == nil || t.byOwner(was.ID) && t.move.Kind != plannertest.Edit {
			continue
		}
		is := t.after.find(was.ID)
		// A borrower is sure of the notice, and a firm run of its whole promise.
		safe := was.Run.End
		if was.Run.Borrowed {
			safe = min(safe, t.before.now.Add(t.before.pool.Rules.Notice))
		}
		if t.byOwner(was.ID) {
			safe = min(safe, finish(*is))
		}
		stop := planner.Forever
		for _, e := range slices.Backward(t.changes.Events) {
			if e.Booking == was.ID && (e.Kind == planner.Interrupted || e.Kind == planner.Ended) {
				stop = e.At
			}
		}
		if stop == planner.Forever {
			if stop = is.Run.End; shared(was.Run.GPUs, is.Run.GPUs) != min(len(was.Run.GPUs), len(is.Run.GPUs)) {
				return fmt.Errorf("%d moved from %v to %v", was.ID, was.Run.GPUs, is.Run.GPUs)
			}
		}
		if stop < safe && !t.saw(was.ID, planner.Broken) && (!was.Overtime || !was.Run.Borrowed || t.move.Kind != plannertest.Break) {
			return fmt.Errorf("%d was sure of %d, and stops at %d", was.ID, safe, stop)
		}
	}
	return nil
}

// simple reports whether b fits on one node, and may start at this instant without its promise.
func (w world) simple(b planner.Booking) bool {
	hour := w.now.UTC().Hour()
	return b.Wish.GPUs == nil && !b.Wish.WholeNodes && b.Start <= w.now &&
		(b.Early == planner.EarlyAlways || b.Early == planner.EarlyByDay && hour >= 8 && hour < 20)
}

func nothingIdle(t transition) error {
	w := t.after
	for _, b := range w.bookings {
		if b.Run != nil || !b.Interruptible || !w.simple(b) || b.Start != 0 && !b.Resumes || w.borrowed(b.Team)+b.GPUs > w.team(b.Team).BorrowLimit {
			continue
		}
		safe := w.now.Add(min(b.Duration-b.Used, w.pool.Rules.Notice+1))
		for _, node := range w.pool.Nodes {
			untouched := slices.DeleteFunc(inService(node), func(id planner.GPUID) bool {
				return slices.ContainsFunc(slices.Concat(w.real(), w.windows()), func(h hold) bool {
					return h.start < safe && h.end > w.now && slices.Contains(h.gpus, id)
				})
			})
			if meets(node, b.Wish) && w.leastRoom(node, w.real(), w.now, safe) >= b.GPUs && (w.counted(node) || len(untouched) >= b.GPUs) {
				return fmt.Errorf("%d could borrow on node %d", b.ID, node.ID)
			}
		}
	}
	return nil
}

func nobodyWaitsInVain(t transition) error {
	for _, b := range t.after.bookings {
		w := t.after.without(b)
		fits := func(node planner.Node, gpus int, end planner.Time) bool {
			return w.counted(node) && w.leastRoom(node, w.firm(), w.now, end) >= gpus &&
				w.leastRoom(node, w.real(), w.now, min(end, w.now.Add(w.pool.Rules.Notice))) >= gpus
		}
		switch {
		case b.Class.NoPromise:
		case b.Run == nil && w.simple(b):
			end := w.now.Add(b.Duration - b.Used)
			if w.quotaAllows(b, w.now, end) && slices.ContainsFunc(w.pool.Nodes, func(n planner.Node) bool { return meets(n, b.Wish) && fits(n, b.GPUs, end) }) {
				return fmt.Errorf("%d could start now", b.ID)
			}
		case b.Run != nil && b.Run.Borrowed:
			if w.quotaAllows(b, w.now, finish(b)) && !slices.ContainsFunc(w.pool.Nodes, func(n planner.Node) bool {
				on := shared(b.Run.GPUs, allOf(n))
				return on > 0 && (on > shared(b.Run.GPUs, inService(n)) || !fits(n, on, finish(b)))
			}) {
				return fmt.Errorf("%d could turn firm", b.ID)
			}
		}
	}
	return nil
}

func noNeedlessCut(t transition) error {
	for _, b := range t.after.bookings {
		if !isCut(b) || !b.Run.Borrowed {
			continue
		}
		w, at := t.after.without(b), b.Run.End
		wanted := slices.ContainsFunc(slices.Concat(w.real(), w.windows()), func(h hold) bool { return h.covers(at) && shared(h.gpus, b.Run.GPUs) > 0 })
		if !slices.ContainsFunc(w.pool.Nodes, func(node planner.Node) bool {
			on := shared(b.Run.GPUs, allOf(node))
			return on > 0 && (w.room(node, w.real(), at) < on || wanted && (!t.after.counted(node) || on > shared(b.Run.GPUs, inService(node))))
		}) {
			return fmt.Errorf("%d could run on at %d", b.ID, at)
		}
	}
	return nil
}

func refusalsChangeNothing(t transition) error {
	if t.move.Refusal != nil && (len(t.changes.Events) > 0 || !reflect.DeepEqual(t.before.bookings, t.after.bookings)) {
		return fmt.Errorf("refused for %+v", *t.move.Refusal)
	}
	return nil
}

func describe(b *planner.Booking) string {
	if b == nil {
		return "gone"
	}
	return fmt.Sprintf("%d: team %d, %d GPUs, %d of %d s used, run %+v, promise %+v", b.ID, b.Team, b.GPUs, b.Used, b.Duration, b.Run, b.Promise)
}
