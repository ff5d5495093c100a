package impact

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// lowering finds the bookings of a team that a change of its quota touches.
type lowering struct {
	comparison
	team          planner.TeamID
	before, after *policy.Quota
	today         time.Time
	// excesses are in order of time.
	excesses []excess
	borrowed int
}

// excess is an interval in which the quota is lower than it was, and than what the team has been promised.
type excess struct {
	from, to        planner.Time
	promised, quota int
}

func newLowering(c comparison, teamID int64, change QuotaChange, bookings []planner.Booking, orgZone *time.Location) lowering {
	l := lowering{comparison: c, team: planner.TeamID(teamID), before: change.Before, after: change.After, today: period.DateOf(c.now, orgZone)}
	now := planner.At(c.now)
	steps := map[planner.Time]int{now: 0}
	for _, quota := range []*policy.Quota{l.before, l.after} {
		for i := 0; quota != nil && i < len(quota.Boosts); i++ {
			during := quota.Boosts[i].In(orgZone)
			steps[max(now, planner.At(during.From))], steps[max(now, planner.At(during.To))] = 0, 0
		}
	}
	for _, b := range bookings {
		if b.Team != l.team {
			continue
		}
		if from, to, promised := promiseOf(b); promised {
			steps[max(now, from)] += b.GPUs
			steps[max(now, to)] -= b.GPUs
		}
		if b.Run != nil && b.Run.Borrowed {
			l.borrowed += b.GPUs
		}
	}
	times, promised := slices.Sorted(maps.Keys(steps)), 0
	for i, at := range times[:len(times)-1] {
		promised += steps[at]
		date := period.DateOf(at.UTC(), orgZone)
		if quota := gpusOn(l.after, date); promised > quota && quota < gpusOn(l.before, date) {
			l.excesses = append(l.excesses, excess{at, times[i+1], promised, quota})
		}
	}
	return l
}

// promiseOf is the interval in which a booking counts against its quota.
func promiseOf(b planner.Booking) (from, to planner.Time, promised bool) {
	switch {
	case b.Run != nil && !b.Run.Borrowed:
		return b.Run.Start, b.Run.End, true
	case b.Promise != nil:
		return b.Promise.Start, b.Promise.End, true
	}
	return 0, 0, false
}

func gpusOn(quota *policy.Quota, date time.Time) int {
	if quota == nil {
		return planner.Unlimited
	}
	return quota.On(date)
}

func borrowLimit(quota *policy.Quota) int {
	if quota == nil || quota.BorrowLimit == nil {
		return planner.Unlimited
	}
	return *quota.BorrowLimit
}

func (l lowering) effect(was, is planner.Booking) (EffectKind, string) {
	if kind, text := l.comparison.effect(was, is); kind != "" || is.Team != l.team {
		return kind, text
	}
	from, to, promised := promiseOf(is)
	if i := slices.IndexFunc(l.excesses, func(e excess) bool { return e.from < to && from < e.to }); promised && i >= 0 {
		e := l.excesses[i]
		return Stands, fmt.Sprintf("Keeps its promise. From %s the team has %d promised, against a quota of %d.", l.moment(e.from), e.promised, e.quota)
	}
	switch quota, limit := gpusOn(l.after, l.today), borrowLimit(l.after); {
	case !promised && !is.Class.NoPromise && is.GPUs > quota && is.GPUs <= gpusOn(l.before, l.today):
		return Unpromised, fmt.Sprintf("Has no promise yet, and gets none while it needs %d and the quota is %d.", is.GPUs, quota)
	case is.Run != nil && is.Run.Borrowed && l.borrowed > limit && limit < borrowLimit(l.before):
		return RunsOn, fmt.Sprintf("Runs on. The team borrows %d, against a limit of %d.", l.borrowed, limit)
	}
	return "", ""
}
