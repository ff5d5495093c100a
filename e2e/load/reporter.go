package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const reportEvery = 15 * time.Second

// reporter stands in for every node's agent. A GPU is used by whoever held it at the last answer.
type reporter struct {
	// every is the time between a node's reports, in nanoseconds. A measurement may change it.
	every          atomic.Int64
	sent, failures atomic.Int64
	// acknowledged counts the reports that the portal has taken.
	acknowledged atomic.Int64
}

// hearNodes makes it as if every node had just reported.
func (h *harness) hearNodes(ctx context.Context) error {
	_, err := h.db.Exec(ctx, "UPDATE nodes SET heard_at = $1, reported_to = $1, silent = false", time.Now().Truncate(time.Second))
	return err
}

func (h *harness) startReporter(ctx context.Context) error {
	h.reporter = &reporter{}
	h.reporter.every.Store(int64(reportEvery))
	holders, err := h.holders(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var agents sync.WaitGroup
	h.closers = append(h.closers, func() error {
		stop()
		agents.Wait()
		if failures := h.reporter.failures.Load(); failures > 0 {
			return fmt.Errorf("%d of %d reports failed", failures, h.reporter.sent.Load())
		}
		return nil
	})
	if h.quiet {
		agents.Go(func() {
			for pause(ctx, time.Minute) {
				h.reporter.count(ctx, h.hearNodes(ctx))
			}
		})
		return nil
	}
	for i, n := range h.Nodes {
		a := &agent{node: n, Reporter: reporterOf(n, h.BuiltAt), reportedTo: time.Now().Truncate(time.Second)}
		a.Observe(wire.Checkin{Holders: holders[n.Name]})
		agents.Go(func() {
			// The nodes are spread evenly over the interval.
			due := time.Now().Add(time.Second + reportEvery*time.Duration(i)/time.Duration(len(h.Nodes)))
			for pause(ctx, time.Until(due)) {
				h.reporter.count(ctx, a.report(ctx, h))
				due = due.Add(time.Duration(h.reporter.every.Load()))
			}
		})
	}
	return nil
}

func (r *reporter) count(ctx context.Context, err error) {
	if r.sent.Add(1); err != nil && ctx.Err() == nil {
		r.failures.Add(1)
	}
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}

// holders has what the last answer would have told each node, by its name.
func (h *harness) holders(ctx context.Context) (holders map[string][]wire.Holding, err error) {
	err = h.db.QueryRow(ctx, `SELECT coalesce(json_object_agg(name, held), '{}') FROM (
		SELECT n.name, json_agg(json_build_object('gpu_uuid', g.uuid, 'holder', json_build_object(
			'booking_id', b.id::text, 'unix_users', ARRAY[u.name], 'start', r.starts_at, 'end', r.ends_at))) AS held
		FROM runs r JOIN gpus g ON g.id = r.gpu_id JOIN nodes n ON n.id = g.node_id
		JOIN bookings b ON b.id = r.booking_id JOIN unix_users u ON u.principal_id = b.owner_id WHERE NOT r.finished GROUP BY n.name) nodes`).Scan(&holders)
	return holders, err
}

func reporterOf(n node, booted time.Time) *sim.Reporter {
	gpus := make([]wire.GPUReport, gpusPerNode)
	for index := range gpus {
		gpus[index] = wire.GPUReport{UUID: gpuUUID(n.Name, index), Index: index, Model: gpuModel, MemoryMiB: new(int64(gpuMemoryMiB))}
	}
	return sim.NewReporter(gpus, booted)
}

type agent struct {
	node
	*sim.Reporter
	reportedTo time.Time
}

func (a *agent) report(ctx context.Context, h *harness) error {
	now := time.Now().Truncate(time.Second)
	if !now.After(a.reportedTo) {
		return nil
	}
	call := wire.Reports{Reports: []wire.Report{a.Report(a.reportedTo, now)}, SentAt: &now}
	r, err := h.call(ctx, bearer(a.Token), http.MethodPost, "/api/v1/agent/reports", call)
	if err != nil {
		return err
	}
	var answer wire.Checkin
	if err := json.Unmarshal(r.body, &answer); err != nil {
		return err
	}
	a.reportedTo = now
	a.Observe(answer)
	h.reporter.acknowledged.Add(1)
	return nil
}
