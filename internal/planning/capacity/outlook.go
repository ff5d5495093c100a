package capacity

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/capacitydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

const (
	// MostAhead is the longest forecast, in months.
	MostAhead = 12
	// The back-test forecasts from each of the last testedMonths, up to testedAhead months on.
	testedMonths, testedAhead = 12, 6
	// servingMonths is how many recent months give the share of serving.
	servingMonths = 3
)

// Outlook is one pool's forecast, with all that went into it.
type Outlook struct {
	Pool        fleet.Stock
	Assumptions Assumptions
	Deployments []Deployment
	// History has the months before this one. Known counts those that are whole.
	History []Past
	Known   int
	// ServingShare is the part of recent demand that gets the buffer for serving.
	ServingShare float64
	// Months begin with the current one. With too little history there are none.
	Months []Expected

	means forecast.Series
}

// Expected is the forecast of one month.
type Expected struct {
	Month period.Month
	// GPUHours and Peak are demand, before buffers.
	GPUHours, Peak forecast.Range
	// Trend, Growth and Planned add up to GPUHours.Mid.
	Trend, Growth, Planned float64
	// Buffered is the mean GPUs wanted, times the buffers. Needed is that, or the peak if it is higher.
	Buffered, Needed forecast.Range
}

// Shortfall says why there is no forecast, and is empty if there is one.
func (o Outlook) Shortfall() string {
	if len(o.Months) > 0 {
		return ""
	}
	return fmt.Sprintf("A forecast needs %d whole months of demand, and %s has %d. Imported usage counts.", forecast.LeastMonths, o.Pool.Name, o.Known)
}

// RunsOut is the first month in which more GPUs are needed than the pool has now, or nil.
func (o Outlook) RunsOut() *period.Month {
	return o.firstShort(func(r forecast.Range) float64 { return r.Mid })
}

// MayRunOut is RunsOut at the top of the range.
func (o Outlook) MayRunOut() *period.Month {
	return o.firstShort(func(r forecast.Range) float64 { return r.High })
}

func (o Outlook) firstShort(of func(forecast.Range) float64) *period.Month {
	for _, e := range o.Months {
		if forecast.Whole(of(e.Needed)) > o.Pool.GPUs {
			return &e.Month
		}
	}
	return nil
}

// MostNeeded is the GPUs that the pool needs in the neediest month.
func (o Outlook) MostNeeded() (gpus int) {
	for _, e := range o.Months {
		gpus = max(gpus, forecast.Whole(e.Needed.Mid))
	}
	return gpus
}

// BackTest scores the trend on the pool's own history, by months ahead, as far as that allows.
func (o Outlook) BackTest() []forecast.Score {
	scores := forecast.BackTest(o.means, testedMonths, testedAhead)
	for len(scores) > 0 && scores[len(scores)-1].Trials == 0 {
		scores = scores[:len(scores)-1]
	}
	return scores
}

func checkAhead(months int) error {
	if months < 1 || months > MostAhead {
		return problem.Field("months", "must be from 1 to %d", MostAhead)
	}
	return nil
}

// Forecast looks so many months ahead for one pool.
func (c *Capacity) Forecast(ctx context.Context, actor access.Actor, poolName string, months int) (Outlook, error) {
	if err := c.db.Check(ctx, actor, "forecast.read", cmp.Or(actor.RequirePlanner(), checkAhead(months))); err != nil {
		return Outlook{}, err
	}
	pool, err := findStock(ctx, c.db, poolName)
	if err != nil {
		return Outlook{}, err
	}
	return c.outlookNow(ctx, pool, months)
}

func (c *Capacity) outlookNow(ctx context.Context, pool fleet.Stock, months int) (Outlook, error) {
	now := c.db.Now()
	return outlook(ctx, c.db, c.keptHistory(now), pool, now, months)
}

// Forecasts is Forecast for every pool. Those that have one come first, the soonest to run out at their head.
func (c *Capacity) Forecasts(ctx context.Context, actor access.Actor, months int) ([]Outlook, error) {
	if err := c.db.Check(ctx, actor, "forecast.read", cmp.Or(actor.RequirePlanner(), checkAhead(months))); err != nil {
		return nil, err
	}
	pools, err := fleet.ListPools(ctx, c.db)
	if err != nil {
		return nil, err
	}
	all := make([]Outlook, len(pools))
	for i, pool := range pools {
		if all[i], err = c.outlookNow(ctx, pool, months); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b Outlook) int { return cmp.Compare(a.monthsLeft(), b.monthsLeft()) })
	return all, nil
}

func (o Outlook) monthsLeft() int {
	if len(o.Months) == 0 {
		return MostAhead + 1
	}
	if out := o.RunsOut(); out != nil {
		return monthsBetween(o.Months[0].Month, *out)
	}
	return MostAhead
}

func outlook(ctx context.Context, q capacitydb.DBTX, historyOf historian, pool fleet.Stock, at time.Time, months int) (o Outlook, err error) {
	settings, err := org.LoadSettings(ctx, q)
	if err != nil {
		return o, err
	}
	if o.History, err = historyOf(ctx, pool, settings.Zone); err != nil {
		return o, err
	}
	if o.Assumptions, err = loadAssumptions(ctx, q, pool.ID); err != nil {
		return o, err
	}
	if o.Deployments, err = listDeployments(ctx, q, 0); err != nil {
		return o, err
	}
	o.Pool, o.Deployments = pool, slices.DeleteFunc(o.Deployments, func(d Deployment) bool { return d.poolID != pool.ID })
	o.project(period.MonthOf(at, settings.Zone), months, settings.Zone)
	return o, nil
}

// project works on mean GPUs, and not on GPU-hours, so that a short month does not look like a quiet one.
func (o *Outlook) project(current period.Month, months int, zone *time.Location) {
	o.means = series(o.History, current, func(p Past) float64 { return p.Mean })
	o.Known, o.ServingShare = o.means.Known(), servingShare(o.History)
	peaks := forecast.Predict(series(o.History, current, func(p Past) float64 { return p.Peak }), months)
	for i, mean := range forecast.Predict(o.means, months) {
		month := current.Add(i)
		hours, growth := hoursOf(month, zone), math.Pow(1+o.Assumptions.GrowthPercent/100, float64(i+1)/12)
		var held, gpus, buffered float64
		for _, d := range o.Deployments {
			if !d.Begun(current) && d.covers(month) {
				held, gpus, buffered = held+d.meanGPUs(), gpus+float64(d.GPUs), buffered+d.meanGPUs()*o.Assumptions.bufferOf(d.Kind)
			}
		}
		e := Expected{
			Month: month, GPUHours: mean.Scaled(growth*hours, held*hours), Peak: peaks[i].Scaled(growth, gpus),
			Trend: mean.Mid * hours, Growth: mean.Mid * hours * (growth - 1), Planned: held * hours,
			Buffered: mean.Scaled(growth*o.Buffer(), buffered),
		}
		e.Needed = forecast.Range{Low: max(e.Buffered.Low, e.Peak.Low), Mid: max(e.Buffered.Mid, e.Peak.Mid), High: max(e.Buffered.High, e.Peak.High)}
		o.Months = append(o.Months, e)
	}
}

// Buffer is that of the pool's own mix of serving and other work.
func (o Outlook) Buffer() float64 {
	return o.ServingShare*o.Assumptions.ServingBuffer + (1-o.ServingShare)*o.Assumptions.TrainingBuffer
}

// NeededIn is what a past month would have needed, by the same rule as those to come.
func (o Outlook) NeededIn(past Past) float64 { return max(past.Mean*o.Buffer(), past.Peak) }

func servingShare(history []Past) float64 {
	var serving, all float64
	for _, past := range history[max(0, len(history)-servingMonths):] {
		serving, all = serving+past.Serving, all+past.GPUHours
	}
	if all == 0 {
		return 0
	}
	return serving / all
}
