package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const reportEvery = 15 * time.Second

// reporter stands in for every node's agent. A GPU is busy with a process of whoever held it at the last answer.
type reporter struct {
	// every is the time between a node's reports, in nanoseconds. A measurement may change it.
	every          atomic.Int64
	sent, failures atomic.Int64
}

// hearNodes makes it as if every node had just reported.
func (h *harness) hearNodes(ctx context.Context) error {
	_, err := h.db.Exec(ctx, "UPDATE nodes SET heard_at = $1, reported_to = $1, silent = false", time.Now().Truncate(time.Second))
	return err
}

func (h *harness) startReporter(ctx context.Context) error {
	h.reporter = &reporter{}
	h.reporter.every.Store(int64(reportEvery))
	users, err := h.holders(ctx)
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
		a := &agent{node: n, reportedTo: time.Now().Truncate(time.Second)}
		for index := range a.users {
			a.users[index] = users[gpuUUID(n.Name, index)]
		}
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

// holders has the Unix name of each held GPU's holder, by the GPU's UUID.
func (h *harness) holders(ctx context.Context) (users map[string]string, err error) {
	err = h.db.QueryRow(ctx, `SELECT coalesce(json_object_agg(g.uuid, u.name), '{}') FROM runs r JOIN gpus g ON g.id = r.gpu_id
		JOIN bookings b ON b.id = r.booking_id JOIN unix_users u ON u.principal_id = b.owner_id WHERE NOT r.finished`).Scan(&users)
	return users, err
}

type agent struct {
	node
	reportedTo time.Time
	users      [gpusPerNode]string
}

func (a *agent) report(ctx context.Context, h *harness) error {
	now := time.Now().Truncate(time.Second)
	if !now.After(a.reportedTo) {
		return nil
	}
	report := wire.Report{From: a.reportedTo, To: now, Host: &wire.Host{CPUPercent: new(40.0), MemoryPercent: new(50.0), IOWaitPercent: new(1.0)}}
	for index, user := range a.users {
		gpu := wire.GPUReport{
			UUID: gpuUUID(a.Name, index), Index: index, Model: gpuModel, MemoryMiB: new(int64(gpuMemoryMiB)), Health: wire.HealthOK,
			Utilization: new(0.0), MemoryUsedMiB: new(int64(0)), PowerW: new(80.0), TemperatureC: new(35.0), Processes: []wire.Process{},
		}
		if user != "" {
			gpu.Utilization, gpu.MemoryUsedMiB, gpu.PowerW, gpu.TemperatureC = new(90.0), new(int64(60000)), new(600.0), new(70.0)
			gpu.Processes = []wire.Process{{
				PID: int64(4000 + index), UID: new(int64(1000)), User: user, Exe: "/usr/bin/python3", Key: fmt.Sprint(user, "/", index),
			}}
		}
		report.GPUs = append(report.GPUs, gpu)
	}
	r, err := h.call(ctx, bearer(a.Token), http.MethodPost, "/api/v1/agent/reports", wire.Reports{Reports: []wire.Report{report}})
	if err != nil {
		return err
	}
	var answer wire.Checkin
	if err := json.Unmarshal(r.body, &answer); err != nil {
		return err
	}
	a.reportedTo, a.users = now, [gpusPerNode]string{}
	for _, held := range answer.Holders {
		for index, gpu := range report.GPUs {
			if gpu.UUID == held.GPUUUID && held.Holder != nil && len(held.Holder.UnixUsers) > 0 {
				a.users[index] = held.Holder.UnixUsers[0]
			}
		}
	}
	return nil
}
