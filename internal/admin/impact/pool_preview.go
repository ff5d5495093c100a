package impact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// narrowing is one pool before and after a change.
type narrowing struct {
	site    poolSite
	was, is PoolTerms
}

func (n narrowing) toWalkUp() bool { return n.is.WalkUp && !n.was.WalkUp }

func (n narrowing) closesToTeam(id int64) bool {
	return n.was.kept.AdmitsTeam(id) && !n.is.kept.AdmitsTeam(id)
}

func (n narrowing) closesToClass(id int64) bool {
	return n.was.kept.AdmitsClass(id) && !n.is.kept.AdmitsClass(id)
}

func (n narrowing) lowersDefault() bool {
	return n.is.DefaultQuota != nil && *n.is.DefaultQuota < *cmp.Or(n.was.DefaultQuota, &n.was.GPUs)
}

func (n narrowing) consequences() (sentences []string) {
	if n.toWalkUp() {
		sentences = append(sentences, "Nobody can book the pool any more; it is shared without booking.")
	}
	if teams := n.site.teamNames(n.closesToTeam); teams != nil {
		sentences = append(sentences, "It closes to these teams: "+strings.Join(teams, ", ")+".")
	}
	if classes := n.site.classNames(n.closesToClass); classes != nil {
		sentences = append(sentences, "It closes to these classes: "+strings.Join(classes, ", ")+".")
	}
	if n.lowersDefault() {
		sentences = append(sentences, fmt.Sprintf("The quota of teams without their own falls from %d to %d.", *cmp.Or(n.was.DefaultQuota, &n.was.GPUs), *n.is.DefaultQuota))
	}
	return sentences
}

// lossesTo names the pools that GPUs leave.
func (site poolSite) lossesTo(after poolSite) (sentences []string) {
	for _, was := range site.pools {
		left := 0
		if i := slices.IndexFunc(after.pools, func(p PoolTerms) bool { return p.ID == was.ID }); i >= 0 {
			left = after.pools[i].GPUs
		}
		if left < was.GPUs {
			sentences = append(sentences, fmt.Sprintf("The pool %s loses %d of its %d GPUs.", was.Name, was.GPUs-left, was.GPUs))
		}
	}
	return sentences
}

// effects lists the bookings that the new terms would refuse. None of them loses its promise.
func (n narrowing) effects(ctx context.Context, tx *change.Tx) (found []Effect, err error) {
	if n.consequences() == nil {
		return nil, nil
	}
	live, err := advance(ctx, tx, []int64{n.is.ID})
	if err != nil {
		return nil, err
	}
	ids, byTeam := make([]int64, len(live)), map[planner.TeamID][]planner.Booking{}
	for i, b := range live {
		ids[i], byTeam[b.Team] = int64(b.ID), append(byTeam[b.Team], b)
	}
	bookings, err := booking.Load(ctx, tx, tx.Actor, ids)
	if err != nil {
		return nil, err
	}
	closedClasses := n.site.classNames(n.closesToClass)
	for i, b := range bookings {
		e, why := Effect{Booking: b, Kind: Unpromised, Text: "Goes on waiting."}, ""
		switch {
		case n.toWalkUp():
			why = "Others may then use its GPUs without booking."
		case n.closesToTeam(b.TeamID):
			why = "Its team can book no more here."
		case slices.Contains(closedClasses, b.Class):
			why = "The class " + b.Class + " can be booked no more here."
		case n.lowersDefault() && !slices.Contains(n.is.ownQuota, b.TeamID):
			why = overDefault(live[i], byTeam[live[i].Team], *n.is.DefaultQuota)
		}
		if live[i].Run != nil {
			e.Kind, e.Text = RunsOn, "Runs on."
		} else if promise := live[i].Promise; promise != nil {
			e.Kind, e.Text = Stands, "Keeps its promise for "+schedule.Moment(promise.Start.UTC(), tx.Now(), tx.Actor.Zone)+"."
		}
		if why != "" {
			e.Text += " " + why
			found = append(found, e)
		}
	}
	slices.SortStableFunc(found, gravestFirst)
	return found, nil
}

// overDefault is empty for a booking that fits the quota beside its team's others.
func overDefault(b planner.Booking, team []planner.Booking, quota int) string {
	from, to, promised := promiseOf(b)
	if !promised {
		if b.GPUs > quota && !b.Class.NoPromise {
			return "It is larger than the new quota, so it gets no promise."
		}
		return ""
	}
	// A sum of intervals peaks where one of them begins.
	peak := 0
	for _, candidate := range team {
		at, _, _ := promiseOf(candidate)
		if at < from || at >= to {
			continue
		}
		sum := 0
		for _, other := range team {
			if start, end, _ := promiseOf(other); start <= at && at < end {
				sum += other.GPUs
			}
		}
		peak = max(peak, sum)
	}
	if peak <= quota {
		return ""
	}
	return fmt.Sprintf("Its team then has %d GPUs promised, against a quota of %d.", peak, quota)
}
