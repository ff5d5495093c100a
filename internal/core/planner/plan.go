package planner

import (
	"cmp"
	"maps"
	"slices"
)

// Plan is one pool's bookings at one instant. It is not safe for concurrent use.
type Plan struct {
	now   Time
	pool  Pool
	rules Rules
	nodes []*node
	gpus  map[GPUID]gpuPlace
	teams []*team
	// troubled has the nodes with a window or an outage.
	troubled []*node
	// inUse says that some GPU is known to have a process on it.
	inUse bool
	// shapes has the shapes of bookings without wishes, by number of GPUs.
	shapes map[int]*shape

	bookings        map[BookingID]*booking
	waitingPromises map[PersonID]int
	agenda          agenda
	stale           []*node
	// missed has the promises that fell due on GPUs that could not be had.
	missed []*claim

	tries int
	undo  []func()
	// sketch says that the plan is only an estimate, which needs no real GPUs.
	sketch bool
	starts []Time
	// freed counts the claims that have been taken off a node, and lastFreed is a ring of those nodes.
	freed     int
	lastFreed [256]*node

	touched []*booking
	changes Changes
}

type gpuPlace struct {
	node *node
	gpu  gpuSet
}

// New builds the plan that stood at the instant now. The pool must list every
// GPU that the bookings have, as Retired if it is gone. Call Advance next.
func New(pool Pool, bookings []Booking, now Time) *Plan {
	p := &Plan{
		now: now, pool: pool, rules: pool.Rules,
		gpus:            map[GPUID]gpuPlace{},
		shapes:          map[int]*shape{},
		bookings:        make(map[BookingID]*booking, len(bookings)),
		touched:         make([]*booking, 0, len(bookings)),
		waitingPromises: map[PersonID]int{},
	}
	p.addNodes(pool.Nodes)
	p.addWindows(pool.Windows)
	for _, n := range p.nodes {
		p.inUse = p.inUse || n.used != 0
		if len(n.seats) > 0 || n.capacity < len(n.GPUs) {
			p.troubled = append(p.troubled, n)
		}
	}
	p.addTeams(pool.Teams)
	p.restoreAll(bookings)
	return p
}

func (p *Plan) restoreAll(bookings []Booking) {
	p.setTime(p.now)
	for _, stored := range bookings {
		p.restore(stored)
	}
	// None of this is news.
	for _, b := range p.touched {
		b.touched = false
	}
	p.changes, p.touched = Changes{}, p.touched[:0]
	p.forgetStale(0)
}

func (p *Plan) addNodes(nodes []Node) {
	for _, whole := range nodes {
		for gpus := range slices.Chunk(whole.GPUs, maxNodeGPUs) {
			part := whole
			part.GPUs = gpus
			n := newNode(part, len(p.nodes))
			p.nodes = append(p.nodes, n)
			for i, gpu := range gpus {
				p.gpus[gpu.ID] = gpuPlace{n, 1 << i}
			}
		}
	}
	p.starts = make([]Time, len(p.nodes))
}

func (p *Plan) addTeams(teams []Team) {
	for _, given := range teams {
		t := &team{Team: given, byPerson: map[PersonID]*calendar{}}
		for _, boost := range t.Boosts {
			t.promised.add(p.now, boost.Start, boost.End, -boost.GPUs)
		}
		p.teams = append(p.teams, t)
	}
	slices.SortFunc(p.teams, func(a, b *team) int { return cmp.Compare(a.ID, b.ID) })
}

func (p *Plan) restore(stored Booking) {
	b := p.enter(stored.Request)
	b.used, b.resumes, b.replaced = stored.Used, stored.Resumes, stored.Replaced
	if run := stored.Run; run != nil {
		kind := firmRun
		if run.Borrowed {
			kind = loan
		}
		b.noticed = run.Noticed
		p.setRun(b, p.onGPUs(newClaim(b, kind, run.Start, run.End), run.GPUs))
	}
	if promised := stored.Promise; promised != nil {
		p.setPromise(b, p.onGPUs(newClaim(b, promise, promised.Start, promised.End), promised.GPUs))
	}
}

func (p *Plan) onGPUs(c *claim, ids []GPUID) *claim {
	for _, place := range p.byNode(ids) {
		c.on(place.node, place.gpu)
	}
	return c
}

// byNode groups GPUs by node, in the nodes' order. It drops those of other pools.
func (p *Plan) byNode(ids []GPUID) []gpuPlace {
	var places []gpuPlace
	for _, id := range ids {
		place, known := p.gpus[id]
		if !known {
			continue
		}
		i, found := slices.BinarySearchFunc(places, place, func(a, b gpuPlace) int { return a.node.index - b.node.index })
		if found {
			places[i].gpu |= place.gpu
		} else {
			places = slices.Insert(places, i, place)
		}
	}
	return places
}

func (p *Plan) team(id TeamID) *team {
	i, found := slices.BinarySearchFunc(p.teams, id, func(t *team, id TeamID) int { return cmp.Compare(t.ID, id) })
	if !found {
		panic("planner: a request's team is not in the pool's list")
	}
	return p.teams[i]
}

// candidate is a booking for r that is in no line yet.
func (p *Plan) candidate(r Request) *booking {
	return &booking{Request: r, team: p.team(r.Team), safeUntil: Forever, due: appointment{index: notListed}}
}

func (p *Plan) enter(r Request) *booking {
	b := p.candidate(r)
	p.join(b)
	return b
}

func (p *Plan) join(b *booking) {
	p.bookings[b.ID] = b
	i, _ := slices.BinarySearchFunc(b.team.line, b, compareTurns)
	b.team.line = slices.Insert(b.team.line, i, b)
	p.touch(b)
}

// leave takes out a booking that has no run.
func (p *Plan) leave(b *booking, why EventKind) {
	p.remove(b)
	p.emit(b, Event{Kind: why})
}

func (p *Plan) remove(b *booking) {
	p.setPromise(b, nil)
	delete(p.bookings, b.ID)
	i, _ := slices.BinarySearchFunc(b.team.line, b, compareTurns)
	b.team.line = slices.Delete(b.team.line, i, i+1)
	p.touch(b)
}

// touch notes that b has changed, for the agenda and for TakeChanges.
func (p *Plan) touch(b *booking) {
	p.reschedule(b)
	p.retally(b)
	if !b.touched {
		b.touched = true
		p.touched = append(p.touched, b)
	}
}

func (p *Plan) emit(b *booking, e Event) {
	e.At, e.Booking = p.now, b.ID
	p.changes.Events = append(p.changes.Events, e)
}

// recall is the first instant at which borrowed GPUs can be had back.
func (p *Plan) recall() Time { return p.now.Add(p.rules.Notice) }

// Now is the instant that the plan stands at.
func (p *Plan) Now() Time { return p.now }

// TakeChanges returns what has happened since it was last called.
func (p *Plan) TakeChanges() Changes {
	changes := p.changes
	for _, b := range p.touched {
		b.touched = false
		if p.bookings[b.ID] == b {
			changes.Bookings = append(changes.Bookings, b.export())
		}
	}
	slices.SortFunc(changes.Bookings, func(a, b Booking) int { return cmp.Compare(a.ID, b.ID) })
	p.changes, p.touched = Changes{}, p.touched[:0]
	return changes
}

// Booking returns a booking that is in the plan.
func (p *Plan) Booking(id BookingID) (Booking, bool) {
	b, found := p.bookings[id]
	if !found {
		return Booking{}, false
	}
	return b.export(), true
}

// Bookings returns all that are in the plan, by id.
func (p *Plan) Bookings() []Booking {
	all := make([]Booking, 0, len(p.bookings))
	for _, id := range slices.Sorted(maps.Keys(p.bookings)) {
		all = append(all, p.bookings[id].export())
	}
	return all
}

// Teams returns the pool's teams by id, with their borrowing as it must be stored.
func (p *Plan) Teams() []Team {
	teams := make([]Team, len(p.teams))
	for i, t := range p.teams {
		teams[i] = t.Team
	}
	return teams
}
