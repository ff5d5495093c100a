package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/policydb"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// IdleAction is what is done about a booking that holds GPUs and does not use them.
type IdleAction string

// Each does what the one before it does, and more.
const (
	Observe IdleAction = "observe"
	Warn    IdleAction = "warn"
	Reclaim IdleAction = "reclaim"
)

// IdlePolicy is for one pool and class. A zero id stands for any.
type IdlePolicy struct {
	PoolID  int64      `json:"pool_id"`
	ClassID int64      `json:"class_id"`
	Action  IdleAction `json:"action"`
	// After is how long all of a booking's GPUs must have been idle.
	After time.Duration `json:"after"`
	// Grace is the time from the warning until it may be reclaimed.
	Grace time.Duration `json:"grace"`
	// Keeps is how often its owner may say "keep it". Each buys After again.
	Keeps int `json:"keeps"`
}

// DefaultIdlePolicy applies where none is set.
var DefaultIdlePolicy = IdlePolicy{Action: Warn, After: time.Hour, Grace: 30 * time.Minute, Keeps: 2}

// NoShowAfter is After for a booking that has never been used, which is found sooner.
func (p IdlePolicy) NoShowAfter() time.Duration { return min(p.After, 30*time.Minute) }

func (p IdlePolicy) sameTarget(other IdlePolicy) bool {
	return p.PoolID == other.PoolID && p.ClassID == other.ClassID
}

// IdlePolicies are those that have been set, the general ones first.
type IdlePolicies []IdlePolicy

// ListIdlePolicies loads them all.
func ListIdlePolicies(ctx context.Context, q policydb.DBTX) (IdlePolicies, error) {
	rows, err := policydb.New(q).ListIdlePolicies(ctx)
	if err != nil {
		return nil, fmt.Errorf("list idle policies: %w", err)
	}
	policies := make(IdlePolicies, len(rows))
	for i, row := range rows {
		policies[i] = IdlePolicy{
			PoolID: row.PoolID, ClassID: row.ClassID, Action: IdleAction(row.Action),
			After: time.Duration(row.AfterS) * time.Second, Grace: time.Duration(row.GraceS) * time.Second, Keeps: row.Keeps,
		}
	}
	return policies, nil
}

// For is the most specific policy: the one for both, then the pool's, then the
// class's. A class that is exempt is only ever observed.
func (all IdlePolicies) For(poolID int64, class Class) IdlePolicy {
	chosen := DefaultIdlePolicy
	for _, p := range all {
		if (p.PoolID == 0 || p.PoolID == poolID) && (p.ClassID == 0 || p.ClassID == class.ID) {
			chosen = p
		}
	}
	if class.Exempt {
		chosen.Action = Observe
	}
	return chosen
}

// IdleInput sets a policy as a whole. An empty name stands for any; a nil value is the default's.
type IdleInput struct {
	Pool, Class  string
	Action       IdleAction
	After, Grace *string
	Keeps        *int
}

// Resolve checks the input, and looks up its names.
func (in IdleInput) Resolve(ctx context.Context, q policydb.DBTX) (IdlePolicy, error) {
	p := DefaultIdlePolicy
	p.Action, p.Keeps = in.Action, *cmp.Or(in.Keeps, &p.Keeps)
	if !slices.Contains([]IdleAction{Observe, Warn, Reclaim}, p.Action) {
		return p, problem.Field("action", "must be observe, warn or reclaim, not %.20q", p.Action)
	}
	const longest = 30 * 24 * time.Hour
	after, grace := int64(p.After/time.Second), int64(p.Grace/time.Second)
	err := cmp.Or(org.SetSeconds(&after, "after", in.After, longest), org.SetSeconds(&grace, "grace", in.Grace, longest), problem.CheckCount("keeps", p.Keeps, 0))
	p.After, p.Grace = time.Duration(after)*time.Second, time.Duration(grace)*time.Second
	if in.Pool != "" && err == nil {
		var pool fleet.Pool
		pool, err = fleet.FindPool(ctx, q, in.Pool)
		p.PoolID = pool.ID
	}
	if in.Class != "" && err == nil {
		var class Class
		class, err = FindClass(ctx, q, in.Class)
		p.ClassID = class.ID
	}
	return p, err
}

// PutIdlePolicy sets the policy of a pool and class.
func PutIdlePolicy(ctx context.Context, tx *change.Tx, in IdleInput) (change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return change.Unchanged, err
	}
	p, err := in.Resolve(ctx, tx)
	if err != nil {
		return change.Unchanged, err
	}
	all, err := ListIdlePolicies(ctx, tx)
	if err != nil || slices.Contains(all, p) {
		return change.Unchanged, err
	}
	event := change.Event{Action: "idle_policy.put", Subject: idleSubject(in.Pool, in.Class), After: p}
	outcome := change.Created
	if i := slices.IndexFunc(all, p.sameTarget); i >= 0 {
		event.Before, outcome = all[i], change.Updated
	}
	if err := policydb.New(tx).PutIdlePolicy(ctx, policydb.PutIdlePolicyParams{
		PoolID: p.PoolID, ClassID: p.ClassID, Action: string(p.Action), AfterS: int64(p.After / time.Second), GraceS: int64(p.Grace / time.Second), Keeps: p.Keeps,
	}); err != nil {
		return change.Unchanged, fmt.Errorf("store the idle policy: %w", err)
	}
	return outcome, tx.Audit(ctx, event)
}

// RemoveIdlePolicy removes the policy of a pool and class, whose bookings then follow the next more general one.
func RemoveIdlePolicy(ctx context.Context, tx *change.Tx, pool, class string) error {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return err
	}
	p, err := IdleInput{Pool: pool, Class: class, Action: Observe}.Resolve(ctx, tx)
	if err != nil {
		return err
	}
	all, err := ListIdlePolicies(ctx, tx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, p.sameTarget)
	if i < 0 {
		return problem.New(problem.NotFound, "No idle policy is set for %s in %s.", cmp.Or(class, "any class"), cmp.Or(pool, "any pool"))
	}
	if err := policydb.New(tx).DeleteIdlePolicy(ctx, p.PoolID, p.ClassID); err != nil {
		return fmt.Errorf("remove the idle policy: %w", err)
	}
	return tx.Audit(ctx, change.Event{Action: "idle_policy.remove", Subject: idleSubject(pool, class), Before: all[i]})
}

func idleSubject(pool, class string) string {
	return "idle_policy/" + cmp.Or(pool, "*") + "/" + cmp.Or(class, "*")
}
