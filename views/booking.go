package views

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/planning/output"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views/chart"
	"github.com/berth-gpu/berth/views/ui"
)

// BookingPage is all about one booking.
type BookingPage struct {
	booking.Place
	// Held are its GPUs as they are now, while it is active.
	Held    []span.GPU
	Verdict insight.Verdict
	Charts  insight.History
	// Work is nil if it has reported none.
	Work *output.Done
	// Findings are those that are open.
	Findings []finding.Finding
	// Charges is nil for a reader who may not see the team's money.
	Charges  *chargeback.Report
	History  []booking.Event
	Settings org.Settings
	Extend   ui.Form
	// Edits are what could be had in place of a refused extension.
	Edits []booking.Extension
	// These three are only for those who may change it.
	Headroom *booking.Headroom
	Holders  []booking.Holder
	Asks     []booking.Ask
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
		return f.IfCharging("It never started, and costs nothing.", "It never started.")
	case p.State == schedule.PendingApproval && p.PromisedStart == nil:
		return "It cannot start until it is approved, and no place is held for it."
	case p.State == schedule.PendingApproval && p.PromisedStart.After(f.Now):
		return fmt.Sprintf("Its place is held. Once approved, it starts by %s.", f.Moment(*p.PromisedStart))
	case p.State == schedule.PendingApproval:
		return f.IfCharging("Its place is held, and it costs nothing until it is approved.", "Its place is held until it is approved.")
	case p.Resumes && p.PromisedStart != nil:
		return fmt.Sprintf("Interrupted%s. Goes on by %s.", p.timeLeft(), f.Moment(*p.PromisedStart))
	case p.Resumes:
		return fmt.Sprintf("Interrupted%s. Goes on when there are GPUs to borrow.", p.timeLeft())
	case p.PromisedStart != nil && p.State == schedule.Scheduled:
		return fmt.Sprintf("Starts in %s, %s.", ui.Roughly(p.PromisedStart.Sub(f.Now)), f.Moment(*p.PromisedStart))
	case p.PromisedStart != nil:
		return fmt.Sprintf("Starts by %s.", f.Moment(*p.PromisedStart))
	default:
		return "It has no promise at present."
	}
}

func (p BookingPage) timeLeft() string {
	if p.Duration == period.Open {
		return ""
	}
	return ", with " + ui.Roughly(p.Duration-p.Used) + " left"
}

// noticed reports whether the present run ends before the booking has had its time.
func (p BookingPage) noticed() bool {
	// Until overtime begins, the end is only that of the promise.
	if p.State != schedule.Active || p.End == nil || p.ReplacedBy != 0 || p.Overtime && !p.Borrowed {
		return false
	}
	began := *p.End
	for _, event := range slices.Backward(p.History) {
		if event.Kind == planner.Interrupted {
			break
		}
		if event.Kind == planner.Started || event.Kind == planner.Borrowed {
			began = event.At
		}
	}
	return p.End.Sub(began) < p.Duration-p.Used
}

// terms says on what footing an active booking holds its GPUs. It is empty if they are simply promised.
func (p BookingPage) terms(f ui.Frame) string {
	const lent = "Its GPUs are borrowed. "
	switch {
	case p.State != schedule.Active:
		return ""
	case p.Borrowed && p.Overtime:
		return lent + "It is past its promise, and gets " + period.Spoken(p.Settings.Notice) + " of notice if they are needed."
	case p.Borrowed && p.PromisedStart != nil && p.PromisedStart.After(f.Now):
		return lent + noticeTerms(p.Settings) + " It has a promise to fall back on, for " + f.Moment(*p.PromisedStart) + "."
	case p.Borrowed:
		return lent + noticeTerms(p.Settings)
	case p.Overtime:
		return "When its promise ends, it goes on as a borrower for as long as the GPUs are not needed."
	default:
		return ""
	}
}

// otherExtension words one of the Edits, and gives the form that asks for it.
func (p BookingPage) otherExtension(edit booking.EditInput) (values url.Values, title, detail string) {
	total, _ := period.ParseDuration(*edit.Duration)
	values = url.Values{"was": {period.FormatDuration(p.Duration)}, "duration": {*edit.Duration}}
	more := period.Spoken(total - p.Duration)
	if !edit.Overtime {
		return values, "Extend by " + more, "The longest that can be promised."
	}
	values.Set("overtime", "on")
	return values, "Go on as a borrower", "For up to " + more + " more, until the GPUs are needed."
}

func (p BookingPage) replace() ui.Question {
	return ui.Question{
		ID: "replace", Class: "primary", Action: ui.BookingURL(p.ID) + "/replace", Button: "Move to other GPUs", Yes: "Move it now",
		Title: "Give up these GPUs?",
		Text:  "It gives them all up now, and has the rest of its time on others as soon as possible. It may have to wait. Save your work first.",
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
	var use chart.Use
	for _, part := range p.Verdict.Times {
		use.Held += part.Seconds
		if part.State == span.Busy {
			use.Busy += part.Seconds
		}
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
	month := p.Charges.From
	if teams := p.Charges.Teams; len(teams) > 0 {
		month = teams[0].Lines[0].Month
	}
	return chargeback.Link(p.Team, month)
}

func (p BookingPage) stop(f ui.Frame) ui.Question {
	q := ui.Question{
		ID: "release", Class: "danger", Action: ui.BookingURL(p.ID) + "/release", Button: "Cancel booking", Yes: "Cancel it now",
		Title: "Cancel this booking?", Text: "It gives up its promise and its place." + f.IfCharging(" Time that it has not held costs nothing.", ""),
	}
	if p.State == schedule.Active {
		q.Button, q.Yes, q.Title = "Release", "Release now", "Release "+ui.Count(p.GPUs, "GPU")+"?"
		q.Text = f.IfCharging("Charges stop now, and the", "The") + " GPUs can go to whoever is next. Stop your processes first."
	}
	return q
}

// headroomHint says how far the booking can be extended, where that is known.
func (p BookingPage) headroomHint(f ui.Frame) string {
	switch room := p.Headroom; {
	case room == nil || p.End == nil:
		return "Such as 30 min, 4h or 1d."
	case room.Limit == "":
		return "There is room for " + period.Spoken(room.By) + " or more."
	case room.By == 0:
		return "There is no room past its end. " + room.Limit
	default:
		return fmt.Sprintf("Up to %s, until %s. %s", period.Spoken(room.By), f.Moment(p.End.Add(room.By)), room.Limit)
	}
}

var earlyWords = map[schedule.Early]string{
	schedule.EarlyAlways: "At any hour", schedule.EarlyDaytime: "By day", schedule.EarlyNever: "Never",
}
