package api

import (
	"context"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) efficiencyRoutes() {
	handle(a, route{method: http.MethodGet, path: "/efficiency", id: "get-efficiency", summary: "Get where GPU time went, in hours and money"}, a.efficiency)
}

func (a *api) efficiency(ctx context.Context, actor access.Actor, in *struct {
	From time.Time `query:"from" doc:"By default a week before to."`
	To   time.Time `query:"to" doc:"Cut at now, which is the default."`
	Pool string    `query:"pool"`
	Team string    `query:"team"`
},
) (wire.Efficiency, error) {
	e, err := a.Insight.Efficiency(ctx, actor, insight.EfficiencyQuery{Interval: period.Interval{From: in.From, To: in.To}, Pool: in.Pool, Team: in.Team})
	if err != nil {
		return wire.Efficiency{}, err
	}
	return efficiencyOut(e), nil
}

func efficiencyOut(e insight.Efficiency) wire.Efficiency {
	worth := func(w insight.Worth) wire.Worth {
		out := wire.Worth{GPUSeconds: w.GPUSeconds, UnpricedGPUSeconds: w.UnpricedSeconds}
		if !w.Hidden {
			out.Amount = new(e.Currency.Plain(w.Amount))
		}
		return out
	}
	cause := func(c insight.CauseTime) wire.CauseTime {
		return wire.CauseTime{Cause: string(c.Cause), Worth: worth(c.Worth)}
	}
	return wire.Efficiency{
		From: e.From.UTC(), To: e.To.UTC(), Currency: e.Currency.Code, Timezone: e.Zone.String(), IdleByHour: weekOut(e.Week),
		Steps:       eachOut(e.Steps, func(s insight.Step) wire.Step { return wire.Step{Name: s.Name, Loss: s.Loss, Worth: worth(s.Worth)} }),
		IdleByCause: eachOut(e.IdleCauses, cause), FreeByCause: eachOut(e.FreeCauses, cause),
		IdleByTeam: eachOut(e.Teams, func(t insight.TeamTime) wire.TeamTime {
			return wire.TeamTime{Team: t.Team, HeldSeconds: t.HeldSeconds, BusySeconds: t.BusySeconds, Worth: worth(t.Idle)}
		}),
		Wastes: eachOut(e.Wastes, func(w insight.Waste) wire.Waste {
			return wire.Waste{
				State: string(w.State), Cause: string(w.Cause), Since: w.Since.UTC(), BookingID: idOrEmpty(w.BookingID),
				Team: w.Team, Node: w.Node, Pool: w.Pool, GPUs: w.GPUs, Worth: worth(w.Worth),
			}
		}),
		LightServices: eachOut(e.LightServices, func(s insight.LightService) wire.LightService {
			return wire.LightService{
				BookingID: idOut(s.BookingID), Team: s.Team, Pool: s.Pool, GPUs: s.GPUs,
				ObservedS: s.Seconds, MeanUtilization: s.Utilization, PeakMemoryMiB: s.PeakMiB, MemoryMiB: s.MemoryMiB,
			}
		}),
	}
}

func weekOut(week [7][24]insight.HourTime) []wire.HourTime {
	out := []wire.HourTime{}
	for day, hours := range week {
		for hour, t := range hours {
			if t.HeldSeconds > 0 {
				out = append(out, wire.HourTime{Weekday: day + 1, Hour: hour, HeldSeconds: t.HeldSeconds, IdleSeconds: t.IdleSeconds})
			}
		}
	}
	return out
}

func (a *api) setIdlePolicy(ctx context.Context, actor access.Actor, in *struct{ Body wire.IdlePolicy }) (Done, error) {
	return Done{}, a.Impact.SetIdlePolicy(ctx, actor, idleIn(in.Body))
}

func (a *api) tryIdlePolicy(ctx context.Context, actor access.Actor, in *struct{ Body wire.IdlePolicy }) (wire.IdleTrial, error) {
	trial, err := a.Impact.TryIdlePolicy(ctx, actor, idleIn(in.Body))
	return wire.IdleTrial{
		From: trial.From, To: trial.To, Warnings: trial.Warnings, Reclaims: trial.Reclaims, WonSeconds: trial.WonSeconds,
		Bookings: eachOut(trial.Bookings, func(b impact.IdleBooking) wire.IdleBooking {
			return wire.IdleBooking{BookingID: idOut(b.ID), Warnings: b.Warnings, ReclaimedAt: b.ReclaimedAt, WonSeconds: b.WonSeconds, WorkedLater: b.WorkedLater}
		}),
	}, err
}
