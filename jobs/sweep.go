package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/features"
)

const recordTimeout = 5 * time.Second

// Sweep does one round of the named sweep, and records how it went.
func Sweep(ctx context.Context, f *features.All, name string) error {
	i := slices.IndexFunc(ops.Sweeps, func(sweep ops.Sweep) bool { return sweep.Name == name })
	if i < 0 {
		return fmt.Errorf("there is no sweep %q", name)
	}
	sweep := ops.Sweeps[i]
	var failure error
	for _, step := range steps(f, sweep) {
		failure = errors.Join(failure, step(ctx, access.AsSystem()))
	}
	// A round that has run out of time is the one that most needs recording.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	return errors.Join(failure, f.Ops.RecordSweep(ctx, access.AsSystem(), sweep, failure))
}

type step func(context.Context, access.Actor) error

func steps(f *features.All, sweep ops.Sweep) []step {
	switch sweep {
	case ops.SweepPlans:
		return []step{func(ctx context.Context, _ access.Actor) error { return f.Schedule.CatchUp(ctx) }, f.Schedule.Tidy, f.Schedule.RefreshOutlooks, f.Approvals.Lapse}
	case ops.SweepNodes:
		return []step{f.Fleet.MarkSilent}
	case ops.SweepElastic:
		return []step{f.Elastic.Review}
	case ops.SweepSpans:
		return []step{f.Spans.Rebuild}
	case ops.SweepFindings:
		return []step{f.Findings.Review, f.Findings.MakeUp, f.Findings.Reclaim}
	case ops.SweepMessages:
		return []step{f.Channels.Dispatch}
	case ops.SweepEndings:
		return []step{f.Inbox.RemindOfEndings}
	case ops.SweepBudgets:
		return []step{f.Budgets.Alert, f.Chargeback.SendDrafts}
	case ops.SweepLevels:
		return []step{f.Levels.Alert}
	case ops.SweepHours:
		return []step{f.Spans.SumHours, f.Spans.PackReadings, f.Insight.SumSpans, f.Capacity.SumDemand}
	case ops.SweepPeaks:
		return []step{f.Insight.SumPeaks}
	case ops.SweepAnswers:
		return []step{f.RenewAnswers}
	case ops.SweepDigests:
		return []step{f.Insight.SendDigests, f.Capacity.RemindOfReviews}
	case ops.SweepExpiries:
		return []step{f.People.WarnOfExpiries}
	case ops.SweepCharges:
		return []step{f.Chargeback.Post}
	case ops.SweepPrune:
		return []step{f.Spans.Prune, f.Auth.Prune, f.Inbox.Prune}
	}
	return []step{func(context.Context, access.Actor) error { return fmt.Errorf("the sweep %s has no steps", sweep.Name) }}
}
