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
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/internal/site/usage"
)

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
	if in == in.labels() {
		return nil
	}
	class, err := policy.FindClass(ctx, tx, was.Class)
	if err != nil {
		return err
	}
	edit, err := in.toPlanner(now, class, plan)
	if err != nil || changesNothing(edit, now) {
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
	return schedule.Note(ctx, tx, was.ID, edited, describeEdit(now.Request, edit))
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
