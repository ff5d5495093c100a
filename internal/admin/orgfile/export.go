package orgfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/budget"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// exporting is what the organisation has stored.
type exporting struct {
	settings org.Settings
	nodes    []fleet.Node
	pools    []fleet.Stock
	teams    []org.Team
	quotas   []policy.TeamQuota
	classes  []policy.Class
	idle     policy.IdlePolicies
	budgets  []budget.Budget
}

// Export writes the organisation as a file that Apply reads.
func (o *OrgFile) Export(ctx context.Context, actor access.Actor) ([]byte, error) {
	if err := o.db.Check(ctx, actor, "org.export", actor.RequireOverseer()); err != nil {
		return nil, err
	}
	var e exporting
	var errs [8]error
	e.settings, errs[0] = org.LoadSettings(ctx, o.db)
	e.nodes, errs[1] = fleet.New(o.db).Nodes(ctx, actor)
	e.pools, errs[2] = fleet.ListPools(ctx, o.db)
	e.teams, errs[3] = org.New(o.db).Teams(ctx, actor)
	e.quotas, errs[4] = policy.ListQuotas(ctx, o.db, 0)
	e.classes, errs[5] = policy.ListClasses(ctx, o.db)
	e.idle, errs[6] = policy.ListIdlePolicies(ctx, o.db)
	e.budgets, errs[7] = budget.List(ctx, o.db, 0)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}

	f := e.file()
	for _, stock := range e.pools {
		p, err := o.exportPool(ctx, e, stock)
		if err != nil {
			return nil, err
		}
		if p.Elastic, err = o.exportElasticity(ctx, stock.ID); err != nil {
			return nil, err
		}
		f.Pools = append(f.Pools, p)
	}
	err := o.exportLeadsParts(ctx, e, f.Teams)
	if err != nil {
		return nil, err
	}
	if f.Messages, err = o.exportMessages(ctx); err != nil {
		return nil, err
	}
	if f.ApprovalRules, err = o.exportApprovalRules(ctx); err != nil {
		return nil, err
	}
	if f.ServiceLevels, err = o.exportServiceLevels(ctx); err != nil {
		return nil, err
	}
	if f.Issuers, err = o.exportIssuers(ctx); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(f), encoder.Close())
	return text.Bytes(), err
}

func (e exporting) file() file {
	f := file{Settings: exportSettings(e.settings)}
	for _, p := range e.idle {
		entry := idlePolicy{Action: string(p.Action), After: duration(p.After), Grace: duration(p.Grace), Keeps: &p.Keeps}
		if i := slices.IndexFunc(e.classes, func(c policy.Class) bool { return c.ID == p.ClassID }); i >= 0 {
			entry.Class = e.classes[i].Name
		}
		if i := slices.IndexFunc(e.pools, func(pool fleet.Stock) bool { return pool.ID == p.PoolID }); i >= 0 {
			entry.Pool = e.pools[i].Name
		}
		// A pool that made itself and is empty is not exported, and neither is its policy.
		if p.PoolID == 0 || entry.Pool != "" {
			f.IdlePolicies = append(f.IdlePolicies, entry)
		}
	}
	for _, n := range e.nodes {
		if len(n.Labels) > 0 {
			f.Nodes = append(f.Nodes, node{Name: n.Name, Labels: n.Labels})
		}
	}
	for _, t := range e.teams {
		f.Teams = append(f.Teams, e.team(t))
	}
	for _, c := range e.classes {
		f.Classes = append(f.Classes, class{
			Name: c.Name, Rank: &c.Rank, PriceFactor: new(c.PriceFactor.String()), Longest: duration(c.Longest), Promise: &c.Promise,
			Overtakes: &c.Overtakes, OpenEnded: &c.OpenEnded, Exempt: &c.Exempt, Restricted: &c.Restricted, Teams: e.teamNames(c.TeamIDs),
		})
	}
	return f
}

func duration(d time.Duration) *string { return new(period.FormatDuration(cmp.Or(d, period.Open))) }

// namesOf is nil for no ids, so that the file leaves the key out.
func namesOf[T any](all []T, ids []int64, of func(T) (int64, string)) *[]string {
	var names []string
	for _, item := range all {
		if id, name := of(item); slices.Contains(ids, id) {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil
	}
	return &names
}

func (e exporting) teamNames(ids []int64) *[]string {
	return namesOf(e.teams, ids, func(t org.Team) (int64, string) { return t.ID, t.Name })
}

func (o *OrgFile) exportPool(ctx context.Context, e exporting, stock fleet.Stock) (pool, error) {
	rates, err := pricing.LoadRates(ctx, o.db, stock.ID)
	if err != nil {
		return pool{}, err
	}
	saved, err := o.exportCosts(ctx, stock.ID)
	if err != nil {
		return pool{}, err
	}
	kept, err := policy.LoadAccess(ctx, o.db, stock.ID)
	p := pool{
		Name: stock.Name, Match: &match{Model: stock.Match, Labels: stock.Labels}, DefaultQuota: stock.DefaultQuota, Teams: e.teamNames(kept.TeamIDs),
		Classes: namesOf(e.classes, kept.ClassIDs, func(c policy.Class) (int64, string) { return c.ID, c.Name }), Costs: saved,
	}
	if stock.WalkUp {
		p.WalkUp = &stock.WalkUp
	}
	if stock.StoppableOnly {
		p.StoppableOnly = &stock.StoppableOnly
	}
	for _, r := range rates {
		in := r.Input()
		p.Rates = append(p.Rates, rate{
			From: in.From, PerGPUHour: in.PerGPUHour, BorrowingFactor: in.BorrowingFactor, UnbookedFactor: in.UnbookedFactor,
			OffPeakFactor: in.OffPeakFactor, PeakHours: in.PeakHours,
		})
	}
	return p, err
}

func (e exporting) team(s org.Team) team {
	t := team{Name: s.Name, OIDCGroups: &s.OIDCGroups, OIDCLeadGroups: &s.OIDCLeadGroups, Weight: new(s.Weight.String())}
	if s.CostCenter != "" {
		t.CostCenter = &s.CostCenter
	}
	for _, b := range e.budgets {
		entry := teamBudget{Project: b.Project, Amount: b.Amount.String(), Hard: b.Hard}
		if b.From != nil {
			entry.From, entry.Until = b.From.Format(time.DateOnly), b.Until.Format(time.DateOnly)
		}
		if b.TeamID == s.ID && !b.TeamsOwn() {
			t.Budgets = append(t.Budgets, entry)
		}
	}
	if s.HardBudget {
		t.HardBudget = &s.HardBudget
	}
	if s.MonthlyBudget != nil {
		t.MonthlyBudget = new(s.MonthlyBudget.String())
	}
	for _, p := range e.pools {
		i := slices.IndexFunc(e.quotas, func(q policy.TeamQuota) bool { return q.TeamID == s.ID && q.PoolID == p.ID })
		if i < 0 {
			continue
		}
		stored := e.quotas[i]
		q := quota{Pool: p.Name, GPUs: &stored.GPUs, BorrowLimit: stored.BorrowLimit}
		for _, b := range stored.Boosts {
			q.Boosts = append(q.Boosts, boost{GPUs: b.GPUs, From: b.From.Format(time.DateOnly), Until: b.Until.Format(time.DateOnly)})
		}
		t.Quotas = append(t.Quotas, q)
	}
	return t
}
