package whatif

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/whatifdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Stage is a pool as it is today, which is what a question changes.
type Stage struct {
	pool fleet.Pool
	// Nodes has each node's number of GPUs, in the order of their names.
	Nodes []int
	Teams []Team
	// Targets are those that the pool's jobs may fall under.
	Targets []level.Target
}

// Team is a team's standing in the pool.
type Team struct {
	ID   int64
	Name string
	// Quota is nil for the whole pool, and BorrowLimit for no limit.
	Quota, BorrowLimit *int
	Weight             float64
}

// GPUs is the size of the pool.
func (s Stage) GPUs() int { return sum(s.Nodes) }

// CommonestSize is the number of GPUs that most nodes have; of two such, the larger.
func (s Stage) CommonestSize() (size int) {
	nodes := map[int]int{}
	for _, gpus := range s.Nodes {
		if nodes[gpus]++; cmp.Or(nodes[gpus]-nodes[size], gpus-size) > 0 {
			size = gpus
		}
	}
	return size
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

func loadStage(ctx context.Context, db whatifdb.DBTX, pool fleet.Pool) (s Stage, err error) {
	q := whatifdb.New(db)
	s.pool = pool
	if s.Nodes, err = q.NodeSizes(ctx, pool.ID); err != nil {
		return s, fmt.Errorf("list the nodes: %w", err)
	}
	teams, err := q.Teams(ctx, pool.ID)
	if err != nil {
		return s, fmt.Errorf("list the quotas: %w", err)
	}
	for _, t := range teams {
		s.Teams = append(s.Teams, Team{ID: t.ID, Name: t.Name, Quota: cmp.Or(t.GPUs, t.DefaultQuota), BorrowLimit: t.BorrowLimit, Weight: t.Weight})
	}
	s.Targets, err = level.Targets(ctx, db)
	s.Targets = slices.DeleteFunc(s.Targets, func(t level.Target) bool { return t.Pool != "" && !strings.EqualFold(t.Pool, pool.Name) })
	return s, err
}

// Offer is what there is to ask about a pool.
type Offer struct {
	Stage
	// Jobs counts all that the pool has on record, which were wanted from the date First on.
	Jobs  int64
	First time.Time
	// Question changes nothing, in the 31 days that end with the pool's last job.
	Question Question
}

// Offer helps an admin to ask a question.
func (w *WhatIfs) Offer(ctx context.Context, actor access.Actor, poolName string) (o Offer, err error) {
	if err := w.db.Check(ctx, actor, "what_if.offer", actor.RequireAdmin()); err != nil {
		return o, err
	}
	pool, err := fleet.FindPool(ctx, w.db, poolName)
	if err != nil {
		return o, err
	}
	if o.Stage, err = loadStage(ctx, w.db, pool); err != nil {
		return o, err
	}
	settings, err := org.LoadSettings(ctx, w.db)
	if err != nil {
		return o, err
	}
	var recorded whatifdb.AllRecordedRow
	err = w.db.Survey(ctx, func(tx pgx.Tx) error {
		recorded, err = whatifdb.New(tx).AllRecorded(ctx, pool.ID, w.db.Now())
		return err
	})
	if err != nil {
		return o, fmt.Errorf("count the pool's jobs: %w", err)
	}
	o.Jobs, o.First = recorded.Jobs, period.DateOf(recorded.FirstAt, settings.Zone)
	until := period.DateOf(recorded.LastAt, settings.Zone)
	from := slices.MaxFunc([]time.Time{o.First, until.AddDate(0, 0, -30)}, time.Time.Compare)
	o.Question = Question{Pool: pool.Name, From: from.Format(time.DateOnly), Until: until.Format(time.DateOnly), Demand: 1}
	return o, nil
}
