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
	BorrowLimit *int    `json:"borrow_limit"`
	Boosts      []Boost `json:"boosts"`
}

// Boost raises a quota between two dates, both included.
type Boost struct {
	GPUs  int       `json:"gpus"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// ParseBoost reads a boost whose dates are text, and checks it.
func ParseBoost(gpus int, from, until string) (b Boost, err error) {
	b.GPUs = gpus
	if b.From, err = period.ParseDate(from); err != nil {
		return b, problem.Field("from", "%v", err)
	}
	if b.Until, err = period.ParseDate(until); err != nil {
		return b, problem.Field("until", "%v", err)
	}
	return b, b.Check()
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

const maxBoosts = 100

func (q Quota) check() error {
	if len(q.Boosts) > maxBoosts {
		return problem.Field("boosts", "may have at most %d entries", maxBoosts)
	}
	err := cmp.Or(
		problem.CheckCount("gpus", q.GPUs, 0),
		problem.CheckCount("borrow_limit", *cmp.Or(q.BorrowLimit, new(0)), 0))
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
	event := change.Event{Action: "quota.put", Subject: quotaSubject(team, pool), After: quota}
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

// RemoveQuota leaves a team with the pool's default quota, and no boosts. Promises already given stand.
func RemoveQuota(ctx context.Context, tx *change.Tx, team org.Team, pool fleet.Pool) error {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return err
	}
	quotas, err := ListQuotas(ctx, tx, pool.ID)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(quotas, func(q TeamQuota) bool { return q.TeamID == team.ID })
	if i < 0 {
		return problem.New(problem.NotFound, "The team %s has no quota of its own in %s.", team.Name, pool.Name)
	}
	q := policydb.New(tx)
	if err := q.DeleteBoosts(ctx, pool.ID, team.ID); err != nil {
		return fmt.Errorf("remove the boosts: %w", err)
	}
	if err := q.DeleteQuota(ctx, pool.ID, team.ID); err != nil {
		return fmt.Errorf("remove the quota: %w", err)
	}
	if err := tx.Enqueue(ctx, task.Replan{PoolID: pool.ID}, time.Time{}); err != nil {
		return err
	}
	return tx.Audit(ctx, change.Event{Action: "quota.remove", Subject: quotaSubject(team, pool), Before: quotas[i].Quota})
}

func quotaSubject(team org.Team, pool fleet.Pool) string {
	return "quota/" + team.Name + "/" + pool.Name
}

func storeQuota(ctx context.Context, q *policydb.Queries, quota TeamQuota) error {
	if err := q.PutQuota(ctx, policydb.PutQuotaParams{
		PoolID: quota.PoolID, TeamID: quota.TeamID, GPUs: quota.GPUs, BorrowLimit: quota.BorrowLimit,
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
		quota := Quota{GPUs: row.GPUs, BorrowLimit: row.BorrowLimit}
		for _, b := range boosts {
			if b.PoolID == row.PoolID && b.TeamID == row.TeamID {
				quota.Boosts = append(quota.Boosts, Boost{GPUs: b.GPUs, From: b.FromDate, Until: b.UntilDate})
			}
		}
		quotas[i] = TeamQuota{row.TeamID, row.PoolID, quota}
	}
	return quotas, nil
}
