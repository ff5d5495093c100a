package pages

import (
	"cmp"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/views/ui"
)

// whenOf is the form's choice of start. Without one, giving a start chooses it.
func whenOf(values url.Values) string {
	if !values.Has("when") && values.Get("start") != "" {
		return "fixed"
	}
	return cmp.Or(values.Get("when"), "asap")
}

// readBooking decodes the booking form. The note is a warning about its start.
func readBooking(values url.Values, zone *time.Location) (in booking.Input, note string, err error) {
	in = booking.Input{
		Team: values.Get("team"), Pool: values.Get("pool"), Duration: values.Get("duration"),
		StartEarly: cmp.Or(schedule.Early(values.Get("start_early")), schedule.EarlyDaytime),
		Name:       values.Get("name"), Project: values.Get("project"), Workload: booking.Workload(values.Get("workload")),
		Owner: values.Get("owner"), Class: values.Get("class"), Interruptible: values.Get("interruptible") != "",
		Colleagues: splitNames(values.Get("colleagues")), CheckpointSignal: values.Get("checkpoint_signal"),
	}
	// An offer to run anywhere holds for one booking, and leaves the field to be remembered.
	if values.Get("anywhere") == "" {
		in.DataNodes = splitNames(values.Get("data_nodes"))
	}
	if in.GPUs, err = parseCount("gpus", values.Get("gpus")); err != nil {
		return in, "", err
	}
	if in.Wish, err = readWish(values); err != nil {
		return in, "", err
	}
	switch exact, inexact := time.Parse(time.RFC3339, values.Get("instant")); {
	case whenOf(values) == "asap":
	case whenOf(values) != "fixed":
		err = problem.Field("when", "must be as soon as possible, or at a set time")
	case inexact == nil:
		in.Start = &exact
	default:
		in.Start, note, err = parseStart(values.Get("start"), zone)
	}
	return in, note, err
}

func splitNames(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func readWish(values url.Values) (schedule.Wish, error) {
	wish := schedule.Wish{
		WholeNodes: values.Get("whole_nodes") != "", Nodes: splitNames(values.Get("nodes")), GPUUUIDs: splitNames(values.Get("gpu_uuids")),
		Labels: planner.Labels{}, MinCUDA: strings.TrimSpace(values.Get("min_cuda")),
	}
	for label := range strings.SplitSeq(values.Get("labels"), ",") {
		if key, value, found := strings.Cut(label, "="); found {
			wish.Labels[strings.TrimSpace(key)] = strings.TrimSpace(value)
		} else if label = strings.TrimSpace(label); label != "" {
			return wish, problem.Field("labels", "must each be like site=berlin, not %.40q", label)
		}
	}
	return wish, nil
}

// readRepeat ignores the fields unless a set time is chosen, as the form then hides them.
func readRepeat(values url.Values) (repeat booking.Repeat, repeats bool) {
	repeat = booking.Repeat{Every: values.Get("repeat.every"), Until: values.Get("repeat.until"), SkipClashes: values.Get("skip_clashes") != ""}
	return repeat, repeat.Every != "" && whenOf(values) == "fixed"
}

// amended is the form with all in which an offer can differ from it.
func amended(f ui.Frame, form url.Values, in booking.Input) url.Values {
	values := maps.Clone(form)
	values.Set("pool", in.Pool)
	values.Set("gpus", strconv.Itoa(in.GPUs))
	values.Set("class", in.Class)
	if len(in.DataNodes) == 0 && values.Get("data_nodes") != "" {
		values.Set("anywhere", "on")
	}
	if in.Interruptible {
		values.Set("interruptible", "on")
	}
	if in.Start != nil {
		values.Set("start", f.Local(*in.Start))
		// The start field can hold neither seconds, nor the later of two times that the clocks show twice.
		values.Set("instant", in.Start.UTC().Format(time.RFC3339))
	}
	return values
}
