package insight

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/historydb"
	"github.com/berth-gpu/berth/internal/core/period"
)

// Point is the readings of one step. Nil is unknown. The queries use these names.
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
	params := historydb.GPUPointsParams{Origin: points[0].At, Step: step.Seconds()}
	want := func(s stay, from, to time.Time, hourly bool) {
		if from.Before(to) {
			params.GPUIDs, params.Hourly = append(params.GPUIDs, s.ID), append(params.Hourly, hourly)
			params.FromAts, params.ToAts = append(params.FromAts, from), append(params.ToAts, to)
		}
	}
	summed := period.Interval{To: i.db.Now().Truncate(time.Hour).Add(-time.Hour)}
	for _, s := range stays {
		hours := summed.Intersect(period.Interval{From: s.FromAt.Add(time.Hour - 1).Truncate(time.Hour), To: s.ToAt.Truncate(time.Hour)})
		if step < time.Hour || hours.Empty() {
			hours = period.Interval{From: s.ToAt, To: s.ToAt}
		}
		want(s, s.FromAt, hours.From, false)
		want(s, hours.From, hours.To, true)
		want(s, hours.To, s.ToAt, false)
	}
	rows, err := historydb.New(i.db).GPUPoints(ctx, params)
	if err != nil {
		return fmt.Errorf("load the GPUs' readings: %w", err)
	}
	for _, row := range rows {
		if err := json.Unmarshal(row.Point, &points[row.N]); err != nil {
			return fmt.Errorf("decode the GPUs' readings: %w", err)
		}
	}
	return nil
}
