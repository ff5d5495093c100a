package span_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// The oracle follows the table in docs/accounting.md one second at a time, and shares no code with the portal.

// record is all that happened in a scenario.
type record struct {
	reports []wire.Report
	runs    []held
	work    []maintained
	end     time.Time
}

type held struct {
	GPU         string
	From, To    time.Time
	Booking     int64
	Owner, Team string
	Colleagues  []string
}

type maintained struct {
	GPU, Kind string
	From, To  time.Time
}

// teams has the default team of each Unix user who is somebody's.
var teams = map[string]string{"rita": "vision", "yuki": "vision", "omar": "language"}

type expected struct {
	installed int64
	seconds   span.Seconds
	paid      map[string]float64
}

func covers(from, to, t time.Time) bool { return !t.Before(from) && t.Before(to) }

func (r record) expect(nodes map[string][]string) expected {
	want := expected{seconds: span.Seconds{}, paid: map[string]float64{}}
	for _, state := range span.States {
		want.seconds[state] = 0
	}
	for _, gpus := range nodes {
		own := r
		own.reports = slices.DeleteFunc(slices.Clone(r.reports), func(report wire.Report) bool { return !slices.Contains(gpus, report.GPUs[0].UUID) })
		first := slices.MinFunc(own.reports, func(a, b wire.Report) int { return a.From.Compare(b.From) }).From
		for _, gpu := range gpus {
			for t := first; t.Before(r.end); t = t.Add(time.Second) {
				state, payers := own.second(gpu, t)
				want.installed++
				want.seconds[state]++
				for _, payer := range payers {
					want.paid[payer] += 1 / float64(len(payers))
				}
			}
		}
	}
	return want
}

func (r record) second(gpu string, t time.Time) (span.State, []string) {
	holder, report := r.runAt(gpu, t), r.reportAt(t)
	seen, listed := in(report, gpu)
	switch {
	case r.under("window", gpu, t), r.under("cordon", gpu, t) && holder == nil:
		return span.Maintenance, nil
	case report != nil && (!listed || seen.Health == wire.HealthFailed):
		return span.Failed, nil
	case report == nil && (holder == nil || r.wasDown(t)):
		return span.Unknown, nil
	case report == nil:
		return span.Unknown, holder.payer()
	}
	users := slices.DeleteFunc(slices.Clone(seen.Processes), func(p wire.Process) bool { return p.System || p.StartedAt != nil && p.StartedAt.After(t) })
	holders := slices.ContainsFunc(users, func(p wire.Process) bool {
		home := r.home(gpu, p, t)
		return home != nil && holder != nil && home.Booking == holder.Booking
	})
	working := seen.Utilization != nil && *seen.Utilization >= 5 || seen.Utilization == nil && len(users) > 0
	switch {
	case holder != nil && len(users) > 0 && !holders:
		return span.Occupied, r.culprits(gpu, users, t)
	case holder != nil && working:
		return span.Busy, holder.payer()
	case holder != nil:
		return span.Idle, holder.payer()
	case len(users) > 0:
		return span.Unbooked, r.culprits(gpu, users, t)
	}
	return span.Free, nil
}

func (h held) payer() []string { return []string{fmt.Sprintf("%s %s #%d", h.Team, h.Owner, h.Booking)} }

func in(report *wire.Report, gpu string) (wire.GPUReport, bool) {
	for i := 0; report != nil && i < len(report.GPUs); i++ {
		if report.GPUs[i].UUID == gpu {
			return report.GPUs[i], true
		}
	}
	return wire.GPUReport{}, false
}

func (r record) runAt(gpu string, t time.Time) *held {
	for i, run := range r.runs {
		if run.GPU == gpu && covers(run.From, run.To, t) {
			return &r.runs[i]
		}
	}
	return nil
}

func (r record) under(kind, gpu string, t time.Time) bool {
	return slices.ContainsFunc(r.work, func(m maintained) bool { return m.Kind == kind && m.GPU == gpu && covers(m.From, m.To, t) })
}

// reportAt is the report that began last, and of those the shortest.
func (r record) reportAt(t time.Time) (best *wire.Report) {
	for i := range r.reports {
		report := &r.reports[i]
		if covers(report.From, report.To, t) && (best == nil || report.From.After(best.From) || report.From.Equal(best.From) && report.To.Before(best.To)) {
			best = report
		}
	}
	return best
}

// wasDown says that the report after a gap tells of a boot that had not happened by t.
func (r record) wasDown(t time.Time) bool {
	var next *wire.Report
	for i := range r.reports {
		report := &r.reports[i]
		if report.From.After(t) && (next == nil || report.From.Before(next.From) || report.From.Equal(next.From) && report.To.Before(next.To)) {
			next = report
		}
	}
	return next != nil && next.BootedAt != nil && next.BootedAt.After(t)
}

func (r record) began(gpu string, p wire.Process) time.Time {
	if p.StartedAt != nil {
		return *p.StartedAt
	}
	first := r.end
	for i, report := range r.reports {
		seen, _ := in(&r.reports[i], gpu)
		if report.To.Before(first) && slices.ContainsFunc(seen.Processes, func(other wire.Process) bool { return other.Key == p.Key }) {
			first = report.To
		}
	}
	return first.Add(-time.Second)
}

// home is the run that a process belongs to at t: the holder's, one that is over, or none.
func (r record) home(gpu string, p wire.Process, t time.Time) (home *held) {
	began, holder := r.began(gpu, p), r.runAt(gpu, t)
	if teams[p.User] == "" {
		if home = r.runAt(gpu, began); home != nil && (holder != nil && holder.Booking == home.Booking || !home.To.After(t)) {
			return home
		}
		return nil
	}
	for i, run := range r.runs {
		theirs := run.GPU == gpu && (run.Owner == p.User || slices.Contains(run.Colleagues, p.User))
		outlived := !run.To.After(t) && began.Before(run.To)
		if theirs && (&r.runs[i] == holder || outlived) && (home == nil || run.From.After(home.From)) {
			home = &r.runs[i]
		}
	}
	return home
}

// culprits are the newest booking that overruns, or else each of the users.
func (r record) culprits(gpu string, users []wire.Process, t time.Time) (payers []string) {
	var overrun *held
	for _, p := range users {
		if home := r.home(gpu, p, t); home != nil && (overrun == nil || home.Booking > overrun.Booking) {
			overrun = home
		}
		switch {
		case teams[p.User] != "":
			payers = append(payers, teams[p.User]+" "+p.User)
		case p.User == "root":
			payers = append(payers, "unattributed")
		default:
			payers = append(payers, "unattributed "+p.User)
		}
	}
	if overrun != nil {
		return overrun.payer()
	}
	slices.Sort(payers)
	return slices.Compact(payers)
}
