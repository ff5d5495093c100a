package elastic

import (
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/planner"
)

const (
	// LeastAge is how long a booking must have waited to count, so that one made by mistake starts no node.
	LeastAge = time.Minute
	// mostSupposed bounds the nodes that one measurement tries out.
	mostSupposed = 1000
)

// Demand is the inputs of a decision.
type Demand struct {
	// Running counts the nodes with a run that is not borrowed, and Promised the others with a promise within the lead time.
	Running  int `json:"nodes_running"`
	Promised int `json:"nodes_promised"`
	// ForQueue is how many more would end the waits that count.
	ForQueue int `json:"nodes_for_queue"`
	// ForRefused is the size of pool that a request needs which has just been refused as larger than the pool.
	ForRefused int `json:"nodes_for_refused"`
	// Waiting counts all bookings that wait. Counted are those whose wait more nodes would end.
	Waiting     int `json:"waiting"`
	Counted     int `json:"counted"`
	CountedGPUs int `json:"counted_gpus"`
	// OldestWait is the age of the oldest that counts.
	OldestWait planner.Seconds `json:"oldest_wait_s"`
}

// Needed is the nodes that the demand would keep busy.
func (d Demand) Needed() int { return max(d.Running+d.Promised+d.ForQueue, d.ForRefused) }

// scene is all that demand is measured from.
type scene struct {
	plan  *planner.Plan
	nodes []Node
	// pattern is what a new node is taken to be like. It has no GPUs if the pool has never had a node.
	pattern      planner.Node
	waitingSince map[planner.BookingID]planner.Time
	// refused have only their team and size.
	refused []planner.Request
}

// measure asks the planner what it would start if it had nodes enough. So quotas,
// caps, shapes and owners' choices count exactly as they will once the nodes are
// there. That plan is thrown away: no promise is ever made on a supposed node.
func (s scene) measure(p Policy) Demand {
	now := s.plan.Now()
	horizon := now.Add(planner.Seconds(p.LeadTime / time.Second))
	running, claimed := claims(s.plan, horizon)
	d := Demand{Running: len(running), Promised: len(claimed) - len(running), ForRefused: s.forRefused(p)}
	for _, n := range s.nodes {
		// A run on a node that does not count is no reason for another node.
		if id := planner.NodeID(n.ID); n.State == OutOfService && running[id] {
			d.Running--
		} else if n.State == OutOfService && claimed[id] {
			d.Promised--
		}
	}

	var bookings, hopeful []planner.Booking
	for _, b := range s.plan.Bookings() {
		since, queued := s.waitingSince[b.ID]
		if queued = queued && b.Run == nil; queued {
			d.Waiting++
		}
		if b.Run == nil {
			// Borrowing is for GPUs that are idle anyway.
			b.Interruptible = false
		}
		switch {
		case b.Run != nil:
		case queued && !b.Class.NoPromise && !startsBy(b, horizon) && since.Until(now) >= planner.Seconds(LeastAge/time.Second):
			hopeful = append(hopeful, b)
		case b.Promise == nil:
			continue
		default:
			b.Early = planner.EarlyNever
		}
		bookings = append(bookings, b)
	}
	if len(hopeful) == 0 || len(s.pattern.GPUs) == 0 {
		return d
	}
	grown := s.plan.Suppose(s.grow(hopeful), bookings)
	for _, was := range hopeful {
		if b, _ := grown.Booking(was.ID); startsBy(b, horizon) {
			d.Counted, d.CountedGPUs = d.Counted+1, d.CountedGPUs+b.GPUs
			d.OldestWait = max(d.OldestWait, s.waitingSince[b.ID].Until(now))
		}
	}
	if _, then := claims(grown, horizon); d.Counted > 0 {
		d.ForQueue = max(0, len(then)-len(claimed))
	}
	return d
}

func startsBy(b planner.Booking, t planner.Time) bool {
	return b.Run != nil || b.Promise != nil && b.Promise.Start <= t
}

// grow returns the pool's nodes with their drains undone, and then enough new ones for every hopeful booking.
func (s scene) grow(hopeful []planner.Booking) []planner.Node {
	recallable := map[planner.NodeID]bool{}
	for _, n := range s.nodes {
		recallable[planner.NodeID(n.ID)] = n.State.cordoned() && n.State != Leaving && !n.broken
	}
	nodes := s.plan.Nodes()
	for _, n := range nodes {
		for i, gpu := range n.GPUs {
			if recallable[n.ID] && gpu.Outage == planner.Cordoned {
				n.GPUs[i].Outage = planner.InService
			}
		}
	}
	more, size := 0, len(s.pattern.GPUs)
	for _, b := range hopeful {
		more += nodesFor(b.GPUs, size)
	}
	// No stored id comes near these.
	const firstID = 1 << 60
	for i := range min(more, mostSupposed) {
		n := s.pattern
		n.ID, n.GPUs = planner.NodeID(firstID+i), make([]planner.GPU, size)
		for j := range n.GPUs {
			n.GPUs[j].ID = planner.GPUID(firstID + i*size + j)
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// forRefused is how a small or empty pool hears of a request that cannot even queue in it.
func (s scene) forRefused(p Policy) (nodes int) {
	teams := s.plan.Teams()
	for _, r := range s.refused {
		need := 1
		if size := len(s.pattern.GPUs); size > 0 {
			need = nodesFor(r.GPUs, size)
		}
		withinQuota := slices.ContainsFunc(teams, func(t planner.Team) bool { return t.ID == r.Team && r.GPUs <= t.Quota })
		if withinQuota && need <= p.Max {
			nodes = max(nodes, need)
		}
	}
	return nodes
}

func nodesFor(gpus, size int) int { return (gpus + size - 1) / size }

type nodeSet map[planner.NodeID]bool

// claims finds the nodes with a firm run, and those with either that or a promise that begins by the horizon.
func claims(plan *planner.Plan, horizon planner.Time) (running, claimed nodeSet) {
	running, claimed = nodeSet{}, nodeSet{}
	home := homes(plan)
	for _, b := range plan.Bookings() {
		if b.Run != nil && !b.Run.Borrowed {
			for _, gpu := range b.Run.GPUs {
				running[home[gpu]], claimed[home[gpu]] = true, true
			}
		}
		if b.Promise != nil && b.Promise.Start <= horizon {
			for _, gpu := range b.Promise.GPUs {
				claimed[home[gpu]] = true
			}
		}
	}
	return running, claimed
}

func homes(plan *planner.Plan) map[planner.GPUID]planner.NodeID {
	home := map[planner.GPUID]planner.NodeID{}
	for _, n := range plan.Nodes() {
		for _, gpu := range n.GPUs {
			home[gpu.ID] = n.ID
		}
	}
	return home
}
