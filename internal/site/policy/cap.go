package policy

import (
	"cmp"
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

// PersonCaps say how many GPUs of a pool may be promised to one person of a team.
type PersonCaps []policydb.PersonCap

// Of is nil if one person may have all of the quota.
func (caps PersonCaps) Of(teamID, poolID int64) *int {
	for _, c := range caps {
		if c.TeamID == teamID && c.PoolID == poolID {
			return &c.GPUs
		}
	}
	return nil
}

// ListPersonCaps lists the caps in a pool, or with zero in all pools.
func ListPersonCaps(ctx context.Context, db policydb.DBTX, poolID int64) (PersonCaps, error) {
	caps, err := policydb.New(db).ListPersonCaps(ctx, poolID)
	if err != nil {
		return nil, fmt.Errorf("list the caps per person: %w", err)
	}
	return caps, nil
}

type auditedCap struct {
	GPUs *int `json:"person_cap"`
}

// PutPersonCap sets a cap, or with nil removes it, for a lead. Promises already given stand.
func PutPersonCap(ctx context.Context, tx *change.Tx, team org.Team, pool fleet.Pool, gpus *int) (change.Outcome, error) {
	if err := cmp.Or(tx.Actor.RequireLead(team.ID, team.Name), problem.CheckCount("person_cap", *cmp.Or(gpus, new(1)), 1)); err != nil {
		return change.Unchanged, err
	}
	caps, err := ListPersonCaps(ctx, tx, pool.ID)
	before := caps.Of(team.ID, pool.ID)
	if err != nil || reflect.DeepEqual(before, gpus) {
		return change.Unchanged, err
	}
	if q := policydb.New(tx); gpus == nil {
		err = q.DeletePersonCap(ctx, pool.ID, team.ID)
	} else {
		err = q.PutPersonCap(ctx, pool.ID, team.ID, *gpus)
	}
	if err != nil {
		return change.Unchanged, fmt.Errorf("store the cap per person: %w", err)
	}
	if err := tx.Enqueue(ctx, task.Replan{PoolID: pool.ID}, time.Time{}); err != nil {
		return change.Unchanged, err
	}
	return change.Updated, tx.Audit(ctx, change.Event{
		Action: "quota.set_person_cap", Subject: quotaSubject(team, pool), Before: auditedCap{before}, After: auditedCap{gpus},
	})
}
