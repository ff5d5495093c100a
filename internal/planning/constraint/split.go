package constraint

import (
	"cmp"
	"slices"
	"time"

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
	switch change.Kind {
	case "covered":
		s.covered += change.GPUs
	case "free":
		s.free += change.GPUs
	case "idle":
		s.idle += change.GPUs
	case "starved":
		s.starved += change.GPUs
	case "failed":
		s.failed += change.GPUs
	case "maintenance":
		s.maintenance += change.GPUs
	}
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
func (s *supply) blame(reason string, gpus int) Cause {
	said := causeOf(reason)
	switch {
	case said == Choice || said == Approval || s.covered == 0:
		return said
	case said == Failed && s.take(gpus, &s.failed), said != Failed && said != TooFewGPUs && s.take(gpus, new(0)):
		return said
	}
	for _, spare := range []struct {
		cause Cause
		stock *int
	}{{HeldIdle, &s.idle}, {Starved, &s.starved}, {Maintenance, &s.maintenance}} {
		// Free GPUs that would do by themselves are kept for an earlier promise, and cannot make up the number.
		if (s.free < gpus || *spare.stock >= gpus) && s.take(gpus, spare.stock) {
			return spare.cause
		}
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

// split gives every second of a pool's waits one cause. The waits and the changes are in order of time.
func split(waits []wait, changes []constraintdb.SupplyChangesRow, add func(w *wait, cause Cause, gpuSeconds int64)) {
	var instants []time.Time
	for _, w := range waits {
		instants = append(instants, w.FromAt, w.ToAt)
	}
	for _, change := range changes {
		instants = append(instants, change.At)
	}
	slices.SortFunc(instants, time.Time.Compare)
	instants = slices.CompactFunc(instants, time.Time.Equal)

	var present supply
	var queue []*wait
	for i := 0; i+1 < len(instants); i++ {
		at := instants[i]
		for ; len(changes) > 0 && !changes[0].At.After(at); changes = changes[1:] {
			present.apply(changes[0])
		}
		for ; len(waits) > 0 && !waits[0].FromAt.After(at); waits = waits[1:] {
			place, _ := slices.BinarySearchFunc(queue, waits[0].BookingID, func(w *wait, id int64) int { return cmp.Compare(w.BookingID, id) })
			queue = slices.Insert(queue, place, &waits[0])
		}
		queue = slices.DeleteFunc(queue, func(w *wait) bool { return !w.ToAt.After(at) })
		left, seconds := present, int64(instants[i+1].Sub(at)/time.Second)
		for _, w := range queue {
			add(w, left.blame(w.Reason, w.GPUs), seconds*int64(w.GPUs))
		}
	}
}
