package chargeback

import (
	"slices"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/site/ledger"
)

// mostDrivers is how many causes of a change a statement names.
const mostDrivers = 5

// Driver is how the cost of one person's use of one pool for one project has changed.
type Driver struct {
	Project, Person, Pool string
	// Rest marks the one that stands for all smaller changes.
	Rest       bool
	Amount     decimal.Decimal
	GPUSeconds int64
}

func drivers(previous []ledger.Spending, present []ledger.Line) []Driver {
	var all []Driver
	places := map[[3]string]int{}
	add := func(project, payer, pool string, amount decimal.Decimal, gpuSeconds int64) {
		key := [3]string{project, payer, pool}
		if _, seen := places[key]; !seen {
			places[key], all = len(all), append(all, Driver{Project: project, Person: payer, Pool: pool})
		}
		d := &all[places[key]]
		d.Amount, d.GPUSeconds = d.Amount.Add(amount), d.GPUSeconds+gpuSeconds
	}
	for _, spent := range previous {
		add(spent.Project, spent.Payer, spent.Pool, spent.Amount.Neg(), -spent.GPUSeconds)
	}
	for _, line := range present {
		add(line.Project, line.Payer, line.Pool, line.Amount, line.GPUSeconds)
	}
	all = slices.DeleteFunc(all, func(d Driver) bool { return d.Amount.IsZero() })
	slices.SortStableFunc(all, func(a, b Driver) int { return b.Amount.Abs().Cmp(a.Amount.Abs()) })
	if len(all) <= mostDrivers+1 {
		return all
	}
	rest := Driver{Rest: true}
	for _, d := range all[mostDrivers:] {
		rest.Amount, rest.GPUSeconds = rest.Amount.Add(d.Amount), rest.GPUSeconds+d.GPUSeconds
	}
	return append(all[:mostDrivers], rest)
}
