package finding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/findingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// freshEvidence is the age up to which a reading is good enough to end a booking by.
const freshEvidence = 45 * time.Second

// Reclaim ends the idle bookings whose warning has run out, and for whose GPUs someone is waiting.
func (f *Findings) Reclaim(ctx context.Context, actor access.Actor) error {
	if err := f.db.Check(ctx, actor, "booking.reclaim", actor.RequireAdmin()); err != nil {
		return err
	}
	rows, err := findingdb.New(f.db).OpenFindings(ctx)
	if err != nil {
		return fmt.Errorf("list open findings: %w", err)
	}
	for _, row := range rows {
		if row.ReclaimFrom == nil || row.ReclaimFrom.After(f.db.Now()) {
			continue
		}
		err := f.db.Do(ctx, actor, "booking.reclaim", func(tx *change.Tx) error { return f.reclaim(ctx, tx, row) })
		if err != nil && !errors.Is(err, errSpared) {
			return err
		}
	}
	return nil
}

// errSpared rolls back a reclaim that a second look has not borne out.
var errSpared = errors.New("the booking is spared")

func (f *Findings) reclaim(ctx context.Context, tx *change.Tx, row findingdb.Finding) error {
	id := *row.BookingID
	gpus, err := span.Look(ctx, tx, f.db.Now(), span.Selection{BookingID: id})
	if err != nil || len(gpus) == 0 {
		return err
	}
	plan, err := schedule.Open(ctx, tx, gpus[0].PoolID)
	if err != nil {
		return err
	}
	if idle, err := stillIdle(ctx, tx, row); err != nil || !idle {
		return cmp.Or(err, errSpared)
	}
	before := plan.Bookings()
	// The message below says more than that it has ended.
	plan.ActOn(planner.BookingID(id), access.Actor{ID: gpus[0].Holder.OwnerID})
	plan.Release(planner.BookingID(id))
	if !slices.ContainsFunc(before, func(was planner.Booking) bool { return gains(was, plan) }) {
		return errSpared
	}
	b, err := loadParty(ctx, tx, id)
	if err != nil {
		return err
	}
	text := "Reclaimed: its GPUs had been idle since " + b.moment(row.Since, tx) + ", and someone was waiting for them."
	return errors.Join(
		schedule.Note(ctx, tx, id, "reclaimed", text), plan.Save(ctx, tx), b.tell(ctx, tx, "reclaimed", text),
		findingdb.New(tx).CloseFindings(ctx, new(tx.Now()), []int64{row.ID}), tx.Audit(ctx, change.Event{Subject: schedule.Subject(id), After: text}))
}

// stillIdle looks again, under the plan's lock, at the newest readings, the policy and the keeps.
func stillIdle(ctx context.Context, tx *change.Tx, row findingdb.Finding) (bool, error) {
	gpus, err := span.Look(ctx, tx, tx.Now(), span.Selection{BookingID: *row.BookingID})
	if err != nil || slices.ContainsFunc(gpus, func(gpu span.GPU) bool { return tx.Now().Sub(gpu.Read.To) > freshEvidence }) {
		return false, err
	}
	rules, err := loadRules(ctx, tx)
	if err != nil {
		return false, err
	}
	signs, err := idleSigns(ctx, tx, gpus, rules, tx.Now())
	return len(signs) == 1 && signs[0].key == row.Key && signs[0].policy.Action == policy.Reclaim, err
}

// gains reports whether a booking that waited now runs, or is promised an earlier start.
func gains(was planner.Booking, plan *schedule.Plan) bool {
	is, live := plan.Booking(was.ID)
	return live && was.Run == nil && (is.Run != nil || is.Promise != nil && (was.Promise == nil || is.Promise.Start < was.Promise.Start))
}

// Keep answers a warning of reclaim: the booking is left alone for as long as its
// policy lets one be idle, and is warned again before anything happens.
func (f *Findings) Keep(ctx context.Context, actor access.Actor, id int64) error {
	return f.db.Do(ctx, actor, "finding.keep", func(tx *change.Tx) error {
		// With these locks it cannot cross with a reclaim, or be counted twice.
		if err := errors.Join(schedule.Lock(ctx, tx, 0), tx.Lock(ctx, change.LockFindings)); err != nil {
			return err
		}
		found, err := getOpen(ctx, tx, id)
		switch {
		case err != nil:
			return err
		case found.ReclaimFrom == nil:
			return problem.New(problem.Conflict, "Nothing is going to be reclaimed, so there is nothing to keep.")
		case found.KeepsLeft == 0:
			return problem.New(problem.Conflict, "This booking has been kept as often as the policy allows. Use its GPUs, or release them.")
		case !found.MayKeep:
			return problem.New(problem.Forbidden, "Only its owner, a lead of the team %s or an admin may keep this booking.", found.Team)
		}
		type keeps struct {
			Left int `json:"keeps_left"`
		}
		q := findingdb.New(tx)
		return errors.Join(
			q.InsertKeep(ctx, found.BookingID, tx.Now().Add(found.rule.After)), q.CloseFindings(ctx, new(tx.Now()), []int64{id}),
			schedule.Note(ctx, tx, found.BookingID, "kept", "Kept although idle, for "+period.Spoken(found.rule.After)+" more."),
			tx.Audit(ctx, change.Event{Subject: schedule.Subject(found.BookingID), Before: keeps{found.KeepsLeft}, After: keeps{found.KeepsLeft - 1}}))
	})
}
