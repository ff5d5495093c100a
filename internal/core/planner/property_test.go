package planner_test

import (
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/planner/plannertest"
)

var (
	seeds     = flag.Uint64("seeds", 150, "how many random scenarios to play")
	firstSeed = flag.Uint64("first-seed", 0, "the first of them")
)

const stepsPerScenario = 120

// forSeeds runs check on the scenarios, and reports the first that fails, cut down to the steps that matter.
func forSeeds(t *testing.T, check func(plannertest.Scenario) error) {
	t.Helper()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		s := plannertest.Generate(seed, stepsPerScenario)
		if seed%3 == 0 {
			s.Pool.Rules.RestartCost = 300
		}
		if seed%2 == 0 {
			s = plannertest.WithProcesses(s, seed)
		}
		if check(s) == nil {
			continue
		}
		for size := 0; size != len(s.Steps); {
			size = len(s.Steps)
			for i := size - 1; i >= 0; i-- {
				if shorter := (plannertest.Scenario{Pool: s.Pool, Steps: slices.Delete(slices.Clone(s.Steps), i, i+1)}); check(shorter) != nil {
					s = shorter
				}
			}
		}
		var steps strings.Builder
		for _, step := range s.Steps {
			fmt.Fprintln(&steps, step)
		}
		t.Fatalf("seed %d, from %d, in %+v\n%s%v", seed, plannertest.Begin, s.Pool, steps.String(), check(s))
	}
}

func TestTheRulesHoldWhateverHappens(t *testing.T) {
	t.Parallel()
	seen := map[planner.EventKind]int{}
	forSeeds(t, func(s plannertest.Scenario) (broken error) {
		m := plannertest.NewModel(s.Pool)
		last := transition{after: world{plannertest.Begin, s.Pool, []planner.Booking{}}}
		m.Watch = func(move plannertest.Move) {
			changes := m.Plan.TakeChanges()
			last = transition{last.after, world{m.Plan.Now(), m.Pool, m.Plan.Bookings()}, move, changes, append(last.past, changes.Runs...)}
			for _, e := range changes.Events {
				seen[e.Kind]++
			}
			for _, name := range slices.Sorted(maps.Keys(rules)) {
				if err := rules[name](last); err != nil && broken == nil {
					broken = fmt.Errorf("%s: %w\n%s", name, err, last)
				}
			}
		}
		for i := 0; i < len(s.Steps) && broken == nil; i++ {
			m.Do(s.Steps[i])
		}
		return broken
	})
	assert.Len(t, seen, 12, "the scenarios must reach every kind of event: %v", seen)
}

func (t transition) String() string {
	var text strings.Builder
	for _, w := range []world{t.before, t.after} {
		fmt.Fprintf(&text, "at %d\n", w.now)
		for _, b := range w.bookings {
			fmt.Fprintf(&text, "  %s\n", describe(&b))
		}
	}
	return fmt.Sprintf("%safter %s of %d: %+v", text.String(), t.move.Kind, t.move.Booking, t.changes.Events)
}

func TestAPlanRebuiltFromItsBookingsGoesOnAsTheOriginalDoes(t *testing.T) {
	t.Parallel()
	forSeeds(t, func(s plannertest.Scenario) error {
		var states [2][]string
		for i := range states {
			m := plannertest.NewModel(s.Pool)
			m.Forgetful = i == 1
			// What the changes say is all that a store gets to know.
			store := map[planner.BookingID]planner.Booking{}
			m.Watch = func(move plannertest.Move) {
				changes := m.Plan.TakeChanges()
				for _, b := range changes.Bookings {
					store[b.ID] = b
				}
				state := fmt.Sprint(m.Plan.Now(), m.Plan.Next(), move.Refusal, changes.Events, changes.Runs, m.Plan.Teams())
				for _, b := range m.Plan.Bookings() {
					if state += "\n" + describe(&b); !reflect.DeepEqual(store[b.ID], b) {
						state += fmt.Sprint(" was not reported as changed in plan ", i)
					}
				}
				states[i] = append(states[i], state)
			}
			for _, step := range s.Steps {
				m.Do(step)
			}
		}
		for i := range min(len(states[0]), len(states[1])) {
			if states[0][i] != states[1][i] {
				return fmt.Errorf("kept: %s\nrebuilt: %s", states[0][i], states[1][i])
			}
		}
		return nil
	})
}

func TestQuestionsChangeNothingAndTheirAnswersCanBeBooked(t *testing.T) {
	t.Parallel()
	forSeeds(t, func(s plannertest.Scenario) error {
		m := plannertest.NewModel(s.Pool)
		for _, step := range s.Steps {
			move := m.Do(step)
			before, refused := m.Plan.Bookings(), move.Kind == plannertest.Book && move.Refusal != nil
			var alternatives []planner.Request
			if other := move.Request; refused {
				if other.GPUs = m.Plan.MostGPUs(other); other.GPUs > 0 {
					alternatives = append(alternatives, other)
				}
				if start, found := m.Plan.NearestStart(move.Request); found && step.Fixed {
					other.GPUs, other.Start = move.Request.GPUs, start
					alternatives = append(alternatives, other)
				}
			}
			for _, wait := range m.Plan.Outlook() {
				b, _ := m.Plan.Booking(wait.Booking)
				if wait.Expected < m.Plan.Now() || b.Promise != nil && wait.Expected > b.Promise.Start || wait.Reason.Cause == "" {
					return fmt.Errorf("%s has the outlook %+v", describe(&b), wait)
				}
			}
			if !reflect.DeepEqual(before, m.Plan.Bookings()) {
				return fmt.Errorf("asking changed the plan after %s", step)
			}
			for _, r := range alternatives {
				pool := m.Pool
				pool.Teams = m.Plan.Teams()
				if refusal := planner.New(pool, before, m.Plan.Now()).Book(r); refusal != nil {
					return fmt.Errorf("the alternative %+v is refused: %+v", r, *refusal)
				}
			}
		}
		return nil
	})
}
