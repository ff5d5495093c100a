package features

import (
	"context"
	"errors"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/planning/output"
)

// RenewAnswers works out ahead what the pages about efficiency and planning show when they are opened.
func (f *All) RenewAnswers(ctx context.Context, actor access.Actor) error {
	return f.Answers.Renew(ctx, actor, func(ctx context.Context) error {
		experiments, err := f.Experiment.List(ctx, actor)
		err = errors.Join(err,
			failure(f.Insight.Efficiency(ctx, actor, insight.EfficiencyQuery{})),
			failure(f.Insight.RecentUnmetDemand(ctx, actor)),
			failure(f.Levels.Report(ctx, actor, level.Query{})),
			failure(f.Constraint.Report(ctx, actor, level.Query{})),
			failure(f.Capacity.Forecasts(ctx, actor, capacity.MostAhead)),
			failure(f.Capacity.AllTiers(ctx, actor, capacity.MostAhead)),
			failure(f.Output.Summary(ctx, actor, output.DefaultDays)),
		)
		for _, e := range experiments {
			err = errors.Join(err, failure(f.Experiment.Result(ctx, actor, e.ID)))
		}
		return err
	})
}

func failure[T any](_ T, err error) error { return err }
