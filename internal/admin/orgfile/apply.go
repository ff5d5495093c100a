package orgfile

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/site/budget"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/ledger"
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
}

// Apply creates and updates what a file names, in one transaction, and leaves
// the rest alone. A mistake names its line. A dry run changes nothing.
func (o *OrgFile) Apply(ctx context.Context, actor access.Actor, text []byte, dryRun bool) ([]Change, error) {
	run := o.db.Do
	if dryRun {
		run = o.db.DryRun
	}
	var a *applying
	err := run(ctx, actor, "org.apply", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		f, err := parse(text)
		if err != nil {
			return err
		}
		a = &applying{tx: tx, seen: map[string]bool{}}
		return a.file(ctx, f)
	})
	if err != nil {
		return nil, err
	}
	return a.changes, nil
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
		a.changes = append(a.changes, Change{what, outcome})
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
		each(ctx, f.Issuers, a.issuer),
		func() error { return a.messages(ctx, f.Messages) },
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

func (a *applying) settings(ctx context.Context, s settings) error {
	if err := a.checkCurrency(ctx, s.Currency); err != nil {
		return s.locate(err)
	}
	changed, err := org.PutSettings(ctx, a.tx, org.SettingsInput{
		Currency: s.Currency, Timezone: s.Timezone, WaitingPromises: s.WaitingPromises, WorkingPercent: s.WorkingPercent,
		Notice: s.Notice, HalfLife: s.HalfLife, Horizon: s.Horizon, KeepReadings: s.KeepReadings, BorrowBan: s.BorrowBan,
		BillingFrom: s.BillingFrom,
	})
	outcome := change.Unchanged
	if changed {
		// Another zone moves the ends of days and months.
		outcome, err = change.Updated, ledger.MarkCharged(ctx, a.tx, 0)
	}
	return a.note(s.place, "settings", outcome, err)
}

// checkCurrency keeps amounts in the ledger, which have no currency of their own, from changing their meaning.
func (a *applying) checkCurrency(ctx context.Context, code *string) error {
	if code == nil {
		return nil
	}
	wanted, err := money.ParseCurrency(*code)
	if err != nil {
		return problem.Field("currency", "%v", err)
	}
	present, err := org.LoadSettings(ctx, a.tx)
	if err != nil || present.Currency.Code == wanted.Code {
		return err
	}
	if charged, err := ledger.HasMoney(ctx, a.tx); err != nil || !charged {
		return err
	}
	return problem.Field("currency", "cannot change from %s to %s, since charges have been posted in %[1]s and would not be converted",
		present.Currency.Code, wanted.Code)
}

func (a *applying) pool(ctx context.Context, p pool) error {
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
	return nil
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
	return nil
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
	if q.GPUs == nil {
		return change.Unchanged, problem.Field("gpus", "is required")
	}
	stored := policy.Quota{GPUs: *q.GPUs, BorrowLimit: q.BorrowLimit, PersonCap: q.PersonCap}
	for _, b := range q.Boosts {
		from, badFrom := parseDate("from", b.From)
		until, badUntil := parseDate("until", b.Until)
		next := policy.Boost{GPUs: b.GPUs, From: from, Until: until}
		if err := cmp.Or(badFrom, badUntil, next.Check()); err != nil {
			return change.Unchanged, b.locate(err)
		}
		stored.Boosts = append(stored.Boosts, next)
	}
	return policy.PutQuota(ctx, a.tx, t, p, stored)
}

func parseDate(field, text string) (time.Time, error) {
	date, err := period.ParseDate(text)
	if err != nil {
		return date, problem.Field(field, "%v", err)
	}
	return date, nil
}
