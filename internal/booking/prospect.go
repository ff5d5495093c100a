package booking

import (
	"context"
	"time"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// Prospect is when a request could start.
type Prospect struct {
	Request Input
	// Start is what would be promised; nil if nothing would be.
	Start     *time.Time
	StartsNow bool
	// NearData says that the request is kept to the nodes that its data is on.
	NearData bool
	// Reason is nil if it starts now.
	Reason *Reason
}

// Prospects says when a request could start with each of several numbers of GPUs.
// All are asked of one snapshot of the plan, each as if the others were not. Budgets are left aside.
func (b *Bookings) Prospects(ctx context.Context, actor access.Actor, in Input, sizes []int) ([]Prospect, error) {
	in.GPUs = 1
	r, err := resolve(ctx, b.db, actor, in)
	if err != nil {
		return nil, err
	}
	prospects := make([]Prospect, len(sizes))
	return prospects, b.askPlan(ctx, r, func(plan *schedule.Plan, planned planner.Request) error {
		for i, gpus := range sizes {
			r.GPUs, planned.GPUs = gpus, gpus
			start, reason := plan.Prospect(planned)
			prospects[i] = Prospect{Request: r.Input, Start: schedule.TimeOrNil(start), StartsNow: reason == nil, NearData: r.keptNearData()}
			if reason != nil {
				prospects[i].Reason = new(r.scene().explain(*reason))
			}
		}
		return nil
	})
}
