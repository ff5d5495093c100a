package orgfile

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/site/budget"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// OrgFile has the operations on the organisation file.
type OrgFile struct {
	db *change.DB
}

// New makes an OrgFile.
func New(db *change.DB) *OrgFile { return &OrgFile{db: db} }

// Change is one thing that a file creates or updates.
type Change struct {
	// What is such as "team vision" or "quota of vision in h100".
	What    string
	Outcome change.Outcome
	// Differences are the keys that change. Only a dry run lists them.
	Differences []Difference

	at place
}

// Apply creates and updates what a file names, in one transaction, and leaves
// the rest alone. A mistake names its line. A dry run changes nothing.
func (o *OrgFile) Apply(ctx context.Context, actor access.Actor, text []byte, dryRun bool) ([]Change, error) {
	run := o.db.Do
	if dryRun {
		run = o.db.DryRun
	}
	var a *applying
	var f file
	err := run(ctx, actor, "org.apply", func(tx *change.Tx) (err error) {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		if f, err = parse(text); err != nil {
			return err
		}
		a = &applying{tx: tx, seen: map[string]bool{}}
		return a.file(ctx, f)
	})
	if err != nil {
		return nil, err
	}
	if dryRun {
		err = o.explain(ctx, actor, f, a.changes)
	}
	return a.changes, err
}

type applying struct {
	tx      *change.Tx
	seen    map[string]bool
	changes []Change
}

// note records how putting one entry went.
func (a *applying) note(at place, what string, outcome change.Outcome, err error) error {
	if err != nil {
		return at.locate(err)
	}
	if a.seen[strings.ToLower(what)] {
		return mistake(at.node, "the %s is given twice", what)
	}
	a.seen[strings.ToLower(what)] = true
	if outcome != change.Unchanged {
		a.changes = append(a.changes, Change{What: what, Outcome: outcome, at: at})
	}
	return nil
}

func (a *applying) file(ctx context.Context, f file) error {
	// GPUs may change pools, which no booking may race with.
	if err := schedule.Lock(ctx, a.tx, 0); err != nil {
		return err
	}
	if f.Settings != nil {
		if err := a.settings(ctx, *f.Settings); err != nil {
			return err
		}
	}
	// Each step needs what those before it have made.
	for _, step := range []func() error{
		each(ctx, f.Nodes, a.node), each(ctx, f.Pools, a.pool), func() error { return fleet.Rehome(ctx, a.tx) },
		each(ctx, f.Teams, a.team), each(ctx, f.Classes, a.class), each(ctx, f.Pools, a.access), each(ctx, f.IdlePolicies, a.idlePolicy),
		each(ctx, f.ApprovalRules, a.approvalRule),
		each(ctx, f.ServiceLevels, a.serviceLevel),
		each(ctx, f.Issuers, a.issuer),
		func() error { return a.messages(ctx, f.Messages) },
		each(ctx, f.Pools, a.elasticity),
	} {
		if err := step(); err != nil {
			return err
		}
	}
	if len(a.changes) == 0 {
		return nil
	}
	return a.tx.Enqueue(ctx, task.Replan{}, time.Time{})
}

func each[T any](ctx context.Context, entries []T, put func(context.Context, T) error) func() error {
	return func() error {
		for _, entry := range entries {
			if err := put(ctx, entry); err != nil {
				return err
			}
		}
		return nil
	}
}

func (a *applying) node(ctx context.Context, n node) error {
	outcome, err := fleet.PutLabels(ctx, a.tx, n.Name, n.Labels)
	return a.note(n.place, "node "+n.Name, outcome, err)
}

func (a *applying) class(ctx context.Context, c class) error {
	outcome, err := policy.PutClass(ctx, a.tx, policy.ClassInput{
		Name: c.Name, Rank: c.Rank, PriceFactor: c.PriceFactor, Longest: c.Longest, Promise: c.Promise, Overtakes: c.Overtakes,
		OpenEnded: c.OpenEnded, Exempt: c.Exempt, Restricted: c.Restricted, Teams: c.Teams,
	})
	return a.note(c.place, "class "+c.Name, outcome, err)
}

func (a *applying) idlePolicy(ctx context.Context, p idlePolicy) error {
	outcome, err := policy.PutIdlePolicy(ctx, a.tx, policy.IdleInput{
		Pool: p.Pool, Class: p.Class, Action: policy.IdleAction(p.Action), After: p.After, Grace: p.Grace, Keeps: p.Keeps,
	})
	return a.note(p.place, "idle policy for "+cmp.Or(p.Class, "any class")+" in "+cmp.Or(p.Pool, "any pool"), outcome, err)
}

func (a *applying) access(ctx context.Context, p pool) error {
	stored, err := fleet.FindPool(ctx, a.tx, p.Name)
	if err != nil {
		return err
	}
	outcome, err := policy.PutAccess(ctx, a.tx, stored, p.Teams, p.Classes)
	return a.note(p.place, "access to "+p.Name, outcome, err)
}

func (a *applying) pool(ctx context.Context, p pool) error {
	if err := a.rename(ctx, p); err != nil {
		return err
	}
	in := fleet.PoolInput{Name: p.Name, DefaultQuota: p.DefaultQuota, StoppableOnly: p.StoppableOnly, WalkUp: p.WalkUp}
	if p.Match != nil {
		in.Match, in.Labels = &p.Match.Model, p.Match.Labels
	}
	stored, outcome, err := fleet.PutPool(ctx, a.tx, in)
	if err := a.note(p.place, "pool "+p.Name, outcome, err); err != nil {
		return err
	}
	for _, r := range p.Rates {
		outcome, err := a.rate(ctx, stored, r)
		if err := a.note(r.place, "rate of "+p.Name+" from "+r.From, outcome, err); err != nil {
			return err
		}
	}
	return a.costs(ctx, stored, p.Costs)
}

func (a *applying) rate(ctx context.Context, p fleet.Pool, r rate) (change.Outcome, error) {
	return pricing.PutRate(ctx, a.tx, p, pricing.RateInput{
		From: r.From, PerGPUHour: r.PerGPUHour, BorrowingFactor: r.BorrowingFactor, UnbookedFactor: r.UnbookedFactor,
		OffPeakFactor: r.OffPeakFactor, PeakHours: r.PeakHours,
	})
}

func (a *applying) team(ctx context.Context, t team) error {
	stored, outcome, err := org.PutTeam(ctx, a.tx, org.TeamInput{
		Name: t.Name, CostCenter: t.CostCenter, OIDCGroups: t.OIDCGroups, OIDCLeadGroups: t.OIDCLeadGroups, MonthlyBudget: t.MonthlyBudget,
		Weight: t.Weight, HardBudget: t.HardBudget,
	})
	if err := a.note(t.place, "team "+t.Name, outcome, err); err != nil {
		return err
	}
	for _, b := range t.Budgets {
		outcome, err := a.budget(ctx, t, b)
		if err := a.note(b.place, strings.TrimSpace("budget of "+t.Name+" "+b.Project+" "+b.From), outcome, err); err != nil {
			return err
		}
	}
	for _, q := range t.Quotas {
		outcome, err := a.quota(ctx, stored, q)
		if err := a.note(q.place, "quota of "+t.Name+" in "+q.Pool, outcome, err); err != nil {
			return err
		}
	}
	return a.leadsPart(ctx, t)
}

func (a *applying) budget(ctx context.Context, t team, b teamBudget) (change.Outcome, error) {
	if b.Amount == "" {
		return change.Unchanged, problem.Field("amount", "is required")
	}
	return budget.Put(ctx, a.tx, budget.Input{Team: t.Name, Project: b.Project, From: b.From, Until: b.Until, Amount: b.Amount, Hard: b.Hard})
}

func (a *applying) quota(ctx context.Context, t org.Team, q quota) (change.Outcome, error) {
	p, err := fleet.FindPool(ctx, a.tx, q.Pool)
	if err != nil {
		return change.Unchanged, err
	}
	capped := change.Unchanged
	if q.PersonCap != nil {
		// Leads set it too, so an entry without one leaves theirs alone.
		if capped, err = policy.PutPersonCap(ctx, a.tx, t, p, q.PersonCap); err != nil || q.onlyCaps() {
			return capped, err
		}
	}
	if q.GPUs == nil {
		return change.Unchanged, problem.Field("gpus", "is required")
	}
	stored := policy.Quota{GPUs: *q.GPUs, BorrowLimit: q.BorrowLimit}
	for _, b := range q.Boosts {
		next, err := policy.ParseBoost(b.GPUs, b.From, b.Until)
		if err != nil {
			return change.Unchanged, b.locate(err)
		}
		stored.Boosts = append(stored.Boosts, next)
	}
	outcome, err := policy.PutQuota(ctx, a.tx, t, p, stored)
	if outcome == change.Unchanged {
		return capped, err
	}
	return outcome, err
}
