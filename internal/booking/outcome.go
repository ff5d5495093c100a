package booking

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Outcome is how a booking's command ended. It is empty if nothing has said.
type Outcome string

// The outcomes.
const (
	Completed Outcome = "completed"
	Failed    Outcome = "failed"
	// Interrupted is a command that lost its GPUs before it was done.
	Interrupted Outcome = "interrupted"
	// Stopped is a command that its owner ended with a signal.
	Stopped Outcome = "stopped"
)

// Result is an outcome, with the command's exit code if that is known.
type Result struct {
	Outcome  Outcome `json:"outcome"`
	ExitCode *int    `json:"exit_code,omitempty"`
}

// Words is the result as it stands in a sentence, or empty if there is none.
func (r Result) Words() string {
	if r.ExitCode == nil || r.Outcome == Completed {
		return string(r.Outcome)
	}
	return fmt.Sprintf("%s, with exit code %d", r.Outcome, *r.ExitCode)
}

func (r Result) check() error {
	switch {
	case r.Outcome != Completed && r.Outcome != Failed && r.Outcome != Interrupted && r.Outcome != Stopped:
		return problem.Field("outcome", "must be completed, failed, interrupted or stopped, not %.40q", r.Outcome)
	case r.ExitCode == nil:
		return nil
	case *r.ExitCode < 0 || *r.ExitCode > 255:
		return problem.Field("exit_code", "must be from 0 to 255")
	case r.Outcome == Completed && *r.ExitCode != 0:
		return problem.Field("exit_code", "must be 0 for a command that completed")
	}
	return nil
}

// RecordOutcome notes how the command of a booking that has run ended, in place
// of any earlier result. It releases nothing, and doing it again changes nothing.
func (b *Bookings) RecordOutcome(ctx context.Context, actor access.Actor, id int64, in Result) (Booking, error) {
	// Its start may have come since the last sweep.
	if err := b.schedule.CatchUp(ctx); err != nil {
		return Booking{}, err
	}
	return b.change(ctx, actor, "booking.outcome", id, func(tx *change.Tx, _ *schedule.Plan, was Booking) error {
		if err := in.check(); err != nil {
			return err
		}
		if !was.HasRun() {
			return problem.New(problem.Conflict, "This booking has not run, so it has no outcome.")
		}
		changed, err := bookingdb.New(tx).SetOutcome(ctx, string(in.Outcome), in.ExitCode, id)
		if err != nil || changed == 0 {
			return err
		}
		if err := schedule.Note(ctx, tx, id, "outcome", "The outcome of its command: "+in.Words()+"."); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: schedule.Subject(id), Before: was.Result, After: in})
	})
}
