package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/opsdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/answer"
)

// Sweep is work that recurs. Each starts from what the database holds, and so
// catches up after any pause.
type Sweep struct {
	Name, Does string
	Every      time.Duration
}

// The sweeps.
var (
	SweepPlans    = Sweep{"plans", "Starts and ends bookings, moves the queue up, and lets unanswered requests lapse", 5 * time.Second}
	SweepNodes    = Sweep{"nodes", "Withdraws nodes that have gone silent", 15 * time.Second}
	SweepSpans    = Sweep{"spans", "Compares bookings with the agents' reports", 15 * time.Second}
	SweepCharges  = Sweep{"charges", "Posts held time to the ledger", 15 * time.Second}
	SweepFindings = Sweep{"findings", "Opens and closes findings, and reclaims idle GPUs", 15 * time.Second}
	SweepMessages = Sweep{"messages", "Hands waiting messages to email and webhooks", 5 * time.Second}
	SweepEndings  = Sweep{"endings", "Tells owners that a booking ends soon", 30 * time.Second}
	SweepBudgets  = Sweep{"budgets", "Sends budget alerts and draft statements", time.Minute}
	SweepLevels   = Sweep{"levels", "Tells the admins of service levels that are missed", 5 * time.Minute}
	SweepHours    = Sweep{"hours", "Sums readings by hour, and packs them", 5 * time.Minute}
	SweepAnswers  = Sweep{"answers", "Works out a large site’s reports ahead", answer.RenewEvery}
	SweepElastic  = Sweep{"elastic", "Works out the nodes that elastic pools want, and drains the others", 15 * time.Second}
	SweepPeaks    = Sweep{"peaks", "Sums past runs for the timeline and the quota review", 15 * time.Minute}
	SweepDigests  = Sweep{"digests", "Sends each team’s leads the digest of last week, and reminds admins of forecasts to review", 15 * time.Minute}
	SweepExpiries = Sweep{"expiries", "Warns owners of tokens and service accounts that end soon", 5 * time.Minute}
	SweepPrune    = Sweep{"prune", "Drops old readings, old messages and expired logins", time.Hour}

	Sweeps = []Sweep{SweepPlans, SweepNodes, SweepElastic, SweepSpans, SweepFindings, SweepCharges, SweepMessages, SweepEndings, SweepBudgets, SweepLevels, SweepHours, SweepAnswers, SweepPeaks, SweepDigests, SweepExpiries, SweepPrune}
)

// SweepStatus is how a sweep has been doing.
type SweepStatus struct {
	Sweep
	// SucceededAt is nil if it never has.
	SucceededAt *time.Time
	// Failure is the error of its last round, if that failed.
	Failure string
	// Stalled says that it has missed several rounds.
	Stalled bool
}

// RecordSweep notes how a round of a sweep went.
func (o *Ops) RecordSweep(ctx context.Context, actor access.Actor, sweep Sweep, failure error) error {
	if err := o.db.Check(ctx, actor, "sweep.record", actor.RequireAdmin()); err != nil {
		return err
	}
	if failure != nil {
		return opsdb.New(o.db).SweepFailed(ctx, sweep.Name, failure.Error())
	}
	return opsdb.New(o.db).SweepSucceeded(ctx, sweep.Name, new(o.db.Now()))
}

// SweepStatuses reports on every sweep.
func (o *Ops) SweepStatuses(ctx context.Context, actor access.Actor) ([]SweepStatus, error) {
	if err := o.db.Check(ctx, actor, "sweep.list", actor.RequireOverseer()); err != nil {
		return nil, err
	}
	rows, err := opsdb.New(o.db).Sweeps(ctx)
	if err != nil {
		return nil, fmt.Errorf("list sweeps: %w", err)
	}
	statuses := make([]SweepStatus, len(Sweeps))
	for i, sweep := range Sweeps {
		status, last := SweepStatus{Sweep: sweep}, o.startedAt
		for _, row := range rows {
			if row.Name != sweep.Name {
				continue
			}
			if status.SucceededAt = row.SucceededAt; row.SucceededAt != nil {
				last = *row.SucceededAt
			}
			status.Failure = row.Failure
		}
		status.Stalled = o.db.Now().Sub(last) > 3*sweep.Every+time.Minute
		statuses[i] = status
	}
	return statuses, nil
}
