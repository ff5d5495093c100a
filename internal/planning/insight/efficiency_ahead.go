package insight

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/efficiencydb"
	"github.com/berth-gpu/berth/internal/core/access"
)

const (
	// settleTime lets an hour's last reports arrive, which would else have it summed twice.
	settleTime = 2 * time.Minute
	// hoursAtOnce bounds how long one transaction keeps the spans from being rebuilt.
	hoursAtOnce = 7 * 24 * time.Hour
)

type (
	dayTime  = efficiencydb.SummedBySlotRow
	hourTime = efficiencydb.SummedByHourRow
	// slotTime has the start of its slot for an hour.
	slotTime = efficiencydb.InsertSpanHoursParams
)

// SumSpans adds up the spans of the hours that are over. It only saves time:
// what has not been summed, or has changed since, is read from the spans.
func (i *Insight) SumSpans(ctx context.Context, actor access.Actor) (err error) {
	goal := i.db.Now().Add(-settleTime).Truncate(time.Hour)
	for done := false; !done && err == nil; {
		err = i.db.Do(ctx, actor, "span.sum", func(tx *change.Tx) (err error) {
			if err := actor.RequireAdmin(); err != nil {
				return err
			}
			if err := tx.Lock(ctx, change.LockSpans); err != nil {
				return err
			}
			if err := change.PrepareToAddUp(ctx, tx); err != nil {
				return err
			}
			done, err = sumSomeHours(ctx, efficiencydb.New(tx), goal)
			return err
		})
	}
	return err
}

func sumSomeHours(ctx context.Context, q *efficiencydb.Queries, goal time.Time) (done bool, err error) {
	next, err := q.LockSummed(ctx)
	if err != nil || !next.Since.Before(goal) {
		return true, err
	}
	if next.Since.Unix() == 0 {
		return true, nil // There has never been a GPU.
	}
	to := next.Since.Add(min(hoursAtOnce, goal.Sub(next.Since)))
	var starts []time.Time
	for at := next.Since; at.Before(to); at = at.Add(time.Hour) {
		starts = append(starts, at)
	}
	hours, err := fromSpans(ctx, q, efficiencydb.ChangesBySlotParams{ToAt: to}, starts)
	if err != nil {
		return false, err
	}
	slices.SortStableFunc(hours, func(a, b slotTime) int { return a.Hour.Compare(b.Hour) })
	if err := q.DropSpanHours(ctx, next.Until, to); err != nil {
		return false, fmt.Errorf("drop stale sums of spans: %w", err)
	}
	if _, err := q.InsertSpanHours(ctx, hours); err != nil {
		return false, fmt.Errorf("store the sums of spans: %w", err)
	}
	return to.Equal(goal), q.SetSummedUntil(ctx, to)
}

// fromSpans adds up the spans between consecutive starts, the last of which lasts until which.ToAt.
func fromSpans(ctx context.Context, q *efficiencydb.Queries, which efficiencydb.ChangesBySlotParams, starts []time.Time) (times []slotTime, err error) {
	if len(starts) == 0 {
		return nil, nil
	}
	which.FromAt, which.Edges = starts[0], append(slices.Clip(starts), which.ToAt)
	changes, err := q.ChangesBySlot(ctx, which)
	if err != nil {
		return nil, fmt.Errorf("add up spans: %w", err)
	}
	kindOf := func(c efficiencydb.ChangesBySlotRow) slotTime {
		return slotTime{GPUPoolID: c.GPUPoolID, PoolID: c.PoolID, TeamID: c.TeamID, State: c.State, Cause: c.Cause}
	}
	for len(changes) > 0 {
		kind, gpus := kindOf(changes[0]), int64(0)
		for slot := changes[0].Slot; slot <= len(starts); slot++ {
			t := kind
			t.Hour, t.Seconds = starts[slot-1], gpus*int64(which.Edges[slot].Sub(starts[slot-1])/time.Second)
			if len(changes) > 0 && changes[0].Slot == slot && kindOf(changes[0]) == kind {
				t.Seconds, gpus, changes = t.Seconds+changes[0].Seconds, gpus+changes[0].GPUs, changes[1:]
			}
			if t.Seconds != 0 {
				times = append(times, t)
			}
		}
	}
	return times, nil
}

// summedRange is the run of hours that have been summed, as indexes into their starts. In a zone
// that is not whole hours from UTC there are none.
func summedRange(hours []time.Time, until time.Time) (first, end int) {
	whole := func(i int) bool {
		return i+1 < len(hours) && hours[i].Unix()%3600 == 0 && hours[i+1].Sub(hours[i]) == time.Hour && !hours[i+1].After(until)
	}
	if !whole(0) && whole(1) {
		first = 1
	}
	for end = first; whole(end); {
		end++
	}
	return first, end
}

// times adds up the survey's GPU time by day and by hour. Each begins at one of its starts, and the last ends at to.
func (s *survey) times(ctx context.Context, days, hours []time.Time, to time.Time) (byDay []dayTime, byHour []hourTime, err error) {
	q := efficiencydb.New(s.db)
	until, err := q.SummedUntil(ctx)
	if err != nil || len(hours) == 0 {
		return nil, nil, err
	}
	edges := append(slices.Clip(hours), to)
	first, end := summedRange(edges, until)
	byDay, err = q.SummedBySlot(ctx, efficiencydb.SummedBySlotParams{Starts: days, FromAt: edges[first], ToAt: edges[end], PoolID: s.poolID, TeamID: s.teamID})
	if err != nil {
		return nil, nil, err
	}
	byHour, err = q.SummedByHour(ctx, efficiencydb.SummedByHourParams{FromAt: edges[first], ToAt: edges[end], PoolID: s.poolID, TeamID: s.teamID})
	if err != nil {
		return nil, nil, err
	}
	for _, rest := range [][]time.Time{edges[:first+1], edges[end:]} {
		last := len(rest) - 1
		times, err := fromSpans(ctx, q, efficiencydb.ChangesBySlotParams{ToAt: rest[last], PoolID: s.poolID, TeamID: s.teamID}, rest[:last])
		if err != nil {
			return nil, nil, err
		}
		for _, t := range times {
			day, begins := slices.BinarySearchFunc(days, t.Hour, time.Time.Compare)
			if begins {
				day++
			}
			byDay = append(byDay, dayTime{Slot: day, PoolID: t.PoolID, TeamID: t.TeamID, State: t.State, Cause: t.Cause, Seconds: t.Seconds})
			byHour = append(byHour, hourTime{Hour: t.Hour, State: t.State, Seconds: t.Seconds})
		}
	}
	return byDay, byHour, nil
}
