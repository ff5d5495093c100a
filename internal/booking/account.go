package booking

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/org"
)

// daysChecked bounds how much of one long booking is held to the daily cap.
const daysChecked = 366

// hold is some GPUs for a time.
type hold struct {
	period.Interval
	gpus int
}

// guardAccount refuses stored bookings, all of one owner, that a service account's terms do not allow.
func guardAccount(ctx context.Context, tx *change.Tx, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	q := bookingdb.New(tx)
	accountID, err := q.AccountOf(ctx, ids[0])
	if change.IsMissing(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("find the booking's owner: %w", err)
	}
	if err := auth.LockAccount(ctx, tx, accountID); err != nil {
		return err
	}
	account, err := auth.LoadTerms(ctx, tx, accountID)
	if err != nil || !account.BindsBookings() {
		return err
	}
	live, err := q.LiveOf(ctx, accountID)
	if err != nil {
		return fmt.Errorf("load the service account's bookings: %w", err)
	}
	asked := slices.DeleteFunc(slices.Clone(live), func(b bookingdb.LiveOfRow) bool { return !slices.Contains(ids, b.ID) })
	for _, b := range asked {
		switch {
		case !account.AllowsPool(b.Pool):
			return problem.New(problem.Forbidden, "The service account %s may not use the pool %s, only: %s.", account.Name, b.Pool, strings.Join(account.Pools, ", "))
		case !account.AllowsClass(b.Class):
			return problem.New(problem.Forbidden, "The service account %s may not use the class %s, only: %s.", account.Name, b.Class, strings.Join(account.Classes, ", "))
		}
	}
	if err := checkGPUsAtOnce(account, live, asked, tx.Now()); err != nil {
		return err
	}
	return checkHoursPerDay(ctx, tx, account, live, asked)
}

// earliest is the rest of a booking, if it came as early as it could.
func earliest(b bookingdb.LiveOfRow, now time.Time) hold {
	start := now
	switch {
	case b.RunningSince != nil:
		start = *b.RunningSince
	case b.FixedStart != nil && !b.Resumes:
		start = *cmp.Or(b.PromisedStart, b.FixedStart)
	}
	end := planner.Forever.UTC()
	if b.DurationS != nil {
		end = start.Add(time.Duration(*b.DurationS-b.UsedS) * time.Second)
	}
	return hold{period.Interval{From: start, To: end}, b.GPUs}
}

// possible is all the time in which a booking might hold its GPUs. The planner may start
// one that waits at any moment up to its promise, without asking about caps again.
func possible(b bookingdb.LiveOfRow, now time.Time) hold {
	h := earliest(b, now)
	firm := b.RunningSince != nil && !b.Borrowed || b.RunningSince == nil && b.FixedStart != nil && !b.Resumes
	switch {
	case firm || b.DurationS == nil:
	case b.PromisedStart == nil:
		h.To = planner.Forever.UTC()
	case b.PromisedStart.After(h.From):
		h.To = b.PromisedStart.Add(h.To.Sub(h.From))
	}
	if h.From.Before(now) {
		h.From = now
	}
	return h
}

func checkGPUsAtOnce(account auth.ServiceAccount, live, asked []bookingdb.LiveOfRow, now time.Time) error {
	if account.MaxGPUs == 0 {
		return nil
	}
	holds := make([]hold, len(live))
	for i, b := range live {
		holds[i] = possible(b, now)
	}
	for _, b := range asked {
		if most := peak(holds, possible(b, now).Interval); most > account.MaxGPUs {
			return problem.New(problem.Quota, "The service account %s may have %d GPUs at once, counting those that it waits for. This would make %d.",
				account.Name, account.MaxGPUs, most)
		}
	}
	return nil
}

// peak is the most GPUs that holds have at one instant of an interval.
func peak(holds []hold, during period.Interval) (most int) {
	type step struct {
		at time.Time
		by int
	}
	var steps []step
	for _, h := range holds {
		if shared := h.Intersect(during); !shared.Empty() {
			steps = append(steps, step{shared.From, h.gpus}, step{shared.To, -h.gpus})
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.by, b.by)) })
	held := 0
	for _, s := range steps {
		held += s.by
		most = max(most, held)
	}
	return most
}

func checkHoursPerDay(ctx context.Context, tx *change.Tx, account auth.ServiceAccount, live, asked []bookingdb.LiveOfRow) error {
	if account.MaxGPUHoursPerDay == 0 {
		return nil
	}
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return err
	}
	now, zone := tx.Now(), settings.Zone
	runs, err := bookingdb.New(tx).FinishedRunsOf(ctx, account.ID, period.Day(period.DateOf(now, zone), zone).From)
	if err != nil {
		return fmt.Errorf("load the service account's runs: %w", err)
	}
	var holds []hold
	for _, run := range runs {
		holds = append(holds, hold{period.Interval{From: run.StartsAt, To: run.EndsAt}, run.GPUs})
	}
	for _, b := range live {
		holds = append(holds, earliest(b, now))
	}
	for _, b := range asked {
		ahead := earliest(b, now).Intersect(period.Interval{From: now, To: planner.Forever.UTC()})
		for date := range period.Days(ahead.Intersect(period.Interval{From: ahead.From, To: ahead.From.AddDate(0, 0, daysChecked)}), zone) {
			if seconds := gpuSeconds(holds, period.Day(date, zone)); seconds > int64(account.MaxGPUHoursPerDay)*3600 {
				return problem.New(problem.Quota, "The service account %s may have %d GPU-hours a day. This would make %.2f on %s.",
					account.Name, account.MaxGPUHoursPerDay, float64(seconds)/3600, date.Format("2 January 2006"))
			}
		}
	}
	return nil
}

func gpuSeconds(holds []hold, during period.Interval) (seconds int64) {
	for _, h := range holds {
		seconds += h.Intersect(during).Seconds() * int64(h.gpus)
	}
	return seconds
}
