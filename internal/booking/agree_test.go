package booking_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/planner/plannertest"
)

var (
	agreeSeeds = flag.Uint64("seeds", 6, "how many scenarios go through both the portal and the pure planner")
	agreeSteps = flag.Int("steps", 60, "the length of each")
)

func TestThePortalAgreesWithThePurePlanner(t *testing.T) {
	t.Parallel()
	for seed := range *agreeSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			scenario := plannertest.Generate(seed, *agreeSteps)
			w := newTwins(t, scenario.Pool)
			portals, random := []*sitetest.Site{w.Site, w.Portal()}, rand.New(rand.NewPCG(seed, 0))
			for i, step := range scenario.Steps {
				// Neither what another portal does nor what was only tried may show.
				w.Site = portals[random.IntN(len(portals))]
				tryThingsOut(t, w.Site, random)
				w.doing = fmt.Sprintf("step %d: %s", i, step)
				w.play(step)
				w.requireAgreement()
				requireFreshMemory(t, portals[random.IntN(len(portals))], w.doing)
			}
			require.NotEmpty(t, w.ids, "nothing was booked")
		})
	}
}

// play does a step on both sides. A step that the portal has no way to do is left out on both.
func (w *twins) play(step plannertest.Step) {
	switch step.Kind {
	case plannertest.Book:
		w.book(step)
	case plannertest.Edit, plannertest.Release, plannertest.Requeue:
		w.change(step)
	case plannertest.Pass:
		w.pass(step.Length)
	case plannertest.Oversee:
		// The portal must know by itself when its plan is due.
		end := w.model.Plan.Now().Add(step.Length)
		for next := w.model.Plan.Next(); next < end; next = w.model.Plan.Next() {
			w.model.Do(plannertest.Step{Kind: plannertest.Pass, Length: w.model.Plan.Now().Until(next)})
			w.Clock.Set(next.UTC())
			require.NoError(w.t, w.Schedule.CatchUp(w.t.Context()))
			w.requireAgreement()
		}
		w.pass(w.model.Plan.Now().Until(end))
	case plannertest.Break:
		w.outage(step)
	case plannertest.Maintain:
		w.window(step)
	case plannertest.Reopen:
		w.reopen(step)
	case plannertest.SetQuota:
		w.model.Do(step)
		w.Apply("teams:" + teamEntry(w.model.Pool.Teams[step.Team-1]))
	case plannertest.Occupy, plannertest.MakeUp:
		// In the portal these follow from reports, and are tested with the findings.
	}
}

func (w *twins) pass(length planner.Seconds) {
	w.model.Do(plannertest.Step{Kind: plannertest.Pass, Length: length})
	w.Clock.Advance(time.Duration(length) * time.Second)
	w.replan()
}

func (w *twins) book(step plannertest.Step) {
	r := step.Request
	if w.anyRetired(r.Wish.GPUs) {
		return
	}
	in := booking.Input{
		Team: fmt.Sprint("t", r.Team), GPUs: r.GPUs, Duration: fmt.Sprint(r.Duration, "s"), Interruptible: r.Interruptible,
		Class:      map[planner.Class]string{planner.Spot: "spot", planner.Urgent: "urgent"}[r.Class],
		StartEarly: map[planner.Early]schedule.Early{planner.EarlyByDay: schedule.EarlyDaytime, planner.EarlyNever: schedule.EarlyNever}[r.Early],
		Wish:       schedule.Wish{WholeNodes: r.Wish.WholeNodes, Labels: r.Wish.Labels},
	}
	for _, id := range r.Wish.Nodes {
		in.Nodes = append(in.Nodes, fmt.Sprint("n", id))
	}
	for _, id := range r.Wish.GPUs {
		in.GPUUUIDs = append(in.GPUUUIDs, w.gpus[id].uuid)
	}
	if r.Wish.MinCUDA != 0 {
		in.MinCUDA = cudaVersion(r.Wish.MinCUDA)
	}
	move := w.model.Do(step)
	in.Start = schedule.TimeOrNil(move.Request.Start)
	b, err := w.Try(w.actors[r.Person], in)
	if w.requireSameAnswer(move, err); err == nil {
		w.ids[move.Booking] = b.ID
	}
}

func (w *twins) change(step plannertest.Step) {
	// A shrink keeps the GPUs that have not failed, so the readings must be fresh.
	if step.Kind == plannertest.Edit && step.Count > 0 {
		w.pass(1)
		w.reportAll()
	}
	live := w.model.Plan.Bookings()
	if len(live) == 0 {
		return
	}
	var held []planner.GPUID
	if run := live[step.Pick%len(live)].Run; run != nil {
		held = run.GPUs
	}
	if step.Kind == plannertest.Requeue && !slices.ContainsFunc(held, func(id planner.GPUID) bool { return w.gpus[id].failed || w.gpus[id].node.Down }) {
		return
	}
	seenFailed := func(id planner.GPUID) bool { return w.gpus[id].failed && !w.gpus[id].node.Down }
	step.GPUs = append(slices.DeleteFunc(slices.Clone(held), seenFailed), slices.DeleteFunc(slices.Clone(held), func(id planner.GPUID) bool { return !seenFailed(id) })...)

	move := w.model.Do(step)
	ctx, id := w.t.Context(), w.ids[move.Booking]
	var err error
	switch e := move.Edit; move.Kind {
	case plannertest.Release:
		_, err = w.Bookings.Release(ctx, w.Admin, id)
	case plannertest.Requeue:
		_, err = w.Bookings.Replace(ctx, w.Admin, id)
	case plannertest.Edit:
		_, err = w.Bookings.Edit(ctx, w.Admin, id, booking.EditInput{
			Start: schedule.TimeOrNil(e.Start), Duration: new(fmt.Sprint(e.Duration, "s")), GPUs: &e.GPUs, Overtime: e.Overtime,
		})
	default:
	}
	w.requireSameAnswer(move, err)
}

func (w *twins) requireSameAnswer(move plannertest.Move, err error) {
	if move.Refusal == nil {
		require.NoError(w.t, err, w.doing)
		return
	}
	refusal, refused := errors.AsType[*booking.Refusal](err)
	require.True(w.t, refused, "%s: the planner refuses with %+v, and the portal says %v", w.doing, *move.Refusal, err)
	want, got := *move.Refusal, refusal.Reason
	require.Equal(w.t, fmt.Sprint(want.Cause, want.Short(), schedule.TimeOrNil(want.Until)), fmt.Sprint(got.Cause, got.Short, got.Until), w.doing)
	// The refusal has also rolled back the advance that came before it.
	w.replan()
}

// watch keeps what the plan forgets: the runs and the bookings that are over.
func (w *twins) watch(plannertest.Move) {
	changes := w.model.Plan.TakeChanges()
	w.finished = append(w.finished, changes.Runs...)
	for _, e := range changes.Events {
		if e.Kind == planner.Ended || e.Kind == planner.Cancelled {
			w.over[e.Booking] = schedule.State(e.Kind)
		}
	}
}

// requireAgreement compares the rows in Postgres with the model, GPU by GPU.
func (w *twins) requireAgreement() {
	rows, err := w.DB.Query(w.t.Context(), `
		SELECT concat_ws(' ', id, state) FROM bookings
		UNION ALL
		SELECT concat_ws(' ', booking_id, kind, uuid, extract(epoch FROM starts_at)::bigint, extract(epoch FROM ends_at)::bigint)
		FROM (SELECT booking_id, gpu_id, starts_at, ends_at, 'promise' AS kind FROM promises WHERE NOT taken_up
		      UNION ALL
		      SELECT booking_id, gpu_id, starts_at, ends_at, concat('borrowed:', borrowed::text, ' finished:', finished::text) FROM runs) claims
		JOIN gpus ON gpus.id = gpu_id`)
	require.NoError(w.t, err)
	stored, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(w.t, err)
	want := w.modelRows()
	without := func(a, b []string) []string {
		return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(a), func(row string) bool { return slices.Contains(b, row) })))
	}
	require.Equal(w.t, without(want, stored), without(stored, want), w.doing)
	require.Len(w.t, stored, len(want), w.doing)
}

func (w *twins) modelRows() (rows []string) {
	claim := func(id planner.BookingID, kind string, gpus []planner.GPUID, start, end planner.Time) {
		for i := 0; i < len(gpus) && start < end; i++ {
			rows = append(rows, fmt.Sprintf("%d %s %s %d %d", w.ids[id], kind, w.gpus[gpus[i]].uuid, start, end))
		}
	}
	run := func(id planner.BookingID, r planner.Run, finished bool) {
		claim(id, fmt.Sprintf("borrowed:%t finished:%t", r.Borrowed, finished), r.GPUs, r.Start, r.End)
	}
	for id, state := range w.over {
		rows = append(rows, fmt.Sprint(w.ids[id], " ", state))
	}
	for _, r := range w.finished {
		run(r.Booking, r.Run, true)
	}
	for _, b := range w.model.Plan.Bookings() {
		state := schedule.Queued
		if b.Run != nil {
			state = schedule.Active
			run(b.ID, *b.Run, false)
		} else if b.Start != 0 && !b.Resumes {
			state = schedule.Scheduled
		}
		if p := b.Promise; p != nil {
			claim(b.ID, "promise", p.GPUs, p.Start, p.End)
		}
		rows = append(rows, fmt.Sprint(w.ids[b.ID], " ", state))
	}
	return rows
}
