package planner

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// gpuSet is a set of one node's GPUs, by their place in its list.
type gpuSet uint64

// maxNodeGPUs is what a gpuSet can hold. A node with more, which takes MIG
// slices on ten cards or more, is planned as several.
const maxNodeGPUs = 64

func (s gpuSet) count() int            { return bits.OnesCount64(uint64(s)) }
func (s gpuSet) has(other gpuSet) bool { return s&other == other }

// lowest is the first n members of s, or all if there are fewer.
func (s gpuSet) lowest(n int) gpuSet {
	rest := s
	for ; n > 0 && rest != 0; n-- {
		rest &= rest - 1
	}
	return s &^ rest
}

func (s gpuSet) members() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; s != 0 && yield(bits.TrailingZeros64(uint64(s))); s &= s - 1 {
		}
	}
}

// node is a Node with the claims on it.
type node struct {
	// promised and busy count only GPUs in service, of which there are capacity.
	promised, busy calendar
	capacity       int
	// seats has all claims but loans, by start.
	seats, loans []*seat

	Node
	index int
	// installed counts all GPUs that are not retired.
	installed int
	// used has the GPUs with a process on them.
	open, held, used gpuSet
	islands          []gpuSet
	// pins counts the seats that counting alone cannot place.
	pins int
	// stale says that the loans' cuts must be worked out again.
	stale bool
}

func newNode(from Node, index int) *node {
	n := &node{Node: from, index: index}
	islands := map[int]int{}
	for i, gpu := range n.GPUs {
		if gpu.Outage != Retired {
			n.installed++
		}
		if gpu.Outage == InService {
			n.open |= 1 << i
		}
		if gpu.Island != 0 {
			if _, known := islands[gpu.Island]; !known {
				islands[gpu.Island] = len(n.islands)
				n.islands = append(n.islands, 0)
			}
			n.islands[islands[gpu.Island]] |= 1 << i
		}
	}
	n.capacity = n.open.count()
	n.setGPUs(n.GPUs)
	return n
}

// setGPUs takes GPUs that differ from the node's own at most in their users.
func (n *node) setGPUs(gpus []GPU) {
	n.GPUs, n.used = gpus, 0
	for i, gpu := range gpus {
		if len(gpu.Users) > 0 {
			n.used |= 1 << i
		}
	}
}

// idle is the GPUs in service that nobody holds.
func (n *node) idle() gpuSet { return n.open &^ n.held }

// outage is the gravest one among gpus.
func (n *node) outage(gpus gpuSet) Outage {
	worst := InService
	for i := range (gpus &^ n.open).members() {
		worst = max(worst, n.GPUs[i].Outage)
	}
	return worst
}

// neighbours picks count of the GPUs in from: within the tightest NVLink island
// that has enough, or else from as few islands as it can.
func (n *node) neighbours(from gpuSet, count int) gpuSet {
	var picked gpuSet
	for count > 0 {
		var tightest, largest gpuSet
		for _, island := range n.islands {
			island &= from
			if island.count() >= count && (tightest == 0 || island.count() < tightest.count()) {
				tightest = island
			}
			if island.count() > largest.count() {
				largest = island
			}
		}
		taken := cmp.Or(tightest, largest, from).lowest(count)
		if taken == 0 {
			break
		}
		picked, from, count = picked|taken, from&^taken, count-taken.count()
	}
	return picked
}

// earliest is the first start from from on at which count more GPUs can be
// promised for length, by counting. Before recall, loans are in the way too.
// It gives up at deadline, as calendar.firstFit does.
func (n *node) earliest(from Time, length Seconds, count int, recall, deadline Time) Time {
	limit := n.capacity - count
	for {
		start := n.promised.firstFit(from, length, limit, deadline)
		if start >= deadline || start >= recall || len(n.loans) == 0 {
			return start
		}
		safe := min(start.Add(length), recall)
		clash := n.busy.firstOver(start, safe, limit)
		if clash == safe {
			return start
		}
		from = min(n.busy.nextChange(clash), recall)
	}
}

func (n *node) addSeat(s *seat) {
	list := n.listFor(s)
	i, _ := slices.BinarySearchFunc(*list, s, compareSeats)
	*list = slices.Insert(*list, i, s)
	if s.claim.isRun() {
		n.held |= s.gpus
	} else if s.pinned() {
		n.pins++
	}
}

func (n *node) removeSeat(s *seat) {
	list := n.listFor(s)
	i, _ := slices.BinarySearchFunc(*list, s, compareSeats)
	*list = slices.Delete(*list, i, i+1)
	if s.claim.isRun() {
		n.held &^= s.gpus
	} else if s.pinned() {
		n.pins--
	}
}

func (n *node) listFor(s *seat) *[]*seat {
	if s.claim.kind == loan {
		return &n.loans
	}
	return &n.seats
}

func compareSeats(a, b *seat) int {
	if a.claim.start != b.claim.start {
		return cmp.Compare(a.claim.start, b.claim.start)
	}
	return cmp.Or(cmp.Compare(a.claim.id, b.claim.id), cmp.Compare(a.claim.kind, b.claim.kind))
}
