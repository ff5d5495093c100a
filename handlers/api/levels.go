package api

import (
	"context"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/constraint"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) levelRoutes() {
	const targets = "/service-levels/targets"
	handle(a, route{method: http.MethodGet, path: "/service-levels", id: "get-service-levels", summary: "Get how far targets are attained, and the waits"}, a.levels)
	handle(a, route{method: http.MethodGet, path: targets, id: "list-level-targets", summary: "List the service level targets"}, onList(a.Levels.List, levelTargetOut))
	handle(a, route{method: http.MethodPut, path: targets, id: "set-level-target", summary: "Make a target, or replace the one of its name"}, a.setLevelTarget)
	handle(a, route{method: http.MethodDelete, path: targets + "/{name}", id: "remove-level-target", summary: "Remove a target"}, a.removeLevelTarget)
	handle(a, route{method: http.MethodGet, path: "/constraint", id: "get-constraint", summary: "Get waiting by its cause, and the remedies in order"}, a.constraint)
}

type levelQuery struct {
	Range string `query:"range" doc:"How far back from now; 30d by default."`
	Pool  string `query:"pool"`
}

func (a *api) levels(ctx context.Context, actor access.Actor, in *levelQuery) (wire.Levels, error) {
	r, err := a.Levels.Report(ctx, actor, level.Query(*in))
	if err != nil {
		return wire.Levels{}, err
	}
	tally := func(t level.Tally) wire.LevelTally {
		return wire.LevelTally{Jobs: t.Jobs, Met: t.Met, Percent: t.Percent()}
	}
	return wire.Levels{
		From: r.From, To: r.To, Total: levelServiceOut(r.Total), Pools: eachOut(r.Pools, levelServiceOut),
		Refusals: eachOut(r.Refusals, func(row level.Refusal) wire.LevelRefusal { return wire.LevelRefusal(row) }),
		Targets: eachOut(r.Standings, func(s level.Standing) wire.LevelStanding {
			steps := eachOut(s.Steps, tally)
			for i := range steps {
				steps[i].From = new(r.Steps[i].From.UTC())
			}
			return wire.LevelStanding{
				LevelTarget: wire.LevelTarget(s.Input()), Status: string(s.Status()), BreachedAt: s.BreachedAt,
				Recent: tally(s.Recent), Whole: tally(s.Whole), Steps: steps,
			}
		}),
	}, nil
}

func levelServiceOut(s level.Service) wire.LevelService {
	out := wire.LevelService{
		Pool: s.Pool, Started: s.Started, Imported: s.Imported, WaitUnknown: s.WaitUnknown,
		Waiting: s.Waiting, WaitingGPUs: s.WaitingGPUs, OldestWaitS: int64(s.Oldest / time.Second),
		Refused: s.Refused, RefusedGPUSeconds: s.RefusedGPUSeconds, Interruptions: s.Interruptions,
		Completed: s.Completed, Failed: s.Failed, Other: s.Other,
	}
	if s.P50 != nil {
		out.P50WaitS, out.P95WaitS = new(int64(*s.P50/time.Second)), new(int64(*s.P95/time.Second))
	}
	return out
}

func levelTargetOut(t level.Target) wire.LevelTarget { return wire.LevelTarget(t.Input()) }

func (a *api) setLevelTarget(ctx context.Context, actor access.Actor, in *struct{ Body wire.LevelTarget }) (wire.LevelTarget, error) {
	target, err := a.Levels.Set(ctx, actor, level.Input(in.Body))
	return wire.LevelTarget(target.Input()), err
}

func (a *api) removeLevelTarget(ctx context.Context, actor access.Actor, in *struct {
	Name string `path:"name"`
},
) (Done, error) {
	return Done{}, a.Levels.Remove(ctx, actor, in.Name)
}

func (a *api) constraint(ctx context.Context, actor access.Actor, in *levelQuery) (wire.Constraint, error) {
	r, err := a.Constraint.Report(ctx, actor, level.Query(*in))
	share := func(s constraint.Share) wire.ConstraintShare {
		return wire.ConstraintShare{Cause: string(s.Cause), Remedy: s.Cause.Words().Remedy, GPUSeconds: s.GPUSeconds, Bookings: s.Bookings, Pool: s.Pool}
	}
	return wire.Constraint{
		From: r.From, To: r.To, Bookings: r.Bookings, KnownGPUSeconds: r.Known, UnknownGPUSeconds: r.Unknown,
		Causes: eachOut(r.Shares, share), Remedies: eachOut(r.Remedies(), share),
		Starved: eachOut(r.Starved, func(s constraint.StarvedTime) wire.ConstraintStarved { return wire.ConstraintStarved(s) }),
		Longest: eachOut(r.Longest, func(w constraint.Waiter) wire.ConstraintWaiter {
			return wire.ConstraintWaiter{BookingID: idOut(w.BookingID), Cause: string(w.Cause), GPUSeconds: w.GPUSeconds}
		}),
	}, err
}
