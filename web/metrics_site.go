package web

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/elastic"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// readSite has a series, if only of 0, for every state and kind, so that a rule can tell none from unknown.
func readSite(ctx context.Context, f *features.All, actor access.Actor) (prometheus.Gatherer, error) {
	pools, err := f.Insight.Pools(ctx, actor)
	if err != nil {
		return nil, err
	}
	elastics, err := f.Elastic.Pools(ctx, actor)
	if err != nil {
		return nil, err
	}
	vitals, err := f.Ops.Vitals(ctx, actor)
	if err != nil {
		return nil, err
	}
	site, now := prometheus.NewRegistry(), f.Ops.Now()
	poolMetrics(site, pools, vitals.Bookings, now)
	elasticMetrics(site, elastics)
	nodeMetrics(site, vitals.Nodes)
	findingMetrics(site, vitals.Findings)
	jobMetrics(site, vitals.Queues, now)
	sweepMetrics(site, vitals.Sweeps)
	gauge(site, "berth_failing_channels", "Channels whose last delivery failed.").WithLabelValues().Set(float64(vitals.FailingChannels))
	return site, nil
}

func poolMetrics(site *prometheus.Registry, pools []insight.Pool, live []ops.LiveBookings, now time.Time) {
	gpus := gauge(site, "berth_gpus", "GPUs by pool and state.", "pool", "state")
	bookings := gauge(site, "berth_bookings", "Bookings that have not finished, by pool and state.", "pool", "state")
	queued := gauge(site, "berth_queued_bookings", "Bookings that wait, by pool.", "pool")
	queuedGPUs := gauge(site, "berth_queued_gpus", "GPUs that they ask for.", "pool")
	oldest := gauge(site, "berth_queued_oldest_age_seconds", "How long ago the oldest of them was made.", "pool")
	for _, pool := range pools {
		for _, state := range span.States {
			gpus.WithLabelValues(pool.Name, string(state)).Set(float64(pool.States[state]))
		}
		for _, state := range []schedule.State{schedule.PendingApproval, schedule.Scheduled, schedule.Queued, schedule.Active} {
			bookings.WithLabelValues(pool.Name, string(state)).Set(0)
		}
		for _, ofQueue := range []*prometheus.GaugeVec{queued, queuedGPUs, oldest} {
			ofQueue.WithLabelValues(pool.Name).Set(0)
		}
	}
	for _, row := range live {
		bookings.WithLabelValues(row.Pool, row.State).Set(float64(row.Bookings))
		if schedule.State(row.State) == schedule.Queued {
			queued.WithLabelValues(row.Pool).Set(float64(row.Bookings))
			queuedGPUs.WithLabelValues(row.Pool).Set(float64(row.GPUs))
			oldest.WithLabelValues(row.Pool).Set(now.Sub(row.Oldest).Seconds())
		}
	}
}

func elasticMetrics(site *prometheus.Registry, pools []elastic.Pool) {
	wanted := gauge(site, "berth_elastic_nodes_wanted", "Nodes that an elastic pool wants in service.", "pool")
	serving := gauge(site, "berth_elastic_nodes_serving", "Nodes that it has in service.", "pool")
	removable := gauge(site, "berth_elastic_node_removable", "1 for each node that is offered for removal.", "pool", "node")
	for _, pool := range pools {
		wanted.WithLabelValues(pool.Name).Set(float64(pool.Wanted))
		serving.WithLabelValues(pool.Name).Set(float64(pool.Serving()))
		for _, node := range pool.Named(elastic.Removable) {
			removable.WithLabelValues(pool.Name, node).Set(1)
		}
	}
}

func nodeMetrics(site *prometheus.Registry, nodes []fleet.Node) {
	states := gauge(site, "berth_nodes", "Nodes that are not retired, by state.", "state")
	reporting, silent, driverFault := states.WithLabelValues("reporting"), states.WithLabelValues("silent"), states.WithLabelValues("driver_fault")
	for _, node := range nodes {
		switch {
		case node.Retired:
		case node.Silent || node.HeardAt == nil:
			silent.Inc()
		case node.Driver.State != wire.DriverOK:
			driverFault.Inc()
		default:
			reporting.Inc()
		}
	}
}

func findingMetrics(site *prometheus.Registry, open []ops.OpenFindings) {
	findings := gauge(site, "berth_open_findings", "Open findings, by kind.", "kind")
	for _, kind := range finding.Kinds {
		findings.WithLabelValues(string(kind)).Set(0)
	}
	for _, row := range open {
		findings.WithLabelValues(row.Kind).Set(float64(row.Findings))
	}
}

func jobMetrics(site *prometheus.Registry, queues []ops.Queue, now time.Time) {
	jobs := gauge(site, "berth_jobs", "Jobs by queue and state.", "queue", "state")
	waited := gauge(site, "berth_job_queue_wait_seconds", "How long a queue's oldest job has been due.", "queue")
	behind := gauge(site, "berth_job_queue_behind", "1 if that is longer than a portal that works would leave it.", "queue")
	for _, q := range queues {
		for state, count := range map[string]int64{"waiting": q.Waiting, "running": q.Running, "scheduled": q.Scheduled, "retrying": q.Retrying, "given_up": q.GivenUp} {
			jobs.WithLabelValues(q.Name, state).Set(float64(count))
		}
		behind.WithLabelValues(q.Name).Set(oneIf(q.Behind))
		if wait := waited.WithLabelValues(q.Name); q.WaitingSince != nil {
			wait.Set(max(0, now.Sub(*q.WaitingSince).Seconds()))
		}
	}
}

func sweepMetrics(site *prometheus.Registry, sweeps []ops.SweepStatus) {
	succeeded := gauge(site, "berth_sweep_last_success_timestamp_seconds", "When a sweep last succeeded; 0 for never.", "sweep")
	failing := gauge(site, "berth_sweep_failing", "1 if its last round failed.", "sweep")
	stalled := gauge(site, "berth_sweep_stalled", "1 if it has missed several rounds.", "sweep")
	for _, sweep := range sweeps {
		failing.WithLabelValues(sweep.Name).Set(oneIf(sweep.Failure != ""))
		stalled.WithLabelValues(sweep.Name).Set(oneIf(sweep.Stalled))
		if at := succeeded.WithLabelValues(sweep.Name); sweep.SucceededAt != nil {
			at.Set(float64(sweep.SucceededAt.Unix()))
		}
	}
}
