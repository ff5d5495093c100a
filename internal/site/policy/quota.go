// Package policy holds what admins decide about sharing: quotas and classes.
package policy

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/policydb"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Quota is a team's share of a pool.
type Quota struct {
	// GPUs may be promised to the team at any instant.
	GPUs int `json:"gpus"`
	// BorrowLimit is how many it may borrow on top; nil for no limit.
	BorrowLimit *int `json:"borrow_limit"`
}

// PutQuota sets a team's quota in a pool. Promises already given stand.
func PutQuota(ctx context.Context, tx *change.Tx, team org.Team, pool fleet.Pool, quota Quota) (change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return change.Unchanged, err
	}
	if err := quota.check(); err != nil {
		return change.Unchanged, err
	}
	q := policydb.New(tx)
	event := change.Event{Action: "quota.put", Subject: "quota/" + team.Name + "/" + pool.Name, After: quota}
	outcome := change.Created
	switch row, err := q.Quota(ctx, pool.ID, team.ID); {
	case change.IsMissing(err):
	case err != nil:
		return change.Unchanged, fmt.Errorf("load the quota: %w", err)
	case reflect.DeepEqual(Quota(row), quota):
		return change.Unchanged, nil
	default:
		event.Before, outcome = Quota(row), change.Updated
	}
	if err := q.PutQuota(ctx, policydb.PutQuotaParams{PoolID: pool.ID, TeamID: team.ID, GPUs: quota.GPUs, BorrowLimit: quota.BorrowLimit}); err != nil {
		return change.Unchanged, fmt.Errorf("store the quota: %w", err)
	}
	if err := tx.Enqueue(ctx, task.Replan{PoolID: pool.ID}, time.Time{}); err != nil {
		return change.Unchanged, err
	}
	return outcome, tx.Audit(ctx, event)
}

func (q Quota) check() error {
	if q.BorrowLimit != nil {
		if err := problem.CheckCount("borrow_limit", *q.BorrowLimit, 0); err != nil {
			return err
		}
	}
	return problem.CheckCount("gpus", q.GPUs, 0)
}

// TeamQuota is a Quota with whose it is, and where.
type TeamQuota struct {
	TeamID, PoolID int64
	Quota
}

// ListQuotas lists the quotas that have been set.
func ListQuotas(ctx context.Context, q policydb.DBTX) ([]TeamQuota, error) {
	rows, err := policydb.New(q).ListQuotas(ctx)
	if err != nil {
		return nil, fmt.Errorf("list quotas: %w", err)
	}
	quotas := make([]TeamQuota, len(rows))
	for i, row := range rows {
		quotas[i] = TeamQuota{row.TeamID, row.PoolID, Quota{GPUs: row.GPUs, BorrowLimit: row.BorrowLimit}}
	}
	return quotas, nil
}
