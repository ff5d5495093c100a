package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/views/chart"
	"github.com/berth-gpu/berth/views/ui"
)

// BookingPage is all about one booking.
type BookingPage struct {
	booking.Place
	// Held are its GPUs as they are now, while it is active.
	Held    []span.GPU
	Seconds span.Seconds
	// Charges is nil for a reader who may not see the team's money.
	Charges *chargeback.Report
	History []booking.Event
	Extend  ui.Form
}

// liveURL is empty while the page shows a refused form, which a refresh would wipe.
func (p BookingPage) liveURL() string {
	if p.Extend.Problem != nil {
		return ""
	}
	return ui.BookingURL(p.ID)
}

// standing says in one sentence when the booking starts or ends.
func (p BookingPage) standing(f ui.Frame) string {
	switch {
	case p.State == schedule.Active && p.End != nil:
		return fmt.Sprintf("%s left, until %s.", ui.Roughly(p.End.Sub(f.Now)), f.Moment(*p.End))
	case p.State == schedule.Active:
		return "It has no end."
	case p.State == schedule.Ended && p.End != nil:
		return fmt.Sprintf("Its GPUs were given back %s.", f.Ago(*p.End))
	case p.State.Over():
		return "It never started, and costs nothing."
	case p.PromisedStart != nil && p.State == schedule.Scheduled:
		return fmt.Sprintf("Starts in %s, %s.", ui.Roughly(p.PromisedStart.Sub(f.Now)), f.Moment(*p.PromisedStart))
	case p.PromisedStart != nil:
		return fmt.Sprintf("Starts by %s.", f.Moment(*p.PromisedStart))
	default:
		return "It has no promise at present."
	}
}

func (p BookingPage) held(gpu booking.GPU) (span.GPU, bool) {
	i := slices.IndexFunc(p.Held, func(held span.GPU) bool { return held.ID == gpu.ID })
	if i < 0 {
		return span.GPU{}, false
	}
	return p.Held[i], true
}

func (p BookingPage) placementNote() string {
	switch {
	case p.State == schedule.Active:
		return ""
	case p.State.Over():
		return "Those that it last held."
	default:
		return "They may be exchanged for equal ones before the start."
	}
}

// use is the booking's held time, and the busy part of that, in GPU-seconds.
func (p BookingPage) use() chart.Use {
	use := chart.Use{Busy: p.Seconds[span.Busy]}
	for _, seconds := range p.Seconds {
		use.Held += seconds
	}
	use.Capacity = use.Held
	if !p.State.Over() && p.Duration != period.Open {
		use.Capacity = max(use.Held, int64(p.GPUs)*int64(p.Duration/time.Second))
	}
	return use
}

func (p BookingPage) busyShare() string {
	use := p.use()
	return fmt.Sprintf("Busy for %d%% of the %s GPU-hours held.", (100*use.Busy+use.Held/2)/use.Held, ui.Hours(use.Held))
}

func (p BookingPage) chargesURL() string {
	month := ""
	if teams := p.Charges.Teams; len(teams) > 0 {
		month = teams[0].Lines[0].Month.String()
	}
	return link("/chargeback", "month", month, "team", p.Team)
}

func (p BookingPage) againURL() string {
	return link("/book", "team", p.Team, "pool", p.Pool, "gpus", fmt.Sprint(p.GPUs),
		"duration", period.FormatDuration(p.Duration), "name", p.Name, "project", p.Project)
}

func (p BookingPage) stop() ui.Question {
	q := ui.Question{
		ID: "release", Class: "danger", Action: ui.BookingURL(p.ID) + "/release", Button: "Cancel booking", Yes: "Cancel it now",
		Title: "Cancel this booking?", Text: "It gives up its promise and its place. Time that it has not held costs nothing.",
	}
	if p.State == schedule.Active {
		q.Button, q.Yes, q.Title = "Release", "Release now", "Release "+ui.Count(p.GPUs, "GPU")+"?"
		q.Text = "Charges stop now, and the GPUs can go to whoever is next. Stop your processes first."
	}
	return q
}

func visibleDevices(on booking.Placement) string {
	uuids := make([]string, len(on.GPUs))
	for i, gpu := range on.GPUs {
		uuids[i] = gpu.UUID
	}
	return "export CUDA_VISIBLE_DEVICES=" + shellWord(strings.Join(uuids, ","))
}

// shellWord quotes text that a shell would not take as one plain word.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.,:/"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var earlyWords = map[schedule.Early]string{
	schedule.EarlyAlways: "At any hour", schedule.EarlyDaytime: "By day", schedule.EarlyNever: "Never",
}
