package impact

import (
	"cmp"
	"context"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// MaintenanceInput asks for a cordon or a window.
type MaintenanceInput struct {
	Kind fleet.MaintenanceKind
	fleet.Target
	// Start and Duration are a window's. Without a start it begins as soon as notice allows.
	Start    *time.Time
	Duration string
	Reason   string
}

// Planned is maintenance, and what it does to bookings.
type Planned struct {
	fleet.Maintenance
	GPUs    int
	Effects []Effect
}

// PlanMaintenance adds a cordon or a window. A dry run only shows what that would do.
func (i *Impact) PlanMaintenance(ctx context.Context, actor access.Actor, in MaintenanceInput, dryRun bool) (planned Planned, err error) {
	err = i.do(ctx, actor, "maintenance.plan", dryRun, func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		planned.Effects, err = replanning(ctx, tx, in.Kind, in.Target, func(reach fleet.Reach) error {
			m, err := in.check(ctx, tx, reach.Held)
			if err == nil {
				planned.Maintenance, err = fleet.AddMaintenance(ctx, tx, reach, m)
			}
			planned.GPUs = len(reach.GPUIDs)
			return err
		})
		return err
	})
	if dryRun {
		planned.ID = 0
	}
	return planned, err
}

// EndMaintenance lifts a cordon, ends a window early, or calls one off.
func (i *Impact) EndMaintenance(ctx context.Context, actor access.Actor, id int64) error {
	return i.db.Do(ctx, actor, "maintenance.end", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		m, err := fleet.FindMaintenance(ctx, tx, id, i.db.Now())
		if err != nil {
			return err
		}
		end := func(fleet.Reach) error { return fleet.EndMaintenance(ctx, tx, m) }
		if _, err := fleet.Locate(ctx, tx, m.Target); problem.Is(err, problem.Invalid) {
			// Its GPU has been retired, so no plan depends on it.
			return end(fleet.Reach{})
		}
		_, err = replanning(ctx, tx, m.Kind, m.Target, end)
		return err
	})
}

func (in MaintenanceInput) check(ctx context.Context, tx *change.Tx, held bool) (fleet.Maintenance, error) {
	m := fleet.Maintenance{Kind: in.Kind, Start: tx.Now(), Reason: in.Reason}
	switch err := problem.CheckText("reason", in.Reason); {
	case err != nil:
		return m, err
	case in.Kind == fleet.Cordon && (in.Start != nil || in.Duration != ""):
		return m, problem.Field("kind", "a cordon lasts from now until it is lifted; for a start and a duration, plan a window")
	case in.Kind == fleet.Cordon:
		return m, nil
	case in.Kind != fleet.Window:
		return m, problem.Field("kind", "must be cordon or window, not %.20q", in.Kind)
	}
	length, err := period.ParseDuration(in.Duration)
	if err != nil {
		return m, problem.Field("duration", "%v", err)
	}
	const grace = 5 * time.Minute
	asked := cmp.Or(in.Start, &m.Start).Truncate(time.Second)
	switch {
	case length == period.Open:
		return m, problem.Field("duration", "a window must have an end; to keep GPUs out of use for good, cordon them")
	case asked.Before(m.Start.Add(-grace)):
		return m, problem.Field("start", "lies in the past")
	case asked.After(m.Start.AddDate(10, 0, 0)):
		return m, problem.Field("start", "lies more than ten years ahead")
	}
	settings, err := org.LoadSettings(ctx, tx)
	if held {
		m.Start = m.Start.Add(settings.Notice)
	}
	if asked.After(m.Start) {
		m.Start = asked.UTC()
	}
	m.End = new(m.Start.Add(length))
	return m, err
}

// replanning runs alter with the plans of a target's pools locked and up to
// date, plans them again, and says what that did.
func replanning(ctx context.Context, tx *change.Tx, kind fleet.MaintenanceKind, target fleet.Target, alter func(fleet.Reach) error) ([]Effect, error) {
	// All plans, since which pools the target is in can change until they are locked.
	if err := schedule.Lock(ctx, tx, 0); err != nil {
		return nil, err
	}
	reach, err := fleet.Locate(ctx, tx, target)
	if err != nil {
		return nil, err
	}
	before, err := advance(ctx, tx, reach.PoolIDs)
	if err != nil {
		return nil, err
	}
	if reach, err = fleet.Locate(ctx, tx, target); err != nil {
		return nil, err
	}
	if err := alter(reach); err != nil {
		return nil, err
	}
	after, err := advance(ctx, tx, reach.PoolIDs)
	if err != nil {
		return nil, err
	}
	dirty := usage.Marks{}
	for _, id := range reach.GPUIDs {
		dirty.Add(id, tx.Now())
	}
	if err := usage.MarkDirty(ctx, tx, dirty); err != nil {
		return nil, err
	}
	return effects(ctx, tx, before, after, comparison{schedule.IDs[planner.GPUID](reach.GPUIDs), kind == fleet.Cordon, tx.Now(), tx.Actor.Zone})
}
