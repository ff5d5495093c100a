package booking

import (
	"cmp"
	"time"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// EditInput changes a booking. Nil leaves a value as it is.
type EditInput struct {
	Start *time.Time `json:"start,omitempty"`
	// Duration is the new total. ExtendBy is added to the present one instead.
	Duration *string `json:"duration,omitempty"`
	ExtendBy *string `json:"extend_by,omitempty"`
	GPUs     *int    `json:"gpus,omitempty"`
	Name     *string `json:"name,omitempty"`
	// Workload is empty to say nothing of it.
	Workload *string `json:"workload,omitempty"`
	// Overtime asks for the added time as a borrower, for as long as the GPUs are not needed.
	Overtime bool `json:"overtime,omitempty"`
	// Colleagues replaces those who may use it too, for its past as well.
	Colleagues *[]string `json:"colleagues,omitempty"`
}

// onlyRenames allows for a form, which sends the values that stay, too.
func (in EditInput) onlyRenames(b Booking) bool {
	if in.Duration != nil {
		if d, err := period.ParseDuration(*in.Duration); err != nil || d != b.Duration {
			return false
		}
	}
	sameStart := in.Start == nil || b.FixedStart != nil && in.Start.Equal(*b.FixedStart)
	return sameStart && in.ExtendBy == nil && in.Colleagues == nil && *cmp.Or(in.GPUs, &b.GPUs) == b.GPUs
}

func (in EditInput) toPlanner(b planner.Booking, class policy.Class, plan *schedule.Plan) (edit planner.Edit, err error) {
	now := plan.Now()
	edit = planner.Edit{Start: b.Start, Duration: b.Duration, GPUs: *cmp.Or(in.GPUs, &b.GPUs), Overtime: in.Overtime}
	if in.Start != nil && planner.At(*in.Start) != b.Start {
		switch {
		case b.Run != nil || b.Resumes:
			return edit, problem.Field("start", "the booking has already started")
		case !class.Promise:
			return edit, problem.Field("start", "the class %s gets no promise, so it cannot have a fixed start", class.Name)
		}
		if edit.Start, err = fixedStart(*in.Start, plan); err != nil {
			return edit, err
		}
	}
	if edit.GPUs != b.GPUs && len(b.Wish.GPUs) > 0 {
		return edit, problem.Field("gpus", "cannot change, since the booking names its GPUs; make a new booking")
	}
	if edit.Duration, err = in.total(b.Duration, class); err != nil {
		return edit, err
	}
	// An edit that is sent again, since its answer was lost, finds its work done.
	repeated := b.Overtime && changesNothing(edit, b)
	if in.Overtime && !repeated && (b.Run == nil || edit.Duration <= b.Duration || edit.GPUs != b.GPUs) {
		return edit, problem.Field("overtime", "is only for extending a booking that is running")
	}
	had := b.Used
	if b.Run != nil {
		had += b.Run.Start.Until(now)
	}
	if edit.Duration <= had {
		return edit, problem.Field("duration", "is the total, and the booking has already had %s; to stop now, release it",
			period.Spoken(time.Duration(had)*time.Second))
	}
	return edit, problem.CheckCount("gpus", edit.GPUs, 1)
}

func (in EditInput) total(present planner.Seconds, class policy.Class) (planner.Seconds, error) {
	switch {
	case in.Duration != nil && in.ExtendBy != nil:
		return 0, problem.Field("extend_by", "cannot be given together with duration")
	case in.Duration != nil:
		// A limit that came later leaves what the booking has, and binds only what it asks for on top.
		if d, err := period.ParseDuration(*in.Duration); err == nil && schedule.Seconds(d) <= present {
			return schedule.Seconds(d), nil
		}
		d, err := parseDuration(*in.Duration, class)
		return schedule.Seconds(d), err
	case in.ExtendBy == nil:
		return present, nil
	}
	more, err := period.ParseDuration(*in.ExtendBy)
	switch {
	case err != nil:
		return 0, problem.Field("extend_by", "%v", err)
	case present == planner.Open || more == period.Open:
		return 0, problem.Field("extend_by", "cannot be used where there is no end; give the duration")
	}
	d, err := parseDuration(period.FormatDuration(time.Duration(present)*time.Second+more), class)
	return schedule.Seconds(d), err
}

// labels is the part of an edit that needs no planner.
func (in EditInput) labels() EditInput {
	return EditInput{Name: in.Name, Workload: in.Workload, Colleagues: in.Colleagues}
}

// changesNothing reports whether an edit leaves a booking's time and GPUs as they are.
func changesNothing(edit planner.Edit, b planner.Booking) bool {
	return edit.Start == b.Start && edit.Duration == b.Duration && edit.GPUs == b.GPUs
}
