package level

import (
	"sort"
	"time"

	"github.com/berth-gpu/berth/db/leveldb"
	"github.com/berth-gpu/berth/internal/core/period"
)

const (
	day = 24 * time.Hour
	// Recently is how far back lie the deadlines by which a target is judged now.
	Recently = 7 * day
	// MinJobs is the fewest jobs of which a share or a percentile is given.
	MinJobs = 10
)

// Tally counts the jobs that a target has judged, and those of them that were in time.
type Tally struct{ Met, Jobs int }

// Enough reports whether there are jobs enough for a verdict.
func (t Tally) Enough() bool { return t.Jobs >= MinJobs }

// Percent is the share in time, or nil without enough jobs.
func (t Tally) Percent() *float64 {
	if !t.Enough() {
		return nil
	}
	return new(100 * float64(t.Met) / float64(t.Jobs))
}

func (t *Tally) add(met bool) {
	t.Jobs++
	if met {
		t.Met++
	}
}

// Status is the verdict on a target.
type Status string

// The verdicts.
const (
	Met    Status = "met"
	Missed Status = "missed"
	TooFew Status = "too_few"
)

// Standing is how a target is doing.
type Standing struct {
	Target
	// Recent decides the Status and the alert. Whole is for the report's interval, and Steps for each of its steps.
	Recent, Whole Tally
	Steps         []Tally
}

// Status is the verdict on the recent jobs.
func (s Standing) Status() Status {
	switch {
	case !s.Recent.Enough():
		return TooFew
	case s.Attained(s.Recent.Met, s.Recent.Jobs):
		return Met
	}
	return Missed
}

// recentSince is when the oldest job was wanted whose deadline is recent.
func (t Target) recentSince(now time.Time) time.Time { return now.Add(-Recently - t.Within) }

// decide leaves out a job that could still be in time, or was given up while it could.
func (t Target) decide(j leveldb.JobsRow, now time.Time) (decided, met bool) {
	covered, met := t.Judge(Job{Pool: j.Pool, Class: j.Class, Workload: j.Workload, Wanted: j.WantedAt, Start: j.StartsAt, End: j.EndsAt})
	if !covered || !j.WaitKnown || t.Measure == End && j.OpenEnded {
		return false, false
	}
	if !j.GivenUpAt.IsZero() {
		now = j.GivenUpAt
	}
	return met || now.Sub(j.WantedAt) > t.Within, met
}

// stand judges jobs. The steps follow each other, and the last ends now.
func (t Target) stand(jobs []leveldb.JobsRow, steps []period.Interval, now time.Time) Standing {
	s := Standing{Target: t, Steps: make([]Tally, len(steps))}
	for _, j := range jobs {
		decided, met := t.decide(j, now)
		if !decided {
			continue
		}
		if !j.WantedAt.Before(t.recentSince(now)) {
			s.Recent.add(met)
		}
		if after := sort.Search(len(steps), func(i int) bool { return steps[i].From.After(j.WantedAt) }); after > 0 {
			s.Whole.add(met)
			s.Steps[after-1].add(met)
		}
	}
	return s
}

// stepsOf cuts an interval into days, or a long one into weeks, of which the last is whole.
func stepsOf(during period.Interval, zone *time.Location) (steps []period.Interval) {
	var days []period.Interval
	for _, part := range period.Days(during, zone) {
		days = append(days, part)
	}
	if during.To.Sub(during.From) <= 31*day {
		return days
	}
	for i, part := range days {
		if i == 0 || (len(days)-i)%7 == 0 {
			steps = append(steps, part)
		}
		steps[len(steps)-1].To = part.To
	}
	return steps
}
