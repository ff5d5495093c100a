package plannertest

import (
	"slices"

	"github.com/berth-gpu/berth/internal/core/planner"
)

// Model plays steps on the pure planner, the way that the portal would.
type Model struct {
	Pool planner.Pool
	Plan *planner.Plan
	// Forgetful has it rebuild the plan from its bookings before everything that it does.
	Forgetful bool
	// Watch, if set, is called after each change to the plan.
	Watch func(Move)

	lastID planner.BookingID
}

// Move is one call of the planner, with the step's choices made.
type Move struct {
	Kind    Kind
	Booking planner.BookingID
	Request planner.Request
	Edit    planner.Edit
	Refusal *planner.Reason
}

// NewModel starts at Begin.
func NewModel(pool planner.Pool) *Model {
	pool.Nodes = slices.Clone(pool.Nodes)
	return &Model{Pool: pool, Plan: planner.New(pool, nil, Begin)}
}

// Do plays a step, and returns its last move. The move has no kind if the step came to nothing.
func (m *Model) Do(step Step) Move {
	now := m.Plan.Now()
	switch step.Kind {
	case Book:
		r := step.Request
		m.lastID++
		if r.ID = m.lastID; step.Fixed {
			r.Start = now.Add(step.Ahead)
		}
		m.refresh()
		return m.watch(Move{Kind: Book, Booking: r.ID, Request: r, Refusal: m.Plan.Book(r)})
	case Edit, Release, Requeue, MakeUp:
		return m.change(step)
	case Pass, Oversee:
		end := now.Add(step.Length)
		for step.Kind == Oversee && m.Plan.Next() < end {
			m.advance(m.Plan.Next())
		}
		return m.advance(end)
	default:
		m.Pool.Teams = m.Plan.Teams()
		m.changePool(step, now)
		m.Plan = planner.New(m.Pool, m.Plan.Bookings(), now)
		m.Plan.Advance(now)
		return m.watch(Move{Kind: step.Kind})
	}
}

func (m *Model) advance(to planner.Time) Move {
	m.rebuild()
	m.Plan.Advance(to)
	return m.watch(Move{Kind: Pass})
}

func (m *Model) rebuild() {
	if m.Forgetful {
		m.Pool.Teams = m.Plan.Teams()
		m.Plan = planner.New(m.Pool, m.Plan.Bookings(), m.Plan.Now())
	}
}

func (m *Model) refresh() { m.advance(m.Plan.Now()) }

func (m *Model) watch(move Move) Move {
	if m.Watch != nil {
		m.Watch(move)
	}
	return move
}

func (m *Model) change(step Step) Move {
	live := m.Plan.Bookings()
	if len(live) == 0 {
		return Move{}
	}
	b := live[step.Pick%len(live)]
	move := Move{Kind: step.Kind, Booking: b.ID}
	if step.Kind == Edit {
		move.Edit = editOf(b, step, m.Plan.Now())
	}
	if step.Kind == Requeue && b.Run == nil || step.Kind == Edit && move.Edit.GPUs == 0 {
		return Move{}
	}
	m.refresh()
	switch step.Kind {
	case Release:
		m.Plan.Release(b.ID)
	case MakeUp:
		m.Plan.MakeUp(b.ID, step.Length)
		// It is not the owner's doing, and so excuses nothing.
		move.Booking = 0
	case Requeue:
		m.Plan.Requeue(b.ID)
	default:
		move.Refusal = m.Plan.Edit(b.ID, move.Edit)
	}
	return m.watch(move)
}

// editOf makes an edit that the portal would let through to the planner, or else the zero Edit.
func editOf(b planner.Booking, step Step, now planner.Time) planner.Edit {
	e := planner.Edit{Start: b.Start, Duration: b.Duration, GPUs: b.GPUs}
	had := b.Used
	if b.Run != nil {
		had += b.Run.Start.Until(now)
	}
	switch {
	case step.Overtime && b.Run != nil:
		e.Duration, e.Overtime = b.Duration+step.Length, true
	case step.Fixed && b.Run == nil && !b.Resumes && !b.Class.NoPromise:
		e.Start = now.Add(step.Ahead)
	case step.Count > 0 && len(b.Wish.GPUs) == 0 && !b.Wish.WholeNodes:
		e.GPUs, e.Keep = step.Count, step.GPUs
	default:
		e.Duration = had + step.Length
	}
	if e.Start == b.Start && e.Duration == b.Duration && e.GPUs == b.GPUs {
		return planner.Edit{}
	}
	return e
}

func (m *Model) changePool(step Step, now planner.Time) {
	pool := &m.Pool
	switch step.Kind {
	case Break:
		m.changeGPUs(step.GPUs, func(gpu *planner.GPU) {
			if gpu.Outage != planner.Retired {
				gpu.Outage = step.Outage
			}
		})
	case Occupy:
		m.changeGPUs(step.GPUs, func(gpu *planner.GPU) {
			if gpu.Users = nil; step.Count >= 0 {
				gpu.Users = []planner.PersonID{planner.PersonID(step.Count)}
			}
		})
	case Maintain:
		start := now.Add(step.Ahead)
		pool.Windows = append(slices.Clip(pool.Windows), planner.Window{GPUs: step.GPUs, Start: start, End: start.Add(step.Length)})
	case Reopen:
		pool.Windows = pool.Windows[:max(0, len(pool.Windows)-1)]
	default:
		pool.Teams[step.Team-1].Quota = step.Count
	}
}

// changeGPUs works on copies, since earlier plans and worlds share the pool's lists.
func (m *Model) changeGPUs(ids []planner.GPUID, change func(*planner.GPU)) {
	m.Pool.Nodes = slices.Clone(m.Pool.Nodes)
	for n := range m.Pool.Nodes {
		gpus := slices.Clone(m.Pool.Nodes[n].GPUs)
		for i := range gpus {
			if slices.Contains(ids, gpus[i].ID) {
				change(&gpus[i])
			}
		}
		m.Pool.Nodes[n].GPUs = gpus
	}
}
