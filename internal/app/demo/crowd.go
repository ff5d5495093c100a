package demo

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/app/server"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// crowd is the simulated people. They book through the same operations as anyone.
type crowd struct {
	portal *server.Portal
	ids    map[string]int64

	mu sync.Mutex
	// scripted has the habits of the crowd's own bookings, by id.
	scripted map[string]sim.Habit
}

// habits are by booking name, so that every kind of waste is there from the start. The other scripted bookings work.
var habits = map[string]sim.Habit{
	"grasp policy": sim.NeverStarts, "segmentation ablation": sim.HoldsMemory, "notebook": sim.HoldsMemory,
	"detector retrain": sim.UsesOneGPU, "depth baseline": sim.Starved, "labelling service": sim.Small, "scene rendering": sim.Intruded,
}

// habitOf leaves errands, and the visitor's bookings, to chance.
func (c *crowd) habitOf(bookingID string) sim.Habit {
	c.mu.Lock()
	defer c.mu.Unlock()
	if habit, scripted := c.scripted[bookingID]; scripted {
		return habit
	}
	return sim.Varied(bookingID)
}

// wish is a booking that someone makes: as soon as possible, or from the full hour that many hours ahead.
type wish struct {
	who        string
	hoursAhead int
	// weeks is for how many more it repeats.
	weeks int
	booking.Input
}

// opening fills the site so that every page has something to show: GPUs that
// are free, held and waited for, and room left for the visitor.
var opening = []wish{
	{who: "omar", Input: booking.Input{Pool: "h100", GPUs: 16, Duration: "2d", Name: "pretrain 7B", Workload: booking.Training, Project: "atlas"}},
	{who: "priya", Input: booking.Input{Pool: "h100", GPUs: 8, Duration: "5h", Name: "long-context tuning", Workload: booking.FineTuning, Project: "atlas"}},
	{who: "yuki", Input: booking.Input{Pool: "h100", GPUs: 8, Duration: "9h", Name: "video diffusion", Workload: booking.Training, Project: "frames"}},
	{who: "rita", Input: booking.Input{Pool: "h100", GPUs: 2, Duration: "3h", Name: "segmentation ablation", Workload: booking.FineTuning, Project: "frames"}},
	{who: "mei", Input: booking.Input{Pool: "h100", GPUs: 4, Duration: "90m", Name: "grasp policy", Workload: booking.Training}},
	{who: "priya", Input: booking.Input{Pool: "h100", GPUs: 4, Duration: "6h", Name: "reward model", Workload: booking.FineTuning, Project: "atlas"}},
	{who: "jonas", Input: booking.Input{Pool: "h100", GPUs: 8, Duration: "12h", Name: "world model", Workload: booking.Training}},
	{who: "jonas", Input: booking.Input{Pool: "a100", GPUs: 8, Duration: "20h", Name: "sim-to-real sweep", Workload: booking.Training}},
	{who: "leo", Input: booking.Input{Pool: "a100", GPUs: 4, Duration: "4h", Name: "depth baseline", Workload: booking.Training}},
	{who: "yuki", Input: booking.Input{Pool: "a100", GPUs: 6, Duration: "7h", Name: "detector retrain", Workload: booking.Training, Project: "frames"}},
	{who: "omar", Input: booking.Input{Pool: "a100", GPUs: 2, Duration: "45m", Name: "tokenizer eval", Workload: booking.Evaluation}},
	{who: "rita", Input: booking.Input{Pool: "a100", GPUs: 4, Duration: "8h", Name: "augmentation search", Workload: booking.FineTuning, Project: "frames"}},
	{who: "mei", Input: booking.Input{Pool: "l40s", GPUs: 4, Duration: "6h", Name: "scene rendering", Workload: booking.BatchInference}},
	{who: "priya", Input: booking.Input{Pool: "l40s", GPUs: 1, Duration: "8h", Name: "notebook", Workload: booking.Development}},
	// The first borrows, as its team's quota has too little left. The second only ever borrows. The third is refused.
	{who: "yuki", Input: booking.Input{Pool: "a100", GPUs: 4, Duration: "4h", Name: "checkpoint evals", Workload: booking.Evaluation, Project: "frames", Interruptible: true}},
	{who: "mei", Input: booking.Input{Pool: "l40s", GPUs: 2, Duration: "10h", Name: "hyperparameter sweep", Workload: booking.Training, Class: "spot"}},
	{who: "jonas", Input: booking.Input{Pool: "h100", GPUs: 16, Duration: "1d", Name: "world model, large", Workload: booking.Training}},
	{who: "rita", hoursAhead: 26, Input: booking.Input{Pool: "h100", GPUs: 8, Duration: "1d", Name: "paper deadline run", Workload: booking.Training, Project: "frames"}},
}

// lasting are made once, as they outlive the opening.
var lasting = []wish{
	{who: "yuki", Input: booking.Input{
		Pool: "l40s", GPUs: 2, Duration: "open", Name: "labelling service", Workload: booking.OnlineInference, Class: "production",
		Wish: schedule.Wish{Labels: planner.Labels{"disk": "nvme"}},
	}},
	{who: "leo", hoursAhead: 50, weeks: 3, Input: booking.Input{Pool: "l40s", GPUs: 4, Duration: "3h", Name: "weekly benchmark", Workload: booking.Evaluation}},
	// This one waits for Leo's approval.
	{who: "yuki", hoursAhead: 98, Input: booking.Input{Pool: "l40s", GPUs: 4, Duration: "5d", Name: "synthetic dataset", Workload: booking.BatchInference}},
}

// errands are the small bookings that keep coming, by name.
var errands = map[string]booking.Workload{
	"eval": booking.Evaluation, "debugging": booking.Development, "smoke test": booking.Development,
	"batch inference": booking.BatchInference, "embedding job": booking.BatchInference,
}

func newCrowd(ctx context.Context, portal *server.Portal, issuer string) (*crowd, error) {
	ids, err := addPeople(ctx, portal.DB, issuer)
	return &crowd{portal: portal, ids: ids, scripted: map[string]sim.Habit{}}, err
}

// addPeople returns their ids by Unix name. Doing it again changes nothing.
func addPeople(ctx context.Context, db *change.DB, issuer string) (map[string]int64, error) {
	ids := map[string]int64{}
	return ids, db.Do(ctx, access.AsSystem(), "demo.people", func(tx *change.Tx) error {
		for _, p := range slices.Concat(personas, colleagues) {
			id, err := org.PutPerson(ctx, tx, org.Identity{Issuer: issuer, Subject: p.Subject, Name: p.Name, Email: p.Email, Groups: &p.Groups})
			if err != nil {
				return err
			}
			if err := org.SetUnixUsers(ctx, tx, id, []string{p.PreferredUsername}); err != nil {
				return err
			}
			ids[p.Subject] = id
		}
		return nil
	})
}

// arrive makes the opening bookings, unless those of an earlier start are still going.
func (c *crowd) arrive(ctx context.Context) error {
	const enough = 8
	filter := booking.Filter{States: []schedule.State{schedule.Active, schedule.Queued}}
	live, _, err := c.portal.Features.Bookings.List(ctx, access.AsSystem(), filter, 0, enough)
	if err != nil || len(live) == enough {
		return err
	}
	for _, w := range opening {
		if err := c.book(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// settle makes the lasting bookings, and plans a window on the node that is
// promised to Rita's fixed start. That moves her promise, and she is told.
func (c *crowd) settle(ctx context.Context) error {
	f := c.portal.Features
	for _, w := range lasting {
		if err := c.book(ctx, w); err != nil {
			return err
		}
	}
	if err := c.automate(ctx); err != nil {
		return err
	}
	filter := booking.Filter{OwnerID: c.ids["rita"], States: []schedule.State{schedule.Scheduled}}
	hers, _, err := f.Bookings.List(ctx, access.AsSystem(), filter, 0, 1)
	if err != nil || len(hers) == 0 || len(hers[0].Placement) == 0 {
		return err
	}
	_, err = f.Impact.PlanMaintenance(ctx, access.AsSystem(), impact.MaintenanceInput{
		Kind: fleet.Window, Target: fleet.Target{Node: hers[0].Placement[0].Node},
		Start: new(hers[0].Start.Add(2 * time.Hour)), Duration: "3h", Reason: "Driver upgrade",
	}, false)
	return err
}

// keepBusy has a colleague book something short now and then, until ctx ends.
func (c *crowd) keepBusy(ctx context.Context) error {
	tick := time.NewTicker(90 * time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		name := pick(slices.Collect(maps.Keys(errands)))
		w := wish{who: pick(colleagues).Subject, Input: booking.Input{
			Pool: pick([]string{"a100", "l40s", "l40s"}), GPUs: pick([]int{1, 1, 2}), Duration: pick([]string{"5m", "10m", "15m"}),
			Name: name, Workload: errands[name],
		}}
		if err := errors.Join(c.book(ctx, w), c.arrive(ctx)); err != nil && ctx.Err() == nil {
			c.portal.Log.WarnContext(ctx, "a simulated booking failed", "error", err)
		}
	}
}

// book takes no for an answer, since a visitor may have changed quotas or teams.
func (c *crowd) book(ctx context.Context, w wish) error {
	actor, err := org.ActorOf(ctx, c.portal.DB, c.ids[w.who])
	if err != nil || len(actor.Teams) == 0 {
		return err
	}
	w.Team = actor.Teams[0].Team
	if w.hoursAhead > 0 {
		w.Start = new(c.portal.DB.Now().Truncate(time.Hour).Add(time.Duration(w.hoursAhead) * time.Hour))
	}
	if w.weeks > 0 {
		until := w.Start.In(actor.Zone).AddDate(0, 0, 7*w.weeks).Format(time.DateOnly)
		_, _, err = c.portal.Features.Bookings.CreateSeries(ctx, actor, w.Input, booking.Repeat{Every: "week", Until: until}, "")
	} else {
		var made booking.Booking
		if made, _, err = c.portal.Features.Bookings.Create(ctx, actor, w.Input, ""); err == nil && errands[w.Name] == "" {
			c.mu.Lock()
			c.scripted[strconv.FormatInt(made.ID, 10)] = habits[w.Name]
			c.mu.Unlock()
		}
	}
	if problem.Is(err, problem.Internal) {
		return err
	}
	return nil
}

func pick[T any](from []T) T { return from[rand.IntN(len(from))] }
