package booking

import (
	"cmp"
	"context"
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
}

// Edit changes a booking as a whole, or fails with a *Refusal and leaves it as it was.
func (b *Bookings) Edit(ctx context.Context, actor access.Actor, id int64, in EditInput) (Booking, error) {
	return b.change(ctx, actor, "booking.edit", id, func(tx *change.Tx, plan *schedule.Plan, was Booking) error {
		if err := replan(ctx, tx, plan, was, in); err != nil {
			return err
		}
		if in.Name != nil {
			name := strings.TrimSpace(*in.Name)
			if err := problem.CheckText("name", name); err != nil {
				return err
			}
			if err := bookingdb.New(tx).Rename(ctx, id, name); err != nil {
				return fmt.Errorf("rename the booking: %w", err)
			}
		}
		before := EditInput{Start: was.FixedStart, Duration: new(period.FormatDuration(was.Duration)), GPUs: &was.GPUs, Name: &was.Name}
		return tx.Audit(ctx, change.Event{Subject: schedule.Subject(id), Before: before, After: in})
	})
}

// Release ends a booking that has run, and cancels one that has not. Doing it again changes nothing.
func (b *Bookings) Release(ctx context.Context, actor access.Actor, id int64) (Booking, error) {
	return b.change(ctx, actor, "booking.release", id, func(tx *change.Tx, plan *schedule.Plan, _ Booking) error {
		if _, live := plan.Booking(planner.BookingID(id)); !live {
			return nil
		}
		plan.Release(planner.BookingID(id))
		return tx.Audit(ctx, change.Event{Subject: schedule.Subject(id)})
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
		if err := fn(tx, plan, was); err != nil {
			return err
		}
		if err := plan.Save(ctx, tx); err != nil {
			return err
		}
		booking, err = get(ctx, tx, actor, id)
		return err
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
		return problem.New(problem.Conflict, "This booking is over, so only its name can change.")
	}
	if in == (EditInput{Name: in.Name}) {
		return nil
	}
	class, err := policy.FindClass(ctx, tx, was.Class)
	if err != nil {
		return err
	}
	edit, err := in.toPlanner(now, class, plan.Now())
	if err != nil || edit.Start == now.Start && edit.Duration == now.Duration && edit.GPUs == now.GPUs {
		return err
	}
	if now.Run != nil && edit.GPUs < now.GPUs {
		if edit.Keep, err = busiestFirst(ctx, tx, now.Run.GPUs); err != nil {
			return err
		}
	}
	if reason := plan.Edit(now.ID, edit); reason != nil {
		return was.scene(tx.Actor).refuse(*reason, tx.Now())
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
	return sameStart && in.ExtendBy == nil && *cmp.Or(in.GPUs, &b.GPUs) == b.GPUs
}

func (in EditInput) toPlanner(b planner.Booking, class policy.Class, now planner.Time) (edit planner.Edit, err error) {
	edit = planner.Edit{Start: b.Start, Duration: b.Duration, GPUs: *cmp.Or(in.GPUs, &b.GPUs)}
	if in.Start != nil && planner.At(*in.Start) != b.Start {
		switch {
		case b.Run != nil || b.Resumes:
			return edit, problem.Field("start", "the booking has already started")
		case !class.Promise:
			return edit, problem.Field("start", "the class %s gets no promise, so it cannot have a fixed start", class.Name)
		}
		if edit.Start, err = fixedStart(*in.Start, now); err != nil {
			return edit, err
		}
	}
	if edit.Duration, err = in.total(b.Duration, class); err != nil {
		return edit, err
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
