package insight

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/insightdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// Demand is the requests to one pool that one cause refused, or made wait.
type Demand struct {
	Pool     string
	Cause    planner.Cause
	Refused  bool
	Requests int
	// GPUSeconds is what they asked for, but for those without an end.
	GPUSeconds int64
	// MeanWait is from the request to its start, its cancelling, or now.
	MeanWait time.Duration
}

// UnmetDemand sums up the requests of an interval that did not get GPUs when they asked.
func (i *Insight) UnmetDemand(ctx context.Context, actor access.Actor, during period.Interval) ([]Demand, error) {
	if err := i.db.Check(ctx, actor, "demand.read", actor.RequireViewer()); err != nil {
		return nil, err
	}
	if during.To.Before(during.From) {
		return nil, problem.Field("to", "must not be before from")
	}
	rows, err := insightdb.New(i.db).UnmetDemand(ctx, i.db.Now(), during.From, during.To)
	if err != nil {
		return nil, fmt.Errorf("sum up unmet demand: %w", err)
	}
	demand := make([]Demand, len(rows))
	for n, row := range rows {
		demand[n] = Demand{
			Pool: row.Pool, Cause: planner.Cause(row.Cause), Refused: row.Refused, Requests: row.Requests,
			GPUSeconds: row.GPUSeconds, MeanWait: time.Duration(row.WaitedSeconds/int64(row.Requests)) * time.Second,
		}
	}
	return demand, nil
}

// UnmetDays is how far back RecentUnmetDemand looks.
const UnmetDays = 30

var unmetAnswer = answer.Kind{Name: "unmet demand", Every: 15 * time.Minute}

// RecentUnmetDemand is the UnmetDemand of the last UnmetDays.
func (i *Insight) RecentUnmetDemand(ctx context.Context, actor access.Actor) ([]Demand, error) {
	if err := i.db.Check(ctx, actor, "demand.read", actor.RequireViewer()); err != nil {
		return nil, err
	}
	return answer.Get(ctx, i.db, unmetAnswer, UnmetDays, func() ([]Demand, error) {
		// The interval is half-open, and must take in this very second.
		now := i.db.Now()
		return i.UnmetDemand(ctx, actor, period.Interval{From: now.AddDate(0, 0, -UnmetDays), To: now.Add(time.Second)})
	})
}

// Classes lists the classes, highest rank first.
func (i *Insight) Classes(ctx context.Context, actor access.Actor) ([]policy.Class, error) {
	if err := i.db.Check(ctx, actor, "class.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	return policy.ListClasses(ctx, i.db)
}
