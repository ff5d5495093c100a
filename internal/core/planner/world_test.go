package planner_test

import (
	"slices"

	"github.com/berth-gpu/berth/internal/core/planner"
)

// world is a plan seen from outside. The rules are checked on it by brute
// force, with none of the planner's own code.
type world struct {
	now      planner.Time
	pool     planner.Pool
	bookings []planner.Booking
}

// hold is some GPUs for an interval. A window's has no booking.
type hold struct {
	booking    *planner.Booking
	start, end planner.Time
	gpus       []planner.GPUID
}

func (h hold) covers(t planner.Time) bool { return h.start <= t && t < h.end }

func shared(a, b []planner.GPUID) int {
	return len(slices.DeleteFunc(slices.Clone(a), func(id planner.GPUID) bool { return !slices.Contains(b, id) }))
}

func (w world) find(id planner.BookingID) *planner.Booking {
	if i := slices.IndexFunc(w.bookings, func(b planner.Booking) bool { return b.ID == id }); i >= 0 {
		return &w.bookings[i]
	}
	return nil
}

func (w world) team(id planner.TeamID) planner.Team { return w.pool.Teams[id-1] }

func finish(b planner.Booking) planner.Time { return b.Run.Start.Add(b.Duration - b.Used) }

func isCut(b planner.Booking) bool { return b.Run != nil && b.Run.End < finish(b) }

// firm lists the promises, and the runs that are not borrowed.
func (w world) firm() (holds []hold) {
	for i := range w.bookings {
		b := &w.bookings[i]
		if b.Promise != nil {
			holds = append(holds, hold{b, b.Promise.Start, b.Promise.End, b.Promise.GPUs})
		}
		if b.Run != nil && !b.Run.Borrowed {
			holds = append(holds, hold{b, b.Run.Start, b.Run.End, b.Run.GPUs})
		}
	}
	return holds
}

func (w world) windows() (holds []hold) {
	for _, window := range w.pool.Windows {
		holds = append(holds, hold{nil, window.Start, window.End, window.GPUs})
	}
	return holds
}

// real lists what will really be on the GPUs: runs, and promises as far as they will be used.
func (w world) real() (holds []hold) {
	for i := range w.bookings {
		b := &w.bookings[i]
		from, rest := w.now, b.Duration-b.Used
		if b.Run != nil {
			holds = append(holds, hold{b, b.Run.Start, b.Run.End, b.Run.GPUs})
			from, rest = b.Run.End, b.Run.End.Until(finish(*b))
			if rest > 0 {
				rest += min(w.pool.Rules.RestartCost, b.Run.Start.Until(b.Run.End))
			}
		}
		if b.Promise != nil {
			from = max(from, b.Promise.Start)
			holds = append(holds, hold{b, from, min(b.Promise.End, from.Add(rest)), b.Promise.GPUs})
		}
	}
	return holds
}

// instants are from, and those in (from, to) at which anything begins or ends.
func (w world) instants(from, to planner.Time) []planner.Time {
	instants := []planner.Time{from}
	for _, h := range slices.Concat(w.firm(), w.real(), w.windows()) {
		instants = append(instants, h.start, h.end)
	}
	for _, team := range w.pool.Teams {
		for _, boost := range team.Boosts {
			instants = append(instants, boost.Start, boost.End)
		}
	}
	slices.Sort(instants)
	return slices.DeleteFunc(slices.Compact(instants), func(t planner.Time) bool { return t < from || t >= to })
}

func inService(node planner.Node) (ids []planner.GPUID) {
	for _, gpu := range node.GPUs {
		if gpu.Outage == planner.InService {
			ids = append(ids, gpu.ID)
		}
	}
	return ids
}

func allOf(node planner.Node) (ids []planner.GPUID) {
	for _, gpu := range node.GPUs {
		ids = append(ids, gpu.ID)
	}
	return ids
}

// room is how many of a node's GPUs in service are left at t by holds and windows.
func (w world) room(node planner.Node, holds []hold, t planner.Time) int {
	open := inService(node)
	for _, window := range w.windows() {
		if window.covers(t) {
			open = slices.DeleteFunc(open, func(id planner.GPUID) bool { return slices.Contains(window.gpus, id) })
		}
	}
	room := len(open)
	for _, h := range holds {
		if h.covers(t) {
			room -= shared(h.gpus, inService(node))
		}
	}
	return room
}

func (w world) leastRoom(node planner.Node, holds []hold, from, to planner.Time) int {
	least := planner.Unlimited
	for _, t := range w.instants(from, to) {
		least = min(least, w.room(node, holds, t))
	}
	return least
}

// counted reports whether counting alone decides what fits on a node.
func (w world) counted(node planner.Node) bool {
	open := inService(node)
	for _, h := range slices.Concat(w.firm(), w.windows()) {
		tied := h.booking == nil || len(h.booking.Wish.GPUs) > 0 || shared(h.gpus, allOf(node)) > shared(h.gpus, open)
		if on := shared(h.gpus, open); tied && on > 0 && h.end > w.now && (on < len(open) || h.booking == nil && len(w.pool.Windows) > 1) {
			return false
		}
	}
	return true
}

func meets(node planner.Node, wish planner.Wish) bool {
	return node.CUDA >= wish.MinCUDA && (wish.Nodes == nil || slices.Contains(wish.Nodes, node.ID)) &&
		(wish.Labels == nil || node.Labels["rack"] == wish.Labels["rack"])
}

// promised is how many GPUs are promised at t to a team, or with a person, to them in it.
func (w world) promised(team planner.TeamID, person planner.PersonID, t planner.Time) (gpus int) {
	for _, h := range w.firm() {
		if h.covers(t) && h.booking.Team == team && (person == 0 || h.booking.Person == person) {
			gpus += len(h.gpus)
		}
	}
	return gpus
}

func (w world) quota(id planner.TeamID, t planner.Time) int {
	quota := w.team(id).Quota
	for _, boost := range w.team(id).Boosts {
		if boost.Start <= t && t < boost.End {
			quota += boost.GPUs
		}
	}
	return quota
}

func (w world) borrowed(team planner.TeamID) (gpus int) {
	for _, b := range w.bookings {
		if b.Team == team && b.Run != nil && b.Run.Borrowed {
			gpus += len(b.Run.GPUs)
		}
	}
	return gpus
}

// without is the world if b had no claims.
func (w world) without(b planner.Booking) world {
	w.bookings = slices.DeleteFunc(slices.Clone(w.bookings), func(other planner.Booking) bool { return other.ID == b.ID })
	return w
}

// quotaAllows reports whether b could be promised its GPUs throughout an interval, in a world without it.
func (w world) quotaAllows(b planner.Booking, from, to planner.Time) bool {
	return !slices.ContainsFunc(w.instants(from, to), func(t planner.Time) bool {
		limit := w.team(b.Team).PersonCap
		return w.promised(b.Team, 0, t)+b.GPUs > w.quota(b.Team, t) ||
			limit > 0 && b.Person != 0 && w.promised(b.Team, b.Person, t)+b.GPUs > limit
	})
}
