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

func (a *api) timelineRoutes() {
	handle(a, route{method: http.MethodGet, path: "/timeline", id: "get-timeline", summary: "Read who has which GPUs, and when"}, a.timeline)
}

type timelineRequest struct {
	From time.Time `query:"from" doc:"By default now."`
	To   time.Time `query:"to" doc:"By default a day after from, and at most 32 days."`
	By   string    `query:"by" enum:"node,team" default:"node"`
	Pool string    `query:"pool" doc:"Only this pool, with its rows however large it is."`
	Find string    `query:"q" doc:"Only the rows whose name contains this."`
	Page int       `query:"page" minimum:"1" default:"1" doc:"Of the pool's rows, 24 at a time."`
}

func (a *api) timeline(ctx context.Context, actor access.Actor, in *timelineRequest) (wire.Timeline, error) {
	t, err := a.Insight.Timeline(ctx, actor, insight.TimelineQuery{
		Interval: period.Interval{From: in.From, To: in.To}, By: insight.Grouping(in.By), Pool: in.Pool, Find: in.Find, Page: in.Page,
	})
	return wire.Timeline{From: t.From, To: t.To, Pools: eachOut(t.Pools, func(p insight.TimelinePool) wire.TimelinePool {
		return wire.TimelinePool{
			Name: p.Name, GPUs: p.GPUs, Open: p.Open, TotalRows: p.Total, Rows: eachOut(p.Rows, timelineRowOut), Expected: timelineRowOut(p.Expected),
			Curve: eachOut(p.Curve, func(l insight.Load) wire.Load {
				return wire.Load{From: l.From, To: l.To, Held: l.Held, Borrowed: l.Borrowed, Promised: l.Promised, Maintenance: l.Maintenance}
			}),
		}
	})}, err
}

func timelineRowOut(row insight.Row) wire.TimelineRow {
	uuids := func(b insight.Block) []string {
		if row.GPUs == nil {
			return nil
		}
		return eachOut(row.GPUs[b.Track:b.Track+b.Tracks], func(gpu insight.TrackGPU) string { return gpu.UUID })
	}
	if row.GPUs == nil {
		row.Gaps = nil // A team's is only a place to click on.
	}
	return wire.TimelineRow{
		Name: row.Name, More: row.More,
		Gaps: eachOut(row.Gaps, func(g insight.Block) wire.Gap { return wire.Gap{From: g.From, To: g.To, GPUUUIDs: uuids(g)} }),
		Bars: eachOut(row.Bars, func(b insight.Bar) wire.Bar {
			bar := wire.Bar{
				Kind: string(b.Kind), From: b.From, GPUs: b.GPUs, GPUUUIDs: uuids(b.Block),
				Title: b.Title, BookingID: idOrEmpty(b.BookingID), Owner: b.Owner, Team: b.Team, BusyGPUSeconds: row.BusySeconds(b),
			}
			if !b.Endless() {
				bar.To = &b.To
			}
			return bar
		}),
	}
}
