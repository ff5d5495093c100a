package api

import (
	"context"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

func (a *api) fleetRoutes() {
	handle(a, route{method: http.MethodGet, path: "/gpus", id: "list-gpus", summary: "List GPUs, with their state now"}, a.listGPUs)
	handle(a, route{method: http.MethodGet, path: "/pools", id: "list-pools", summary: "List pools, with each team's quota and use"}, onList(a.Insight.Pools, poolOut))
	handle(a, route{method: http.MethodGet, path: "/nodes", id: "list-nodes", summary: "List nodes"}, onList(a.Fleet.Nodes, nodeOut))
	handle(a, route{method: http.MethodGet, path: "/accounting", id: "get-accounting", summary: "Add up GPU-seconds by state"}, a.accounting)
}

// Where is the part of a query that picks GPUs.
type Where struct {
	Pool string `query:"pool"`
	Node string `query:"node"`
}

func (a *api) listGPUs(ctx context.Context, actor access.Actor, in *struct {
	Where
	Paging
},
) (wire.List[wire.GPU], error) {
	offset, err := in.position()
	if err != nil {
		return wire.List[wire.GPU]{}, err
	}
	gpus, next, err := a.Spans.Page(ctx, actor, span.Where(in.Where), offset, in.Limit)
	return listOf(gpus, next, func(gpu span.GPU) wire.GPU {
		out := wire.GPU{
			UUID: gpu.UUID, Node: gpu.Node, Index: gpu.Index, Pool: gpu.Pool, Model: gpu.Model, State: string(gpu.State), Cause: string(gpu.Cause),
			MemoryMiB: gpu.MemoryMiB, Utilization: gpu.Utilization,
		}
		if gpu.Holder != nil {
			out.BookingID = new(idOut(gpu.Holder.BookingID))
		}
		return out
	}), err
}

func poolOut(p insight.Pool) wire.Pool {
	out := wire.Pool{
		Name: p.Name, Models: p.Models, GPUs: p.GPUs, Free: p.States[span.Free], Held: p.Held, Busy: p.Busy,
		Waiting: p.Waiting, Teams: []wire.Share{},
	}
	if p.Rate != nil {
		out.PerGPUHour = new(p.Rate.String())
	}
	for _, s := range p.Teams {
		out.Teams = append(out.Teams, wire.Share{
			Team: s.Team, Quota: s.Quota, BorrowLimit: s.BorrowLimit, Held: s.Held, Borrowed: s.Borrowed, Waiting: s.Waiting,
			PersonCap: s.PersonCap, Weight: s.Weight.String(), FairShare: s.FairShare,
		})
	}
	return out
}

func nodeOut(n fleet.Node) wire.Node {
	return wire.Node{
		Name: n.Name, GPUs: n.GPUs, Silent: n.Silent, Retired: n.Retired, LastReportAt: n.HeardAt, AgentVersion: n.AgentVersion, Driver: n.Driver,
		Labels: n.Labels, Enforcing: n.Enforcing, ClockAheadS: int64(n.ClockAhead / time.Second),
	}
}

func (a *api) accounting(ctx context.Context, actor access.Actor, in *struct {
	From time.Time `query:"from" required:"true"`
	To   time.Time `query:"to" required:"true"`
	Where
},
) (wire.Accounting, error) {
	during := period.Interval{From: in.From.Truncate(time.Second), To: in.To.Truncate(time.Second)}
	account, err := a.Spans.Account(ctx, actor, during, span.Where(in.Where))
	out := wire.Accounting{
		From: account.From, To: account.To, InstalledSeconds: account.Installed, Seconds: map[string]int64{}, Causes: map[string]map[string]int64{},
	}
	for state, seconds := range account.Seconds {
		out.Seconds[string(state)], out.Causes[string(state)] = seconds, map[string]int64{}
		for cause, part := range account.Causes[state] {
			if cause != "" && part > 0 {
				out.Causes[string(state)][string(cause)] = part
			}
		}
	}
	return out, err
}
