package capacity

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/capacitydb"
	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

const (
	// PeakPercentile is the share of a month's hours in which demand stays within its peak.
	PeakPercentile = 95
	// longestUnmet is the most that one request which never ran counts for.
	longestUnmet = 30 * 24 * time.Hour
	// slackHours is how much of a month the records may lack, and still count as all of it.
	slackHours = 7 * 24
)

// hour is the mean number of GPUs wanted in one hour, and some parts of that.
type hour struct{ all, serving, interruptible, imported, unmet float64 }

// demand is a pool's, hour by hour.
type demand struct {
	from  time.Time
	hours []hour
	// watched is the first hour in which the pool had GPUs. From there on, no record means no demand.
	watched int
	// begun is the first hour with demand, or -1.
	begun int
}

func findStock(ctx context.Context, q capacitydb.DBTX, name string) (fleet.Stock, error) {
	pool, err := fleet.FindPool(ctx, q, name)
	if err != nil {
		return fleet.Stock{}, err
	}
	pools, err := fleet.ListPools(ctx, q)
	if i := slices.IndexFunc(pools, func(s fleet.Stock) bool { return s.ID == pool.ID }); i >= 0 {
		return pools[i], nil
	}
	return fleet.Stock{Pool: pool}, err
}

func loadDemand(ctx context.Context, q capacitydb.DBTX, pool fleet.Stock, in period.Interval) (demand, error) {
	// Demand is summed by the hours of UTC.
	in.From = in.From.Truncate(time.Hour)
	d := demand{from: in.From, hours: make([]hour, in.Seconds()/3600)}
	edges, err := capacitydb.New(q).DemandEdges(ctx, capacitydb.DemandEdgesParams{
		PoolID: pool.ID, Since: in.From, Until: d.at(len(d.hours)), MaxGPUs: pool.GPUs, LongestS: int64(longestUnmet.Seconds()),
	})
	if err != nil {
		return d, fmt.Errorf("sum up demand: %w", err)
	}
	// Whole seconds add up exactly, so an hour without demand comes to exactly zero.
	changes := map[string][]int64{}
	for _, e := range edges {
		if changes[e.Kind] == nil {
			changes[e.Kind] = make([]int64, len(d.hours)+1)
		}
		changes[e.Kind][e.Hour] += e.GPUSeconds
		changes[e.Kind][e.Hour+1] += e.GPUs*3600 - e.GPUSeconds
	}
	for kind, by := range changes {
		var seconds int64
		for i := range d.hours {
			seconds += by[i]
			d.hours[i].add(kind, float64(seconds)/3600)
		}
	}
	d.begun = slices.IndexFunc(d.hours, hour.used)
	installed, err := capacitydb.New(q).WatchedSince(ctx, pool.ID)
	if err != nil {
		return d, fmt.Errorf("find the pool's first GPU: %w", err)
	}
	if d.watched = len(d.hours); len(installed) > 0 {
		d.watched = d.index(installed[0])
	}
	return d, nil
}

func (h *hour) add(kind string, gpus float64) {
	h.all += gpus
	switch kind {
	case "serving":
		h.serving += gpus
	case "interruptible":
		h.interruptible += gpus
	case "imported":
		h.imported += gpus
	case "unmet":
		h.unmet += gpus
	}
}

func (h hour) used() bool { return h.all > 0 }

func (d demand) at(index int) time.Time { return d.from.Add(time.Duration(index) * time.Hour) }

func (d demand) index(t time.Time) int {
	return min(max(int(t.Sub(d.from)/time.Hour), 0), len(d.hours))
}

// recorded is the hours of an interval about which something is known; none in a gap between
// imports. Where the records begin, or break off before a gap, they are only a part of it.
func (d demand) recorded(in period.Interval) (from, to int) {
	from, to = d.index(in.From), d.index(in.To)
	if d.begun < 0 || d.begun >= to {
		return to, to
	}
	if to > d.watched {
		if !slices.ContainsFunc(d.hours[from:to], hour.used) {
			from = max(from, d.watched)
		}
		return max(from, d.begun), to
	}
	if !slices.ContainsFunc(d.hours[from:to], hour.used) {
		return to, to
	}
	if next := to + 28*24; next <= d.watched && !slices.ContainsFunc(d.hours[to:next], hour.used) {
		for !d.hours[to-1].used() {
			to--
		}
	}
	return max(from, d.begun), to
}

// Past is the demand of a month that is over.
type Past struct {
	Month period.Month
	// Unmet and Serving are parts of GPUHours.
	GPUHours, Unmet, Serving float64
	// Mean and Peak are in GPUs.
	Mean, Peak float64
	// Partial months lack over a week of records. They are shown, and not learnt from.
	Partial bool
}

// months sums up those from first and before end, and leaves out the gaps.
func (d demand) months(first, end period.Month, zone *time.Location) (history []Past) {
	for month := first; month.Compare(end) < 0; month = month.Add(1) {
		from, to := d.recorded(month.In(zone))
		if from == to {
			continue
		}
		past := Past{Month: month, Partial: hoursOf(month, zone)-float64(to-from) > slackHours}
		levels := make([]float64, 0, to-from)
		for _, h := range d.hours[from:to] {
			past.GPUHours, past.Unmet, past.Serving = past.GPUHours+h.all, past.Unmet+h.unmet, past.Serving+h.serving
			levels = append(levels, h.all)
		}
		slices.Sort(levels)
		past.Mean, past.Peak = past.GPUHours/hoursOf(month, zone), levels[(len(levels)-1)*PeakPercentile/100]
		history = append(history, past)
	}
	return history
}

func hoursOf(month period.Month, zone *time.Location) float64 {
	return float64(month.In(zone).Seconds()) / 3600
}

func monthsBetween(from, to period.Month) int {
	return (to.Year-from.Year)*12 + int(to.Month-from.Month)
}

// series has a value of each whole month of a history, up to the month before end.
func series(history []Past, end period.Month, value func(Past) float64) forecast.Series {
	if len(history) == 0 {
		return nil
	}
	s := slices.Repeat(forecast.Series{forecast.Gap()}, monthsBetween(history[0].Month, end))
	for _, past := range history {
		if !past.Partial {
			s[monthsBetween(history[0].Month, past.Month)] = value(past)
		}
	}
	return s
}
