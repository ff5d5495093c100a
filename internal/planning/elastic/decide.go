package elastic

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/planner"
)

// Standing is what a review found, and what the next one must remember.
type Standing struct {
	// At is zero before the first review.
	At     time.Time `json:"at"`
	Wanted int       `json:"wanted"`
	Demand Demand    `json:"demand"`
	// Lull is nil unless fewer nodes than are wanted would do.
	Lull *Lull `json:"lull,omitempty"`
}

// Lull is a time in which fewer nodes would have done throughout.
type Lull struct {
	Since time.Time `json:"since"`
	// Peak is the most that were called for in it, and so what the number will fall to.
	Peak int `json:"peak"`
}

// Patience is how long a lull must last. It is never less than the lead time, or a node could be called off before it has come.
func (p Policy) Patience() time.Duration { return max(p.CoolDown, p.LeadTime) }

// decide rises at once, and falls only after a lull.
func (p Policy) decide(was Standing, d Demand, serving int, now time.Time) Standing {
	if was.At.IsZero() {
		was.Wanted = serving
	}
	next := Standing{At: now, Wanted: p.bound(was.Wanted), Demand: d}
	called := p.bound(d.Needed() + p.Reserve)
	lull := *cmp.Or(was.Lull, &Lull{Since: now})
	switch lull.Peak = p.bound(max(lull.Peak, called)); {
	case called >= next.Wanted:
		next.Wanted = called
	case now.Sub(lull.Since) < p.Patience():
		next.Lull = &lull
	default:
		if next.Wanted = lull.Peak; called < next.Wanted {
			next.Lull = &Lull{Since: now, Peak: called}
		}
	}
	return next
}

// settled is the state that a node has come to by itself. One last heard before goneBefore has been stopped.
func (n Node) settled(goneBefore time.Time) State {
	switch {
	case !n.State.cordoned():
	case n.Held == 0 && !n.Promised && n.HeardAt.Before(goneBefore):
		return Retired
	case n.State == Recalled && n.HeardAt.After(n.Since), n.Kept && n.State == Draining:
		return InService
	case n.Kept && n.State == Removable:
		return Recalled
	case n.State == Draining && n.empty():
		return Removable
	case n.State == Removable && !n.empty():
		return Draining
	}
	return n.State
}

// toRecall picks the drains to undo: enough to have the nodes wanted, and any that a waiting booking asks for by name.
func (p Pool) toRecall(plan *planner.Plan) (nodes []Node) {
	asked, short := askedFor(plan), p.Wanted-p.Serving()
	for _, n := range slices.Backward(p.Nodes) {
		if (n.State == Draining || n.State == Removable) && !n.broken && (len(nodes) < short || asked[planner.NodeID(n.ID)]) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// toDrain picks nodes beyond those wanted, the emptiest and then the newest first.
// It takes one only if the planner, with that node cordoned, keeps every promise elsewhere.
func (p Pool) toDrain(plan *planner.Plan) (nodes []Node) {
	surplus := len(p.Named(InService)) - p.Wanted
	if surplus <= 0 {
		return nil
	}
	asked := askedFor(plan)
	_, claimed := claims(plan, plan.Now().Add(planner.Seconds(p.Policy.LeadTime/time.Second)))
	candidates := slices.Clone(p.Nodes)
	slices.SortStableFunc(candidates, func(a, b Node) int { return cmp.Compare(a.burden(), b.burden()) })
	for _, n := range candidates {
		id := planner.NodeID(n.ID)
		overMax := p.Serving()-len(nodes) > p.Policy.Max
		if len(nodes) == surplus || n.State != InService || n.Kept || asked[id] || claimed[id] && !overMax {
			continue
		}
		if without, harmless := cordon(plan, id); harmless {
			plan, nodes = without, append(nodes, n)
		}
	}
	return nodes
}

func (n Node) burden() int {
	if n.empty() {
		return 0
	}
	return 1 + n.Held
}

// cordon tries a cordon out. It is harmless if it leaves no promise on the node, and makes none later.
func cordon(plan *planner.Plan, id planner.NodeID) (_ *planner.Plan, harmless bool) {
	nodes := plan.Nodes()
	for _, n := range nodes {
		for i := range n.GPUs {
			if n.ID == id {
				n.GPUs[i].Outage = max(n.GPUs[i].Outage, planner.Cordoned)
			}
		}
	}
	without, home := plan.Suppose(nodes, plan.Bookings()), homes(plan)
	harmed := slices.ContainsFunc(without.TakeChanges().Events, func(e planner.Event) bool {
		return e.Kind == planner.Broken || e.Kind == planner.Noticed || e.Kind == planner.Interrupted
	})
	stranded := slices.ContainsFunc(without.Bookings(), func(b planner.Booking) bool {
		return b.Promise != nil && slices.ContainsFunc(b.Promise.GPUs, func(gpu planner.GPUID) bool { return home[gpu] == id })
	})
	return without, !harmed && !stranded
}

// askedFor finds the nodes that bookings with neither a run nor a promise have named.
func askedFor(plan *planner.Plan) nodeSet {
	asked, home := nodeSet{}, homes(plan)
	for _, b := range plan.Bookings() {
		if b.Run != nil || b.Promise != nil {
			continue
		}
		for _, id := range b.Wish.Nodes {
			asked[id] = true
		}
		for _, gpu := range b.Wish.GPUs {
			asked[home[gpu]] = true
		}
	}
	return asked
}
