package insight

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/historydb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// Point is the readings of one step. Nil is unknown. The query of the host uses these names.
type Point struct {
	At time.Time
	// These are means over the step and the GPUs.
	Utilization, SMActivity, PowerW, IOWaitPercent *float64
	// These are the highest of any one GPU.
	MemoryUsedMiB, TemperatureC *float64
	// These are the host's, if the GPUs have but one. They go when detailed readings do.
	CPUPercent, HostMemoryPercent                        *float64
	DiskReadBPS, DiskWriteBPS, NetReceiveBPS, NetSendBPS *float64
}

// stepFor picks a round step. It is whole hours where detailed readings are no longer kept.
func stepFor(during period.Interval, keptFrom time.Time) time.Duration {
	const mostPoints, day = 180, 24 * time.Hour
	least := during.To.Sub(during.From) / mostPoints
	if during.From.Before(keptFrom) {
		least = max(least, time.Hour)
	}
	for _, seconds := range []int{15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200} {
		if step := time.Duration(seconds) * time.Second; step >= least {
			return step
		}
	}
	return (least + day - 1).Truncate(day)
}

// points has one for every step, also where nothing was reported.
func (i *Insight) points(ctx context.Context, stays []stay, during period.Interval, step time.Duration) ([]Point, error) {
	var points []Point
	for at := during.From; at.Before(during.To); at = at.Add(step) {
		points = append(points, Point{At: at})
	}
	if err := i.readGPUs(ctx, stays, points, step); err != nil {
		return nil, err
	}
	if len(stays) == 0 || slices.ContainsFunc(stays, func(s stay) bool { return s.NodeID != stays[0].NodeID }) {
		return points, nil
	}
	rows, err := historydb.New(i.db).HostPoints(ctx, historydb.HostPointsParams{NodeID: stays[0].NodeID, Origin: during.From, Until: during.To, Step: step.Seconds()})
	if err != nil {
		return nil, fmt.Errorf("load the host's readings: %w", err)
	}
	for _, row := range rows {
		if err := json.Unmarshal(row.Point, &points[row.N]); err != nil {
			return nil, fmt.Errorf("decode the host's readings: %w", err)
		}
	}
	return points, nil
}

// readGPUs fills in points that cover the stays. Steps of an hour or more come from
// hourly sums, but for an hour that is too recent, or lies partly outside a stay and so
// may hold someone else's work.
func (i *Insight) readGPUs(ctx context.Context, stays []stay, points []Point, step time.Duration) error {
	var detailed []usage.Want
	params := historydb.HourPointsParams{Origin: points[0].At, Step: step.Seconds()}
	summed := period.Interval{To: i.db.Now().Truncate(time.Hour).Add(-time.Hour)}
	for _, s := range stays {
		hours := summed.Intersect(period.Interval{From: s.FromAt.Add(time.Hour - 1).Truncate(time.Hour), To: s.ToAt.Truncate(time.Hour)})
		if step < time.Hour || hours.Empty() {
			hours = period.Interval{From: s.ToAt, To: s.ToAt}
		} else {
			params.GPUIDs, params.FromAts, params.ToAts = append(params.GPUIDs, s.ID), append(params.FromAts, hours.From), append(params.ToAts, hours.To)
		}
		for _, rest := range []period.Interval{{From: s.FromAt, To: hours.From}, {From: hours.To, To: s.ToAt}} {
			if !rest.Empty() {
				detailed = append(detailed, usage.Want{GPUID: s.ID, Interval: rest})
			}
		}
	}
	rows, err := historydb.New(i.db).HourPoints(ctx, params)
	if err != nil {
		return fmt.Errorf("load the GPUs' hourly sums: %w", err)
	}
	sums := make([]pointSum, len(points))
	for n := range sums {
		sums[n].memory, sums[n].temperature = -1, -1
	}
	for _, r := range rows {
		sums[r.N] = pointSum{
			utilization: usage.Tally{Total: r.Utilization, Seconds: r.UtilizationS}, activity: usage.Tally{Total: r.SMActivity, Seconds: r.SmActivityS},
			power: usage.Tally{Total: r.EnergyJ, Seconds: r.EnergyS}, iowait: usage.Tally{Total: r.IOWaitPercent, Seconds: r.IowaitS},
			memory: r.MemoryUsedMiB, temperature: r.TemperatureC,
		}
	}
	err = usage.Each(ctx, i.db, detailed, func(w int, readings []usage.Reading) {
		addToSteps(sums, points[0].At, step, detailed[w].Interval, readings)
	})
	for n := range points {
		sums[n].fill(&points[n])
	}
	return err
}

// pointSum is a Point in the making.
type pointSum struct {
	utilization, activity, power, iowait usage.Tally
	// These are negative while they are not known.
	memory      int64
	temperature float32
}

// addToSteps counts each reading in each step that it reaches into during an interval, for as long as it does.
func addToSteps(sums []pointSum, origin time.Time, step time.Duration, during period.Interval, readings []usage.Reading) {
	zero, length := origin.Unix(), int64(step/time.Second)
	for i := range readings {
		r := &readings[i]
		from, to := max(r.From.Unix(), during.From.Unix())-zero, min(r.To.Unix(), during.To.Unix())-zero
		for n := from / length; from < to; n++ {
			sum, seconds := &sums[n], min(to, (n+1)*length)-from
			sum.utilization.Add(r.Utilization, seconds)
			sum.activity.Add(r.SMActivity, seconds)
			sum.power.Add(r.PowerW, seconds)
			sum.iowait.Add(r.IOWaitPercent, seconds)
			sum.memory, sum.temperature = max(sum.memory, *cmp.Or(r.MemoryUsedMiB, &sum.memory)), max(sum.temperature, *cmp.Or(r.TemperatureC, &sum.temperature))
			from += seconds
		}
	}
}

func (s *pointSum) fill(p *Point) {
	p.Utilization, p.SMActivity, p.PowerW, p.IOWaitPercent = s.utilization.Mean(), s.activity.Mean(), s.power.Mean(), s.iowait.Mean()
	if s.memory >= 0 {
		p.MemoryUsedMiB = new(float64(s.memory))
	}
	if s.temperature >= 0 {
		p.TemperatureC = new(float64(s.temperature))
	}
}
