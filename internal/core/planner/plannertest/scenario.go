// Package plannertest makes seeded random scenarios, and plays them on the pure
// planner, so that its own tests and those of the portal put it through the same things.
package plannertest

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/berth-gpu/berth/internal/core/planner"
)

// Begin is when every scenario starts: Monday 2 March 2026, 08:00 UTC.
const Begin planner.Time = 1772438400

// Scenario is a pool and what happens to it. Ids count from 1, GPUs through all nodes.
type Scenario struct {
	Pool  planner.Pool
	Steps []Step
}

// Kind is the sort of a Step.
type Kind string

// The kinds of step.
const (
	Book     Kind = "book"
	Edit     Kind = "edit"
	Release  Kind = "release"
	Requeue  Kind = "requeue"
	Pass     Kind = "pass"
	Oversee  Kind = "pass, looking whenever the plan asks"
	Break    Kind = "outage"
	Maintain Kind = "window"
	Reopen   Kind = "drop the newest window"
	SetQuota Kind = "quota"
	Occupy   Kind = "a process comes or goes"
	MakeUp   Kind = "make up lost time"
)

// Step is one thing that happens. Times in it are seconds from the instant at which it does.
type Step struct {
	Kind    Kind
	Request planner.Request
	// Fixed says that Request.Start, or with Edit Ahead, is a fixed start.
	Fixed bool
	// Pick chooses among the live bookings, modulo their number.
	Pick          int
	Ahead, Length planner.Seconds
	Count         int
	Overtime      bool
	GPUs          []planner.GPUID
	Outage        planner.Outage
	Team          planner.TeamID
}

func (s Step) String() string {
	switch s.Kind {
	case Book:
		r := s.Request
		return fmt.Sprintf("book %d GPUs for %d, team %d, person %d, fixed %v +%d, %+v, early %d, interruptible %v, %+v",
			r.GPUs, r.Duration, r.Team, r.Person, s.Fixed, s.Ahead, r.Class, r.Early, r.Interruptible, r.Wish)
	default:
		return fmt.Sprintf("%s: pick %d, fixed %v, ahead %d, length %d, count %d, overtime %v, GPUs %v, outage %d, team %d",
			s.Kind, s.Pick, s.Fixed, s.Ahead, s.Length, s.Count, s.Overtime, s.GPUs, s.Outage, s.Team)
	}
}

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// length is mostly round, so that things coincide, and sometimes odd, so that they just fail to.
func (d dice) length() planner.Seconds {
	length := 60 * oneOf[planner.Seconds](d, 2, 5, 10, 15, 30, 30, 60, 60, 120, 120, 240, 600)
	if d.chance(15) {
		length += planner.Seconds(d.IntN(100))
	}
	return length
}

// Generate makes the scenario of a seed. Pools are small and crowded.
func Generate(seed uint64, steps int) Scenario {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := Scenario{Pool: d.pool()}
	// Pins and faults turn a node's counting off, so many scenarios have none.
	pins, faults := d.chance(40), d.chance(60)
	for len(s.Steps) < steps {
		step := d.step(s.Pool, pins)
		if faults || step.Kind != Break && step.Kind != Maintain {
			s.Steps = append(s.Steps, step)
		}
	}
	return s
}

// WithProcesses adds what the agents see to a scenario: processes on GPUs,
// whether held or not, and time that is made up for them.
func WithProcesses(s Scenario, seed uint64) Scenario {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	var steps []Step
	for _, step := range s.Steps {
		if step.Request.Person != 0 {
			step.Request.Users = []planner.PersonID{step.Request.Person}
		}
		switch steps = append(steps, step); {
		case d.chance(20):
			// Count is whose it is: nobody known, one of the people, or with -1 it goes.
			steps = append(steps, Step{Kind: Occupy, GPUs: d.gpus(s.Pool, true)[:1], Count: oneOf(d, -1, -1, 0, 11, 21)})
		case d.chance(4):
			steps = append(steps, Step{Kind: MakeUp, Pick: d.IntN(1000), Length: d.length() / 4})
		}
	}
	s.Steps = steps
	return s
}

func (d dice) pool() planner.Pool {
	pool := planner.Pool{Rules: planner.DefaultRules()}
	pool.Rules.WaitingPromises = oneOf(d, 2, 10)
	size, gpus := oneOf(d, 2, 4, 4, 8), 0
	for n := range 1 + d.IntN(4) {
		node := planner.Node{ID: planner.NodeID(n + 1), CUDA: oneOf(d, 12020, 12080), Labels: map[string]string{"rack": oneOf(d, "a", "b")}}
		for range oneOf(d, size, size, size, size, 2) {
			gpus++
			node.GPUs = append(node.GPUs, planner.GPU{ID: planner.GPUID(gpus)})
		}
		pool.Nodes = append(pool.Nodes, node)
	}
	for id := range planner.TeamID(3) {
		team := planner.Team{
			ID: id + 1, Quota: oneOf(d, 1+d.IntN(gpus), 1+gpus/3, planner.Unlimited), Weight: oneOf(d, 1.0, 1, 2),
			BorrowLimit: oneOf(d, planner.Unlimited, planner.Unlimited, d.IntN(gpus)), PersonCap: oneOf(d, 0, 0, 0, 2, 4),
		}
		if team.Quota != planner.Unlimited && d.chance(25) {
			// Boosts go by dates; this one is the second day's.
			team.Boosts = []planner.Boost{{GPUs: 2, Start: Begin + 16*3600, End: Begin + 40*3600}}
		}
		pool.Teams = append(pool.Teams, team)
	}
	return pool
}

func (d dice) step(pool planner.Pool, pins bool) Step {
	step := Step{Pick: d.IntN(1000), Ahead: d.length(), Length: d.length(), Team: planner.TeamID(1 + d.IntN(3))}
	switch roll := d.IntN(100); {
	case roll < 42:
		step.Kind, step.Request = Book, d.request(pool, step.Team, pins)
		step.Fixed = !step.Request.Class.NoPromise && d.chance(25)
	case roll < 52:
		step.Kind, step.Fixed, step.Count, step.Overtime = Edit, d.chance(20), oneOf(d, 0, 0, 0, 1, 2, 4), d.chance(15)
	case roll < 61:
		step.Kind = Release
	case roll < 62:
		step.Kind = Requeue
	case roll < 88:
		step.Kind, step.Length = oneOf(d, Pass, Oversee, Oversee), oneOf(d, d.length()/4, d.length()/4, d.length())
	case roll < 94:
		step.Kind, step.GPUs = Break, d.gpus(pool, true)
		step.Outage = oneOf(d, planner.InService, planner.InService, planner.InService, planner.Failed, planner.Cordoned, planner.Silent)
		if len(step.GPUs) == 1 && d.chance(10) {
			step.Outage = planner.Retired
		}
	case roll < 97:
		step.Kind, step.GPUs, step.Ahead = Maintain, d.gpus(pool, pins), max(step.Ahead, pool.Rules.Notice)
	case roll < 98:
		step.Kind = Reopen
	default:
		step.Kind, step.Count = SetQuota, d.IntN(9)
	}
	return step
}

// gpus is a whole node, or if single is allowed, sometimes one GPU.
func (d dice) gpus(pool planner.Pool, single bool) []planner.GPUID {
	var ids []planner.GPUID
	for _, gpu := range oneOf(d, pool.Nodes...).GPUs {
		ids = append(ids, gpu.ID)
	}
	if single && d.chance(50) {
		return []planner.GPUID{oneOf(d, ids...)}
	}
	return ids
}

func (d dice) request(pool planner.Pool, team planner.TeamID, pins bool) planner.Request {
	r := planner.Request{
		Team: team, GPUs: oneOf(d, 1, 1, 1, 1, 2, 2, 2, 3, 4, 4, 6, 8), Duration: d.length(), Zone: time.UTC,
		Class: oneOf(d, planner.Standard, planner.Standard, oneOf(d, planner.Spot, planner.Spot, planner.Urgent)),
		Early: oneOf(d, planner.EarlyAlways, planner.EarlyAlways, planner.EarlyAlways, planner.EarlyAlways, planner.EarlyByDay, planner.EarlyNever),
	}
	r.Interruptible = r.Class.NoPromise || d.chance(55)
	// Each team has two people, and automation.
	if who := d.IntN(3); who > 0 {
		r.Person = planner.PersonID(10*int(team) + who)
	}
	switch roll := d.IntN(100); {
	case roll < 4:
		r.Wish.WholeNodes = true
	case roll < 9:
		r.Wish.Nodes = []planner.NodeID{oneOf(d, pool.Nodes...).ID}
	case roll < 13:
		r.Wish.Labels = map[string]string{"rack": "a"}
	case roll < 16:
		r.Wish.MinCUDA = 12040
	case roll < 26 && pins:
		r.Wish.GPUs = d.gpus(pool, true)
		r.GPUs = len(r.Wish.GPUs)
	}
	return r
}
