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
		Sweeps: listOf(s.Sweeps, 0, func(s ops.SweepStatus) wire.SystemSweep {
			return wire.SystemSweep{Name: s.Name, Every: period.FormatDuration(s.Every), SucceededAt: s.SucceededAt, Failure: s.Failure, Stalled: s.Stalled}
		}).Items,
		Queues: listOf(s.Queues, 0, func(q ops.Queue) wire.SystemQueue {
			return wire.SystemQueue{
				Name: q.Name, Waiting: q.Waiting, Running: q.Running, Scheduled: q.Scheduled, Retrying: q.Retrying, GivenUp: q.GivenUp,
				WaitingSince: q.WaitingSince, Behind: q.Behind,
			}
		}).Items,
		FailedJobs:    listOf(s.FailedJobs, 0, func(j ops.FailedJob) wire.FailedJob { return wire.FailedJob(j) }).Items,
		AgentVersions: listOf(s.Versions, 0, func(v ops.AgentVersion) wire.AgentVersion { return wire.AgentVersion(v) }).Items,
		SilentNodes:   listOf(s.Silent, 0, func(n fleet.Node) wire.SilentNode { return wire.SilentNode{Node: n.Name, HeardAt: n.HeardAt} }).Items,
		FailingChannels: listOf(s.FailingChannels, 0, func(c ops.FailingChannel) wire.FailingChannel {
			return wire.FailingChannel{
				ID: idOut(c.ID), Name: c.Name, Kind: c.Kind, Person: c.Person, Team: c.Team, Failure: c.Failure, TriedAt: c.TriedAt, GaveUp: c.GaveUp, Waiting: c.Waiting,
			}
		}).Items,
		DatabaseBytes: s.DatabaseBytes,
		Tables:        listOf(s.Tables, 0, func(t ops.Table) wire.TableSize { return wire.TableSize(t) }).Items,
	}, err
}
