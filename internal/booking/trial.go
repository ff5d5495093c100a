package booking

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// trial is a second copy of a locked plan, in which a request goes ahead as if it were approved. It is never saved.
type trial struct {
	plan   *schedule.Plan
	before []planner.Booking
}

func newTrial(plan *schedule.Plan) trial { return trial{plan.Copy(), plan.Bookings()} }

// book enters a request once, or at each of the starts. It returns when those that fit would begin; the first has the quote's id.
func (t trial) book(r request, starts []time.Time) (booked []time.Time, err error) {
	for i := range max(1, len(starts)) {
		if len(starts) > 0 {
			r.Start = &starts[i]
		}
		planned, err := r.in(t.plan)
		if err != nil && i == 0 {
			return nil, err
		}
		// A later start that is at fault is named when the series is entered.
		planned.ID -= planner.BookingID(len(booked))
		if err != nil || t.plan.Book(planned) != nil {
			continue
		}
		start := schedule.TimeOrNil(planned.Start)
		if start == nil {
			start = timesOf(t.plan.Plan, r).Start
		}
		booked = append(booked, *cmp.Or(start, new(t.plan.Now().UTC())))
	}
	return booked, nil
}

// effect says, in whole sentences, what the trial has done to bookings other than own.
func (t trial) effect(own planner.BookingID, team string) string {
	var pushed, cut, waiting int
	for _, was := range t.before {
		switch is, live := t.plan.Booking(was.ID); {
		case !live || was.ID == own:
		case was.Run != nil && (is.Run == nil || is.Run.End < was.Run.End):
			cut++
		case was.Run == nil && is.Run == nil && was.Promise != nil && (is.Promise == nil || is.Promise.Start > was.Promise.Start):
			pushed++
		case was.Run == nil && was.Start == 0 && was.PendingUntil == 0:
			waiting++
		}
	}
	var sentences []string
	say := func(n int, one, many string) {
		if n == 1 {
			sentences = append(sentences, one)
		} else if n > 1 {
			sentences = append(sentences, fmt.Sprintf(many, n))
		}
	}
	say(pushed, "It pushes back one waiting booking.", "It pushes back %d waiting bookings.")
	say(cut, "It interrupts one borrower.", "It interrupts %d borrowers.")
	if len(sentences) == 0 {
		sentences = append(sentences, "It breaks no promise and interrupts nobody.")
	}
	say(waiting, "One other booking waits for this pool.", "%d other bookings wait for this pool.")
	if quota, _ := t.plan.Allowances(own); quota != nil {
		sentences = append(sentences, fmt.Sprintf("It leaves %s %d of its quota of %d.", team, quota.Left, quota.GPUs))
	}
	return strings.Join(sentences, " ")
}
