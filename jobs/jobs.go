// Package jobs has the River workers. Each decodes its arguments and calls an
// operation as the system.
package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/planning/whatif"
	"github.com/berth-gpu/berth/internal/site/notify"
)

const (
	// jobTimeout lets a sweep catch up after a long pause. What it has committed by then stays.
	jobTimeout = 5 * time.Minute
	// Sweeps finish every few seconds, and say nothing that the sweeps table does not.
	keepCompleted = 10 * time.Minute
)

// NewClient makes the client that runs the jobs. Every portal runs one, with the same schedule.
func NewClient(pool *pgxpool.Pool, f *features.All, log *slog.Logger) (*river.Client[pgx.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[task.Replan]) error {
		return f.Schedule.Replan(ctx, access.AsSystem(), job.Args.PoolID)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[task.Reattribute]) error {
		return f.Spans.Reattribute(ctx, access.AsSystem(), job.Args.UnixUsers)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[task.Sweep]) error {
		return Sweep(ctx, f, job.Args.Name)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[task.Deliver]) error {
		again, err := f.Channels.Deliver(ctx, access.AsSystem(), job.Args)
		if again > 0 && err == nil {
			return river.JobSnooze(again)
		}
		return err
	}))
	river.AddWorker(workers, &whatIfWorker{whatIfs: f.WhatIfs})

	var periodic []*river.PeriodicJob
	for _, sweep := range ops.Sweeps {
		periodic = append(periodic, river.NewPeriodicJob(river.PeriodicInterval(sweep.Every), func() (river.JobArgs, *river.InsertOpts) {
			// The next round is the retry.
			return task.Sweep{Name: sweep.Name}, &river.InsertOpts{MaxAttempts: 1, UniqueOpts: oncePerPeriod(sweep)}
		}, &river.PeriodicJobOpts{RunOnStart: true}))
	}
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 4}, notify.Queue: {MaxWorkers: 8}, whatif.Queue: {MaxWorkers: 1}},
		Workers: workers, PeriodicJobs: periodic, Logger: log,
		// A connection that cannot keep its statements, as behind PgBouncer, cannot keep a LISTEN either.
		PollOnly:   pool.Config().ConnConfig.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement,
		JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout + time.Minute, CompletedJobRetentionPeriod: keepCompleted,
	})
	if err != nil {
		return nil, fmt.Errorf("make the job client: %w", err)
	}
	return client, nil
}

// oncePerPeriod keeps rounds of a slow sweep from piling up. The period ends the
// wait for a round whose portal was killed, long before River would rescue it.
func oncePerPeriod(sweep ops.Sweep) river.UniqueOpts {
	return river.UniqueOpts{
		ByArgs: true, ByPeriod: max(30*time.Second, sweep.Every),
		ByState: []rivertype.JobState{
			rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled,
		},
	}
}
