package demo

import (
	"context"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/planning/capacity"
)

// seedForecast adds made-up prices of renting, plans and growth, and a forecast that is old enough to review.
func seedForecast(ctx context.Context, f *features.All, now time.Time) error {
	system := access.AsSystem()
	for _, p := range []struct{ pool, onDemand, committed, spot, growth string }{
		{"h100", "4.20", "2.90", "1.70", "10"}, {"a100", "2.30", "1.60", "0.90", "0"}, {"l40s", "1.30", "0.90", "0.55", "15"},
	} {
		if err := f.Capacity.SetRents(ctx, system, p.pool, capacity.Rents{
			Source: "made up for the demo", OnDemand: p.onDemand, Committed: p.committed, Spot: p.spot, Transfer: "0.08",
			StoragePerMonth: "600", InterruptionsPerDay: "2", MinutesLost: "35", ImportedPercent: "15",
		}); err != nil {
			return err
		}
		if err := f.Capacity.Assume(ctx, system, p.pool, capacity.AssumptionsInput{GrowthPercent: p.growth}); err != nil {
			return err
		}
	}
	old := capacity.SaveInput{Pool: "h100", Name: "Budget round (simulated)", Months: capacity.MostAhead}
	if _, err := f.Capacity.SaveAsOf(ctx, system, old, now.AddDate(0, -4, 0)); err != nil {
		return err
	}
	in := func(months int) string { return period.MonthOf(now, time.UTC).Add(months).String() }
	for _, d := range []capacity.DeploymentInput{
		{Team: "language", Pool: "h100", Name: "Atlas 2 pre-training", Kind: capacity.Training, GPUs: 8, HeldPercent: 90, From: in(3), Until: in(6)},
		{Team: "vision", Pool: "l40s", Name: "Frames in production", Kind: capacity.Serving, GPUs: 4, HeldPercent: 100, From: in(2)},
		{Team: "robotics", Pool: "a100", Name: "Grasping simulator", Kind: capacity.Training, GPUs: 8, HeldPercent: 50, From: in(5)},
	} {
		if _, err := f.Capacity.AddDeployment(ctx, system, d); err != nil {
			return err
		}
	}
	return nil
}
