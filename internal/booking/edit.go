package booking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// EditInput changes a booking. Nil leaves a value as it is.
type EditInput struct {
	Start *time.Time `json:"start,omitempty"`
	// Duration is the new total. ExtendBy is added to the present one instead.
	Duration *string `json:"duration,omitempty"`
	ExtendBy *string `json:"extend_by,omitempty"`
	GPUs     *int    `json:"gpus,omitempty"`
	Name     *string `json:"name,omitempty"`
	// Workload is empty to say nothing of it.
	Workload *string `json:"workload,omitempty"`
	// Overtime asks for the added time as a borrower, for as long as the GPUs are not needed.
	Overtime bool `json:"overtime,omitempty"`
	// Colleagues replaces those who may use it too, for its past as well.
	Colleagues *[]string `json:"colleagues,omitempty"`
}

// Edit changes a booking as a whole, or fails with a *Refusal and leaves it as it was.
// A change of time or size that needs approval is only asked for.
func (b *Bookings) Edit(ctx context.Context, actor access.Actor, id int64, in EditInput) (Booking, error) {
	booking, err := b.change(ctx, actor, "booking.edit", id, func(tx *change.Tx, plan *schedule.Plan, was Booking) error {
		in, err := gateEdit(ctx, tx, plan, was, in)
		if err != nil {
			return err
		}
		if err := relabel(ctx, tx, id, in); err != nil {
			return err
		}
		if in.Colleagues != nil {
			if err := setColleagues(ctx, tx, id, *in.Colleagues); err != nil {
				return err
			}
		}
		before, after := in.sides(was)
		return tx.Audit(ctx, change.Event{Subject: schedule.Subject(id), Before: before, After: after})
	})
	if refusal, refused := errors.AsType[*Refusal](err); refused && len(refusal.Edits) > 0 {
		return Booking{}, b.withExtensions(ctx, actor, id, refusal)
	}
	return booking, err
}

// relabel does the part of an edit that only describes the booking.
func relabel(ctx context.Context, tx *change.Tx, id int64, in EditInput) error {
	if in.Name != nil {
		name := strings.TrimSpace(*in.Name)
		if err := problem.CheckText("name", name); err != nil {
			return err
		}
		if err := bookingdb.New(tx).Rename(ctx, id, name); err != nil {
			return fmt.Errorf("rename the booking: %w", err)
		}
	}
	if in.Workload != nil {
		workload, err := parseWorkload(*in.Workload)
		if err != nil {
			return err
		}
		if err := bookingdb.New(tx).SetWorkload(ctx, id, string(workload)); err != nil {
			return fmt.Errorf("store the workload: %w", err)
		}
	}
	return nil
}

// Release ends a booking that has run, and cancels one that has not. Doing it again changes nothing.
func (b *Bookings) Release(ctx context.Context, actor access.Actor, id int64) (Booking, error) {
	return b.change(ctx, actor, "booking.release", id, func(tx *change.Tx, plan *schedule.Plan, was Booking) error {
		if _, live := plan.Booking(planner.BookingID(id)); !live {
			return nil
		}
		plan.Release(planner.BookingID(id))
		return tx.Audit(ctx, change.Event{Subject: schedule.Subject(id), Before: was.standing()})
	})
}

// Replace has a booking that runs on a failed or silent GPU give up its GPUs,
// and go on with the rest of its time on others, as soon as possible.
func (b *Bookings) Replace(ctx context.Context, actor access.Actor, id int64) (Booking, error) {
	return b.change(ctx, actor, "booking.replace", id, func(tx *change.Tx, plan *schedule.Plan, was Booking) error {
		if !was.Troubled() {
			return problem.New(problem.Conflict, "Only a booking that runs on a failed GPU or a silent node can be replaced.")
		}
		plan.Requeue(planner.BookingID(id))
		return tx.Audit(ctx, change.Event{Subject: schedule.Subject(id), Before: was.standing()})
	})
}

// change runs fn on a booking that the actor may change, with its pool's plan open.
func (b *Bookings) change(ctx context.Context, actor access.Actor, action string, id int64,
	fn func(tx *change.Tx, plan *schedule.Plan, was Booking) error,
) (booking Booking, err error) {
	err = b.db.Do(ctx, actor, action, func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		was, err := get(ctx, tx, actor, id)
		if err != nil {
			return err
		}
		if err := was.RequireChanger(actor); err != nil {
			return err
		}
		plan, err := schedule.Open(ctx, tx, was.PoolID)
		if err != nil {
			return err
		}
		plan.ActOn(planner.BookingID(id), actor)
		if err := fn(tx, plan, was); err != nil {
			return err
		}
		if err := plan.Save(ctx, tx); err != nil {
			return err
		}
		if booking, err = get(ctx, tx, actor, id); err != nil {
			return err
		}
		if booking.GPUs > was.GPUs || booking.Duration > was.Duration || booking.movedFrom(was) {
			if err := guardBudget(ctx, tx, booking.TeamID, id); err != nil {
				return err
			}
		}
		return checkEditedStay(ctx, tx, was, booking)
	})
	return booking, err
}

// replan does the part of an edit that needs the planner. An edit that changes
// no time and no GPU needs none, and so is bound by no limit.
func replan(ctx context.Context, tx *change.Tx, plan *schedule.Plan, was Booking, in EditInput) error {
	now, live := plan.Booking(planner.BookingID(was.ID))
	if !live {
		if in.onlyRenames(was) {
			return nil
		}
		return problem.New(problem.Conflict, "This booking is over, so only its name and workload can change.")
	}
	if in == (EditInput{Name: in.Name, Workload: in.Workload, Colleagues: in.Colleagues}) {
		return nil
	}
	class, err := policy.FindClass(ctx, tx, was.Class)
	if err != nil {
		return err
	}
	edit, err := in.toPlanner(now, class, plan)
	if err != nil || edit.Start == now.Start && edit.Duration == now.Duration && edit.GPUs == now.GPUs {
		return err
	}
	if now.Run != nil && edit.GPUs < now.GPUs {
		if edit.Keep, err = busiestFirst(ctx, tx, now.Run.GPUs); err != nil {
			return err
		}
	}
	if reason := plan.Edit(now.ID, edit); reason != nil {
		refusal := was.scene(tx.Actor).refuse(*reason, tx.Now())
		for _, other := range otherExtensions(plan, now, edit) {
			total, err := other.total(now.Duration, class)
			if err == nil && (other.Overtime || checkLongerStay(ctx, tx, was.ID, class, time.Duration(total-now.Duration)*time.Second) == nil) {
				refusal.Edits = append(refusal.Edits, Extension{EditInput: other})
			}
		}
		return refusal
	}
	return bookingdb.New(tx).InsertEvent(ctx, bookingdb.InsertEventParams{
		BookingID: was.ID, At: tx.Now(), Kind: string(edited), Cause: describeEdit(now.Request, edit),
	})
}

// onlyRenames allows for a form, which sends the values that stay, too.
func (in EditInput) onlyRenames(b Booking) bool {
	if in.Duration != nil {
		if d, err := period.ParseDuration(*in.Duration); err != nil || d != b.Duration {
			return false
		}
	}
	sameStart := in.Start == nil || b.FixedStart != nil && in.Start.Equal(*b.FixedStart)
	return sameStart && in.ExtendBy == nil && in.Colleagues == nil && *cmp.Or(in.GPUs, &b.GPUs) == b.GPUs
}

func (in EditInput) toPlanner(b planner.Booking, class policy.Class, plan *schedule.Plan) (edit planner.Edit, err error) {
	now := plan.Now()
	edit = planner.Edit{Start: b.Start, Duration: b.Duration, GPUs: *cmp.Or(in.GPUs, &b.GPUs), Overtime: in.Overtime}
	if in.Start != nil && planner.At(*in.Start) != b.Start {
		switch {
		case b.Run != nil || b.Resumes:
			return edit, problem.Field("start", "the booking has already started")
		case !class.Promise:
			return edit, problem.Field("start", "the class %s gets no promise, so it cannot have a fixed start", class.Name)
		}
		if edit.Start, err = fixedStart(*in.Start, plan); err != nil {
			return edit, err
		}
	}
	if edit.GPUs != b.GPUs && len(b.Wish.GPUs) > 0 {
		return edit, problem.Field("gpus", "cannot change, since the booking names its GPUs; make a new booking")
	}
	if edit.Duration, err = in.total(b.Duration, class); err != nil {
		return edit, err
	}
	if in.Overtime && (b.Run == nil || edit.Duration <= b.Duration || edit.GPUs != b.GPUs) {
		return edit, problem.Field("overtime", "is only for extending a booking that is running")
	}
	had := b.Used
	if b.Run != nil {
		had += b.Run.Start.Until(now)
	}
	if edit.Duration <= had {
		return edit, problem.Field("duration", "is the total, and the booking has already had %s; to stop now, release it",
			period.Spoken(time.Duration(had)*time.Second))
	}
	return edit, problem.CheckCount("gpus", edit.GPUs, 1)
}

func (in EditInput) total(present planner.Seconds, class policy.Class) (planner.Seconds, error) {
	switch {
	case in.Duration != nil && in.ExtendBy != nil:
		return 0, problem.Field("extend_by", "cannot be given together with duration")
	case in.Duration != nil:
		// A limit that came later leaves what the booking has, and binds only what it asks for on top.
		if d, err := period.ParseDuration(*in.Duration); err == nil && schedule.Seconds(d) <= present {
			return schedule.Seconds(d), nil
		}
		d, err := parseDuration(*in.Duration, class)
		return schedule.Seconds(d), err
	case in.ExtendBy == nil:
		return present, nil
	}
	more, err := period.ParseDuration(*in.ExtendBy)
	switch {
	case err != nil:
		return 0, problem.Field("extend_by", "%v", err)
	case present == planner.Open || more == period.Open:
		return 0, problem.Field("extend_by", "cannot be used where there is no end; give the duration")
	}
	d, err := parseDuration(period.FormatDuration(time.Duration(present)*time.Second+more), class)
	return schedule.Seconds(d), err
}

// otherExtensions finds what could be had in place of a refused extension. It
// tries them on the plan, which the refusal has made worthless anyway.
func otherExtensions(plan *schedule.Plan, b planner.Booking, refused planner.Edit) []EditInput {
	if refused.Overtime || refused.GPUs != b.GPUs || refused.Start != b.Start || refused.Duration <= b.Duration {
		return nil
	}
	total := func(s planner.Seconds) *string {
		if s == planner.Open {
			return new(period.FormatDuration(period.Open))
		}
		return new(period.FormatDuration(time.Duration(s) * time.Second))
	}
	var edits []EditInput
	if fits, _ := longestExtension(plan, b, min(refused.Duration, schedule.Seconds(furthestStart))-b.Duration); fits > 0 {
		edits = append(edits, EditInput{Duration: total(b.Duration + fits)})
	}
	if refused.Overtime = true; b.Run != nil && plan.Edit(b.ID, refused) == nil {
		edits = append(edits, EditInput{Duration: total(refused.Duration), Overtime: true})
	}
	return edits
}

// busiestFirst orders GPUs by their newest readings: those with a process, by
// utilisation, before those without, and failed ones last.
func busiestFirst(ctx context.Context, tx *change.Tx, gpus []planner.GPUID) ([]planner.GPUID, error) {
	latest, err := usage.Latest(ctx, tx, schedule.IDs[int64](gpus), tx.Now().Add(-fleet.SilentAfter))
	if err != nil {
		return nil, err
	}
	work := func(id planner.GPUID) float32 {
		r := latest[int64(id)]
		if r.Failed {
			return -1
		}
		return *cmp.Or(r.Utilization, new(float32)) + float32(min(len(r.Processes), 1))
	}
	return slices.SortedStableFunc(slices.Values(gpus), func(a, b planner.GPUID) int { return cmp.Compare(work(b), work(a)) }), nil
}
