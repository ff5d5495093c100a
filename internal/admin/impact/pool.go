package impact

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// PoolInput is what shall change in a pool. Nil leaves a value alone, and so does an empty Name.
type PoolInput struct {
	fleet.PoolInput
	// An empty list opens the pool to all.
	Teams, Classes *[]string
}

// PoolChange is a pool as it is after a change, and what that does.
type PoolChange struct {
	PoolTerms
	// Consequences say in sentences what the change takes away. Without any, it needs no preview.
	Consequences []string
	Effects      []Effect
}

// CreatePool makes a pool, and moves the GPUs that fit it there. A dry run only shows what that would do.
func (i *Impact) CreatePool(ctx context.Context, actor access.Actor, in PoolInput, dryRun bool) (PoolChange, error) {
	return i.onPools(ctx, actor, dryRun, func(tx *change.Tx, site poolSite) (PoolChange, error) {
		if _, exists := site.find(in.Name); exists {
			return PoolChange{}, problem.Field("name", "there is already a pool %s", in.Name)
		}
		return site.put(ctx, tx, in)
	})
}

// ChangePool changes a pool, its name included. Promises already given stand. A dry run only shows what it would do.
func (i *Impact) ChangePool(ctx context.Context, actor access.Actor, name string, in PoolInput, dryRun bool) (PoolChange, error) {
	return i.onPools(ctx, actor, dryRun, func(tx *change.Tx, site poolSite) (PoolChange, error) {
		pool, exists := site.find(name)
		if !exists {
			return PoolChange{}, errNoPool(name)
		}
		if in.Name == "" {
			in.Name = pool.Name
		}
		if _, err := fleet.RenamePool(ctx, tx, pool.Pool, in.Name); err != nil {
			return PoolChange{}, err
		}
		return site.put(ctx, tx, in)
	})
}

// SetLabels gives a node these labels and no others. Its GPUs move to the pool that then fits them, unless they are booked.
func (i *Impact) SetLabels(ctx context.Context, actor access.Actor, node string, labels planner.Labels) error {
	return i.db.Do(ctx, actor, "node.label", func(tx *change.Tx) error {
		if err := lockAsAdmin(ctx, tx); err != nil {
			return err
		}
		if outcome, err := fleet.PutLabels(ctx, tx, node, labels); err != nil || outcome == change.Unchanged {
			return err
		}
		return rehome(ctx, tx)
	})
}

func (i *Impact) onPools(ctx context.Context, actor access.Actor, dryRun bool, alter func(*change.Tx, poolSite) (PoolChange, error)) (done PoolChange, err error) {
	if err := i.db.Check(ctx, actor, "pool.put", actor.RequireAdmin()); err != nil {
		return done, err
	}
	teams, err := org.New(i.db).Teams(ctx, actor)
	if err != nil {
		return done, err
	}
	err = i.do(ctx, actor, "pool.put", dryRun, func(tx *change.Tx) error {
		if err := lockAsAdmin(ctx, tx); err != nil {
			return err
		}
		site, err := loadPoolSite(ctx, tx, teams, tx.Now())
		if err == nil {
			done, err = alter(tx, site)
		}
		return err
	})
	return done, err
}

func rehome(ctx context.Context, tx *change.Tx) error {
	if err := fleet.Rehome(ctx, tx); err != nil {
		return err
	}
	return tx.Enqueue(ctx, task.Replan{}, time.Time{})
}

// put stores a pool, and compares it with the one that the site had.
func (site poolSite) put(ctx context.Context, tx *change.Tx, in PoolInput) (done PoolChange, err error) {
	pool, _, err := fleet.PutPool(ctx, tx, in.PoolInput)
	if err != nil {
		return done, err
	}
	if _, err := policy.PutAccess(ctx, tx, pool, in.Teams, in.Classes); err != nil {
		return done, err
	}
	if err := rehome(ctx, tx); err != nil {
		return done, err
	}
	after, err := loadPoolSite(ctx, tx, site.teams, tx.Now())
	if err != nil {
		return done, err
	}
	done.PoolTerms, _ = after.find(pool.Name)
	done.Consequences = site.lossesTo(after)
	at := slices.IndexFunc(site.pools, func(p PoolTerms) bool { return p.ID == pool.ID })
	if at < 0 {
		return done, nil
	}
	n := narrowing{site: site, was: site.pools[at], is: done.PoolTerms}
	done.Consequences = append(n.consequences(), done.Consequences...)
	done.Effects, err = n.effects(ctx, tx)
	return done, err
}

func (site poolSite) find(name string) (PoolTerms, bool) {
	if i := slices.IndexFunc(site.pools, func(p PoolTerms) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
		return site.pools[i], true
	}
	return PoolTerms{}, false
}

func errNoPool(name string) error {
	return problem.New(problem.NotFound, "There is no pool %.63q.", name)
}
