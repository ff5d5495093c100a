package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

func (a *api) systemRoutes() {
	handle(a, route{method: http.MethodGet, path: "/system", id: "get-system", summary: "Tell how the portal itself is doing"}, a.system)
}

func (a *api) system(ctx context.Context, actor access.Actor, _ *struct{}) (wire.System, error) {
	s, err := a.Ops.System(ctx, actor)
	return wire.System{
		Sweeps: eachOut(s.Sweeps, func(s ops.SweepStatus) wire.SystemSweep {
			return wire.SystemSweep{Name: s.Name, Every: period.FormatDuration(s.Every), SucceededAt: s.SucceededAt, Failure: s.Failure, Stalled: s.Stalled}
		}),
		Queues: eachOut(s.Queues, func(q ops.Queue) wire.SystemQueue {
			return wire.SystemQueue{
				Name: q.Name, Waiting: q.Waiting, Running: q.Running, Scheduled: q.Scheduled, Retrying: q.Retrying, GivenUp: q.GivenUp,
				WaitingSince: q.WaitingSince, Behind: q.Behind,
			}
		}),
		FailedJobs:    eachOut(s.FailedJobs, func(j ops.FailedJob) wire.FailedJob { return wire.FailedJob(j) }),
		AgentVersions: eachOut(s.Versions, func(v ops.AgentVersion) wire.AgentVersion { return wire.AgentVersion(v) }),
		SilentNodes:   eachOut(s.Silent, func(n fleet.Node) wire.SilentNode { return wire.SilentNode{Node: n.Name, LastReportAt: n.HeardAt} }),
		FailingChannels: eachOut(s.FailingChannels, func(c ops.FailingChannel) wire.FailingChannel {
			return wire.FailingChannel{
				ID: idOut(c.ID), Name: c.Name, Kind: c.Kind, Person: c.Person, Team: c.Team, Failure: c.Failure, TriedAt: c.TriedAt, GivenUp: c.GaveUp, Waiting: c.Waiting,
			}
		}),
		DatabaseBytes: s.DatabaseBytes,
		Tables:        eachOut(s.Tables, func(t ops.Table) wire.TableSize { return wire.TableSize(t) }),
	}, err
}
