package impact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/efficiencydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// NamedIdlePolicy is a policy with the names of its pool and class. An empty name stands for any.
type NamedIdlePolicy struct {
	policy.IdlePolicy
	Pool, Class string
	// Default says that nobody has set it, so it cannot be removed.
	Default bool
}

// IdlePolicies lists those in force, the general ones first. The first is for any pool and class, and may be the default.
func (i *Impact) IdlePolicies(ctx context.Context, actor access.Actor) ([]NamedIdlePolicy, error) {
	if err := i.db.Check(ctx, actor, "idle_policy.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	all, err := policy.ListIdlePolicies(ctx, i.db)
	if err != nil {
		return nil, err
	}
	classes, err := policy.ListClasses(ctx, i.db)
	if err != nil {
		return nil, err
	}
	pools, err := efficiencydb.New(i.db).PoolNames(ctx)
	if err != nil {
		return nil, fmt.Errorf("list pools: %w", err)
	}
	hasGeneral := len(all) > 0 && all[0].PoolID == 0 && all[0].ClassID == 0
	all = withPolicy(all, all.For(0, policy.Class{}))
	named := make([]NamedIdlePolicy, len(all))
	for n, p := range all {
		named[n].IdlePolicy, named[n].Default = p, n == 0 && !hasGeneral
		if at := slices.IndexFunc(pools, func(pool efficiencydb.PoolNamesRow) bool { return pool.ID == p.PoolID }); at >= 0 {
			named[n].Pool = pools[at].Name
		}
		if at := slices.IndexFunc(classes, func(class policy.Class) bool { return class.ID == p.ClassID }); at >= 0 {
			named[n].Class = classes[at].Name
		}
	}
	return named, nil
}

// withPolicy puts p in place of the one for its pool and class, and keeps the general ones first.
func withPolicy(all policy.IdlePolicies, p policy.IdlePolicy) policy.IdlePolicies {
	all = append(slices.DeleteFunc(all, func(old policy.IdlePolicy) bool { return old.PoolID == p.PoolID && old.ClassID == p.ClassID }), p)
	slices.SortFunc(all, func(a, b policy.IdlePolicy) int {
		return cmp.Or(cmp.Compare(a.PoolID, b.PoolID), cmp.Compare(a.ClassID, b.ClassID))
	})
	return all
}

// SetIdlePolicy turns a policy on.
func (i *Impact) SetIdlePolicy(ctx context.Context, actor access.Actor, in policy.IdleInput) error {
	return i.db.Do(ctx, actor, "idle_policy.put", func(tx *change.Tx) error {
		_, err := policy.PutIdlePolicy(ctx, tx, in)
		return err
	})
}

// RemoveIdlePolicy removes the policy of a pool and class. An empty name stands for any.
func (i *Impact) RemoveIdlePolicy(ctx context.Context, actor access.Actor, pool, class string) error {
	return i.db.Do(ctx, actor, "idle_policy.remove", func(tx *change.Tx) error { return policy.RemoveIdlePolicy(ctx, tx, pool, class) })
}

// IdleTrial is what a policy would have done in the last week.
type IdleTrial struct {
	period.Interval
	Policy             policy.IdlePolicy
	Warnings, Reclaims int
	WonSeconds         int64
	// Bookings are those that it would have found idle, with the most won first.
	Bookings []IdleBooking
}

// IdleBooking is one booking's part of a trial.
type IdleBooking struct {
	ID             int64
	Name, Team     string
	GPUs, Warnings int
	// ReclaimedAt is nil if it would have been left alone.
	ReclaimedAt *time.Time
	// WonSeconds are the GPU-seconds for which it stayed idle from then on.
	WonSeconds int64
	// WorkedLater says that it did work after that time, which a reclaim would have prevented.
	WorkedLater bool
}

// TryIdlePolicy replays the last week's spans under a policy, beside the others in force. It changes nothing.
func (i *Impact) TryIdlePolicy(ctx context.Context, actor access.Actor, in policy.IdleInput) (trial IdleTrial, err error) {
	if err := i.db.Check(ctx, actor, "idle_policy.try", actor.RequireAdmin()); err != nil {
		return trial, err
	}
	now := i.db.Now()
	trial.Interval = period.Interval{From: now.Add(-7 * 24 * time.Hour), To: now}
	if trial.Policy, err = in.Resolve(ctx, i.db); err != nil {
		return trial, err
	}
	stretches, err := i.stretchesUnder(ctx, trial)
	if err != nil {
		return trial, err
	}
	waits, err := efficiencydb.New(i.db).Waits(ctx, now, trial.From)
	if err != nil {
		return trial, fmt.Errorf("find when people waited: %w", err)
	}
	for _, stretch := range stretches {
		trial.replay(stretch, waits)
	}
	slices.SortStableFunc(trial.Bookings, func(a, b IdleBooking) int { return cmp.Compare(b.WonSeconds, a.WonSeconds) })
	return trial, nil
}

// stretchesUnder leaves out the bookings that are exempt, or under a more specific policy.
func (i *Impact) stretchesUnder(ctx context.Context, trial IdleTrial) ([]efficiencydb.IdleStretchesRow, error) {
	all, err := policy.ListIdlePolicies(ctx, i.db)
	if err != nil {
		return nil, err
	}
	classes, err := policy.ListClasses(ctx, i.db)
	if err != nil {
		return nil, err
	}
	rows, err := efficiencydb.New(i.db).IdleStretches(ctx, trial.To, trial.From)
	if err != nil {
		return nil, fmt.Errorf("find idle stretches: %w", err)
	}
	all = withPolicy(all, trial.Policy)
	return slices.DeleteFunc(rows, func(row efficiencydb.IdleStretchesRow) bool {
		return !slices.ContainsFunc(classes, func(class policy.Class) bool {
			return class.ID == row.ClassID && all.For(row.PoolID, class) == trial.Policy
		})
	}), nil
}

// replay takes a booking's stretches in order, and one booking after another.
func (t *IdleTrial) replay(idle efficiencydb.IdleStretchesRow, waits []efficiencydb.WaitsRow) {
	found := idle.FromAt.Add(t.Policy.NoShowAfter())
	if !idle.UsedAt.After(found) {
		found = idle.FromAt.Add(t.Policy.After)
	}
	if !found.Before(idle.ToAt) {
		return
	}
	if n := len(t.Bookings); n == 0 || t.Bookings[n-1].ID != idle.BookingID {
		t.Bookings = append(t.Bookings, IdleBooking{ID: idle.BookingID, Name: idle.BookingName, Team: idle.Team, GPUs: idle.GPUs})
	}
	b := &t.Bookings[len(t.Bookings)-1]
	if b.ReclaimedAt != nil || t.Policy.Action == policy.Observe {
		return
	}
	b.Warnings++
	t.Warnings++
	exposed := period.Interval{From: found.Add(t.Policy.Grace), To: idle.ToAt}
	for _, wait := range waits {
		both := exposed.Intersect(period.Interval{From: wait.FromAt, To: wait.ToAt})
		if t.Policy.Action != policy.Reclaim || wait.PoolID != idle.PoolID || both.Empty() {
			continue
		}
		b.ReclaimedAt, b.WorkedLater = &both.From, idle.BusyUntil.After(both.From)
		b.WonSeconds = int64(idle.GPUs) * period.Interval{From: both.From, To: idle.ToAt}.Seconds()
		t.Reclaims++
		t.WonSeconds += b.WonSeconds
		return
	}
}
