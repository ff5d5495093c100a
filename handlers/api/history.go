package api

import (
	"context"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) historyRoutes() {
	handle(a, route{method: http.MethodGet, path: "/gpus/{uuid}/history", id: "get-gpu-history", summary: "Read a GPU's history"}, a.gpuHistory)
	handle(a, route{method: http.MethodGet, path: "/nodes/{node}/history", id: "get-node-history", summary: "Read a node's history"}, a.nodeHistory)
	handle(a, route{method: http.MethodGet, path: "/bookings/{id}/history", id: "get-booking-history", summary: "Read what a booking's GPUs did while it held them"}, a.bookingHistory)
	handle(a, route{method: http.MethodGet, path: "/bookings/{id}/verdict", id: "get-verdict", summary: "Say how well a booking has used its GPUs"}, a.verdict)
}

// HistoryRange is the part of a query that says how much history is wanted.
type HistoryRange struct {
	From time.Time `query:"from" doc:"By default a day before the end, or a booking's start."`
	To   time.Time `query:"to" doc:"By default now."`
}

func (a *api) gpuHistory(ctx context.Context, actor access.Actor, in *struct {
	UUID string `path:"uuid"`
	HistoryRange
},
) (wire.History, error) {
	return a.history(ctx, actor, insight.Subject{GPUUUID: in.UUID}, in.HistoryRange)
}

func (a *api) nodeHistory(ctx context.Context, actor access.Actor, in *struct {
	Node string `path:"node"`
	HistoryRange
},
) (wire.History, error) {
	return a.history(ctx, actor, insight.Subject{Node: in.Node}, in.HistoryRange)
}

func (a *api) bookingHistory(ctx context.Context, actor access.Actor, in *struct {
	ByID
	HistoryRange
},
) (wire.History, error) {
	id, err := in.parse("booking")
	if err != nil {
		return wire.History{}, err
	}
	return a.history(ctx, actor, insight.Subject{BookingID: id}, in.HistoryRange)
}

func (a *api) history(ctx context.Context, actor access.Actor, of insight.Subject, in HistoryRange) (wire.History, error) {
	h, err := a.Insight.History(ctx, actor, of, period.Interval{From: in.From.Truncate(time.Second), To: in.To.Truncate(time.Second)})
	return wire.History{
		From: h.From, To: h.To, StepS: int64(h.Step / time.Second),
		Points: eachOut(h.Points, func(p insight.Point) wire.Point { return wire.Point(p) }),
		Events: eachOut(h.Events, func(e insight.HealthEvent) wire.HealthEvent { return wire.HealthEvent(e) }),
		GPUs: eachOut(h.Lanes, func(l insight.Lane) wire.Lane {
			return wire.Lane{UUID: l.UUID, Node: l.Node, Index: l.Index, States: eachOut(l.Stretches, func(s insight.Stretch) wire.Stretch {
				return wire.Stretch{From: s.From, To: s.To, State: string(s.State), Cause: string(s.Cause)}
			})}
		}),
		Runs: eachOut(h.Runs, func(o insight.Run) wire.Run {
			return wire.Run{BookingID: idOut(o.BookingID), Owner: o.Owner, Team: o.Team, GPUs: o.GPUs, From: o.From, To: o.To}
		}),
	}, err
}

func (a *api) verdict(ctx context.Context, actor access.Actor, in *ByID) (wire.Verdict, error) {
	id, err := in.parse("booking")
	if err != nil {
		return wire.Verdict{}, err
	}
	v, err := a.Insight.Verdict(ctx, actor, id)
	return wire.Verdict{
		Times: eachOut(v.Times, func(t insight.StateTime) wire.StateTime {
			return wire.StateTime{State: string(t.State), Cause: string(t.Cause), GPUSeconds: t.Seconds}
		}),
		Remarks: eachOut(v.Remarks, func(r insight.Remark) wire.Remark {
			return wire.Remark{Kind: string(r.Kind), Summary: r.Summary, Advice: r.Advice, Pool: r.Pool}
		}),
	}, err
}
