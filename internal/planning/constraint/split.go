package constraint

import (
	"cmp"
	"slices"

	"github.com/berth-gpu/berth/db/constraintdb"
	"github.com/berth-gpu/berth/internal/core/planner"
)

type wait = constraintdb.WaitsRow

// supply counts a pool's GPUs that could have served somebody else at an instant.
type supply struct {
	// covered counts all that have a span.
	covered                                  int
	free, idle, starved, failed, maintenance int
}

func (s *supply) apply(change constraintdb.SupplyChangesRow) {
	s.covered, s.free, s.idle = s.covered+change.Covered, s.free+change.Free, s.idle+change.Idle
	s.starved, s.failed, s.maintenance = s.starved+change.Starved, s.failed+change.Failed, s.maintenance+change.Maintenance
}

// take uses gpus up, first from stock and then from the free ones, if there are that many.
func (s *supply) take(gpus int, stock *int) bool {
	if *stock+s.free < gpus {
		return false
	}
	own := min(gpus, *stock)
	*stock, s.free = *stock-own, s.free-(gpus-own)
	return true
}

// blame names the cause of a wait, and uses up the GPUs that removing that cause would have given it.
// So one spare GPU excuses one waiting GPU, however long the queue, and what is left over lacked GPUs.
func (s *supply) blame(said Cause, gpus int) Cause {
	// Free GPUs that would do by themselves are kept for an earlier promise, and cannot make up the number.
	spare := func(stock *int) bool { return (s.free < gpus || *stock >= gpus) && s.take(gpus, stock) }
	switch {
	case said == Choice || said == Approval || s.covered == 0:
		return said
	case said == Failed && s.take(gpus, &s.failed), said != Failed && said != TooFewGPUs && s.take(gpus, new(0)):
		return said
	case spare(&s.idle):
		return HeldIdle
	case spare(&s.starved):
		return Starved
	case spare(&s.maintenance):
		return Maintenance
	}
	return TooFewGPUs
}

// causeOf reads what the schedule has noted.
func causeOf(reason string) Cause {
	switch reason {
	case string(planner.Capacity):
		return TooFewGPUs
	case string(planner.Shape):
		return Shape
	case string(planner.Quota), string(planner.PersonCap), string(planner.BorrowLimit):
		return Quota
	case string(planner.OldCUDA):
		return CUDA
	case string(planner.BrokenGPUs):
		return Failed
	case string(planner.Choice):
		return Choice
	case string(Approval):
		return Approval
	}
	return Rules
}

// queued is a wait that has had one cause since some second. That is counted only when it changes.
type queued struct {
	*wait
	said, cause  Cause
	since, until int64
}

// split gives every second of a pool's waits one cause. The waits and the changes are in order of time.
func split(waits []wait, changes []constraintdb.SupplyChangesRow, add func(w *wait, cause Cause, gpuSeconds int64)) {
	instants := make([]int64, 0, 2*len(waits)+len(changes))
	for _, w := range waits {
		instants = append(instants, w.FromAt.Unix(), w.ToAt.Unix())
	}
	for _, change := range changes {
		instants = append(instants, change.At.Unix())
	}
	slices.Sort(instants)

	var present supply
	var queue []*queued
	for _, at := range slices.Compact(instants) {
		for ; len(changes) > 0 && changes[0].At.Unix() <= at; changes = changes[1:] {
			present.apply(changes[0])
		}
		for ; len(waits) > 0 && waits[0].FromAt.Unix() <= at; waits = waits[1:] {
			w := &waits[0]
			place, _ := slices.BinarySearchFunc(queue, w.BookingID, func(q *queued, id int64) int { return cmp.Compare(q.BookingID, id) })
			queue = slices.Insert(queue, place, &queued{wait: w, said: causeOf(w.Reason), since: at, until: w.ToAt.Unix()})
		}
		left, staying := present, queue[:0]
		for _, q := range queue {
			var cause Cause
			if q.until > at {
				cause, staying = left.blame(q.said, q.GPUs), append(staying, q)
			}
			if cause != q.cause {
				if at > q.since {
					add(q.wait, q.cause, (at-q.since)*int64(q.GPUs))
				}
				q.cause, q.since = cause, at
			}
		}
		queue = staying
	}
}
