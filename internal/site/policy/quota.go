// Package policy holds what admins decide about sharing: quotas, classes, and who may use which pool.
package policy

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/policydb"
	"github.com/berth-gpu/berth/internal/core/period"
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
	// PersonCap is how many may be promised to one person; nil for all.
	PersonCap *int    `json:"person_cap"`
	Boosts    []Boost `json:"boosts"`
}

// Boost raises a quota between two dates, both included.
type Boost struct {
	GPUs  int       `json:"gpus"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// In is the boost's interval in the organisation's zone.
func (b Boost) In(zone *time.Location) period.Interval {
	return period.Interval{From: period.Midnight(b.From, zone), To: period.Day(b.Until, zone).To}
}

// Check names the field at fault, if one is.
func (b Boost) Check() error {
	if b.Until.Before(b.From) {
		return problem.Field("until", "must not be before from")
	}
	return problem.CheckCount("gpus", b.GPUs, 1)
}

// On is the quota with the boosts of a date.
func (q Quota) On(date time.Time) int {
	gpus := q.GPUs
	for _, boost := range q.Boosts {
		if !boost.From.After(date) && !boost.Until.Before(date) {
			gpus += boost.GPUs
		}
	}
	return gpus
}

func (q Quota) check() error {
	err := cmp.Or(
		problem.CheckCount("gpus", q.GPUs, 0),
		problem.CheckCount("borrow_limit", *cmp.Or(q.BorrowLimit, new(0)), 0),
		problem.CheckCount("person_cap", *cmp.Or(q.PersonCap, new(1)), 1))
	for _, boost := range q.Boosts {
		err = cmp.Or(err, problem.About("boosts", boost.Check()))
	}
	return err
}

// PutQuota sets a team's quota in a pool, as a whole. Promises already given stand.
func PutQuota(ctx context.Context, tx *change.Tx, team org.Team, pool fleet.Pool, quota Quota) (change.Outcome, error) {
	if err := cmp.Or(tx.Actor.RequireAdmin(), quota.check()); err != nil {
		return change.Unchanged, err
	}
	quota.Boosts = slices.SortedFunc(slices.Values(quota.Boosts), func(a, b Boost) int {
		return cmp.Or(a.From.Compare(b.From), a.Until.Compare(b.Until), cmp.Compare(a.GPUs, b.GPUs))
	})
	quotas, err := ListQuotas(ctx, tx, pool.ID)
	if err != nil {
		return change.Unchanged, err
	}
	event := change.Event{Action: "quota.put", Subject: "quota/" + team.Name + "/" + pool.Name, After: quota}
	outcome := change.Created
	if i := slices.IndexFunc(quotas, func(q TeamQuota) bool { return q.TeamID == team.ID }); i >= 0 {
		if reflect.DeepEqual(quotas[i].Quota, quota) {
			return change.Unchanged, nil
		}
		event.Before, outcome = quotas[i].Quota, change.Updated
	}
	if err := storeQuota(ctx, policydb.New(tx), TeamQuota{team.ID, pool.ID, quota}); err != nil {
		return change.Unchanged, fmt.Errorf("store the quota: %w", err)
	}
	if err := tx.Enqueue(ctx, task.Replan{PoolID: pool.ID}, time.Time{}); err != nil {
		return change.Unchanged, err
	}
	return outcome, tx.Audit(ctx, event)
}

func storeQuota(ctx context.Context, q *policydb.Queries, quota TeamQuota) error {
	if err := q.PutQuota(ctx, policydb.PutQuotaParams{
		PoolID: quota.PoolID, TeamID: quota.TeamID, GPUs: quota.GPUs, BorrowLimit: quota.BorrowLimit, PersonCap: quota.PersonCap,
	}); err != nil {
		return err
	}
	if err := q.DeleteBoosts(ctx, quota.PoolID, quota.TeamID); err != nil {
		return err
	}
	for _, b := range quota.Boosts {
		if err := q.InsertBoost(ctx, policydb.InsertBoostParams{
			PoolID: quota.PoolID, TeamID: quota.TeamID, GPUs: b.GPUs, FromDate: b.From, UntilDate: b.Until,
		}); err != nil {
			return err
		}
	}
	return nil
}

// TeamQuota is a Quota with whose it is, and where.
type TeamQuota struct {
	TeamID, PoolID int64
	Quota
}

// ListQuotas lists the quotas that have been set in a pool, or with zero in all pools.
func ListQuotas(ctx context.Context, db policydb.DBTX, poolID int64) ([]TeamQuota, error) {
	q := policydb.New(db)
	rows, err := q.ListQuotas(ctx, poolID)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	boosts, err := q.ListBoosts(ctx, poolID)
	if err != nil {
		return nil, fmt.Errorf("list boosts: %w", err)
	}
	quotas := make([]TeamQuota, len(rows))
	for i, row := range rows {
		quota := Quota{GPUs: row.GPUs, BorrowLimit: row.BorrowLimit, PersonCap: row.PersonCap}
		for _, b := range boosts {
			if b.PoolID == row.PoolID && b.TeamID == row.TeamID {
				quota.Boosts = append(quota.Boosts, Boost{GPUs: b.GPUs, From: b.FromDate, Until: b.UntilDate})
			}
		}
		quotas[i] = TeamQuota{row.TeamID, row.PoolID, quota}
	}
	return quotas, nil
}
