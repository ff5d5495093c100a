package chargeback

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/chargebackdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

// trendMonths is how many months a trend has.
const trendMonths = 12

// Overview is a month in its context, over the teams whose money the actor may see.
type Overview struct {
	Month    period.Month
	Currency money.Currency
	ledger.Total
	// Trend has the twelve months that end with this one.
	Trend []MonthTotal
	// CostCenters leaves out Unattributed, which only admins see.
	CostCenters  []Group
	Unattributed ledger.Total
	// Recovery is for admins.
	Recovery []Recovery
}

// MonthTotal is one month of a trend.
type MonthTotal struct {
	Month period.Month
	ledger.Total
	Closed bool
}

// Recovery sets what a pool has been charged for beside what it costs to own.
type Recovery struct {
	Pool string
	// Recovered is what teams are charged; nobody pays for unattributed use.
	Recovered decimal.Decimal
	// Cost is that of its GPUs' installed time so far, by the rate builder's inputs; nil without those.
	Cost *decimal.Decimal
}

// Overview sums up a month, or with no text the present one, of one team or with no name of all.
func (c *Chargeback) Overview(ctx context.Context, actor access.Actor, monthText, team string) (Overview, error) {
	books, err := loadBooks(ctx, c.db)
	if err != nil {
		return Overview{}, err
	}
	month, err := parseMonth(cmp.Or(monthText, period.MonthOf(c.db.Now(), books.Settings.Zone).String()))
	if err != nil {
		return Overview{}, err
	}
	which, err := c.selection(ctx, actor, Query{Team: team}, month)
	if err != nil {
		return Overview{}, c.db.Check(ctx, actor, "chargeback.read", err)
	}
	which.First = month.Add(1 - trendMonths)
	subtotals, err := books.Subtotals(ctx, c.db, actor, which)
	if err != nil {
		return Overview{}, err
	}
	o := Overview{Month: month, Currency: books.Currency(month)}
	for i := range trendMonths {
		m := which.First.Add(i)
		o.Trend = append(o.Trend, MonthTotal{m, sumOf(subtotals, func(s ledger.Subtotal) bool { return s.Month == m }), books.Closed(m) != nil})
	}
	subtotals = slices.DeleteFunc(subtotals, func(s ledger.Subtotal) bool { return s.Month != month })
	o.Total, o.Unattributed = sumOf(subtotals, everything), sumOf(subtotals, func(s ledger.Subtotal) bool { return s.TeamID == 0 })
	attributed := slices.DeleteFunc(subtotals, func(s ledger.Subtotal) bool { return s.TeamID == 0 })
	o.CostCenters = byCostCenter(attributed)
	if actor.Oversees() && team == "" {
		o.Recovery, err = c.recovery(ctx, actor, books, month, attributed)
	}
	return o, err
}

func everything(ledger.Subtotal) bool { return true }

func sumOf(subtotals []ledger.Subtotal, counts func(ledger.Subtotal) bool) (total ledger.Total) {
	for _, s := range subtotals {
		if counts(s) {
			total.AddTotal(s.Total)
		}
	}
	return total
}

func byCostCenter(subtotals []ledger.Subtotal) (groups []Group) {
	places := map[string]int{}
	for _, s := range subtotals {
		if _, seen := places[s.CostCenter]; !seen {
			places[s.CostCenter], groups = len(groups), append(groups, Group{Name: s.CostCenter})
		}
		groups[places[s.CostCenter]].AddTotal(s.Total)
	}
	slices.SortFunc(groups, compareGroups)
	return groups
}

func (c *Chargeback) recovery(ctx context.Context, actor access.Actor, books ledger.Books, month period.Month, subtotals []ledger.Subtotal) ([]Recovery, error) {
	pools, err := fleet.ListPools(ctx, c.db)
	if err != nil {
		return nil, err
	}
	costs, err := c.pricing.Costs(ctx, actor)
	if err != nil {
		return nil, err
	}
	during := books.Month(month)
	if now := c.db.Now(); now.Before(during.To) {
		during.To = now
	}
	installed, err := chargebackdb.New(c.db).InstalledByPool(ctx, during.To, during.From)
	if err != nil {
		return nil, fmt.Errorf("add up installed time: %w", err)
	}
	recovery := make([]Recovery, len(pools))
	for i, pool := range pools {
		recovery[i] = Recovery{Pool: pool.Name, Recovered: sumOf(subtotals, func(s ledger.Subtotal) bool { return s.PoolID == pool.ID }).Amount}
		at := slices.IndexFunc(installed, func(row chargebackdb.InstalledByPoolRow) bool { return row.PoolID == pool.ID })
		if built, err := costs[pool.ID].Build(); err == nil && at >= 0 {
			recovery[i].Cost = new(books.Currency(month).Round(built.Of(installed[at].GPUSeconds)))
		}
	}
	return recovery, nil
}
