package views

import (
	"fmt"
	"math"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/whatif"
	"github.com/berth-gpu/berth/views/ui"
)

const whatIfUnknown = "–"

var whatIfMarks = map[whatif.State]ui.Mark{
	whatif.Waiting: ui.MarkWaiting, whatif.Running: ui.MarkWorking, whatif.Failed: ui.MarkFailed, whatif.Cancelled: ui.MarkStruck,
}

// whatIfWait words one of some waits. Below an hour it keeps the seconds, in which two replays may be all that differs.
func whatIfWait(of whatif.Waits, wait time.Duration) string {
	wait = wait.Round(time.Second)
	switch {
	case of.Jobs == 0:
		return whatIfUnknown
	case wait == 0:
		return "0 s"
	case wait < time.Hour:
		return period.Spoken(wait)
	}
	return ui.Roughly(wait)
}

func whatIfOccupancy(f whatif.Figures) string { return fmt.Sprintf("%.1f%%", f.Occupancy()) }

// whatIfShare rounds down, so that a target that is missed never looks met.
func whatIfShare(part, whole int) string {
	return fmt.Sprintf("%.1f%%", math.Floor(1000*float64(part)/float64(whole))/10)
}

func whatIfMoney(p whatif.Prices, amount *decimal.Decimal) string {
	if amount == nil {
		return whatIfUnknown
	}
	return p.Currency.Format(*amount)
}

// whatIfRow is one figure of what really happened, and of both replays.
type whatIfRow struct{ id, label, actual, unchanged, changed string }

func whatIfRows(a whatif.Answer) []whatIfRow {
	row := func(id, label string, text func(whatif.Figures) string) whatIfRow {
		return whatIfRow{id, label, text(a.Real), text(a.Unchanged), text(a.Changed)}
	}
	replayed := func(id, label string, text func(whatif.Figures) string) whatIfRow {
		return whatIfRow{id, label, whatIfUnknown, text(a.Unchanged), text(a.Changed)}
	}
	rows := []whatIfRow{
		replayed("nodes", "Nodes", func(f whatif.Figures) string { return ui.Number(f.Nodes) }),
		replayed("gpus", "GPUs", func(f whatif.Figures) string { return ui.Number(f.GPUs) }),
		row("jobs", "Jobs that ran", func(f whatif.Figures) string { return ui.Number(f.Jobs) }),
		row("hours", "Their GPU-hours", func(f whatif.Figures) string { return ui.Hours(f.GPUSeconds) }),
		row("mean", "Mean wait", func(f whatif.Figures) string { return whatIfWait(f.Waits, f.Waits.Mean) }),
		row("p50", "p50 wait", func(f whatif.Figures) string { return whatIfWait(f.Waits, f.Waits.P50) }),
		row("p95", "p95 wait", func(f whatif.Figures) string { return whatIfWait(f.Waits, f.Waits.P95) }),
		replayed("interrupted", "Jobs interrupted", func(f whatif.Figures) string { return ui.Number(f.Interrupted) }),
		replayed("refused", "Jobs refused", func(f whatif.Figures) string { return ui.Number(f.Refused) }),
		row("occupancy", "Occupancy", whatIfOccupancy),
	}
	if p := a.Prices; p != nil {
		rows = append(rows,
			row("owning", "Cost of owning", func(f whatif.Figures) string { return whatIfMoney(*p, p.Owning(f)) }),
			row("unit", "The same per GPU-hour held", func(f whatif.Figures) string { return whatIfMoney(*p, p.OwningPerHeldHour(f)) }),
			row("charges", "Charges at the plain rate", func(f whatif.Figures) string { return whatIfMoney(*p, p.Charges(f)) }))
	}
	return rows
}

func whatIfFigures(a whatif.Answer) []ui.Figure {
	var figures []ui.Figure
	for _, row := range whatIfRows(a) {
		if row.id == "mean" || row.id == "p95" || row.id == "occupancy" || row.id == "owning" && row.changed != whatIfUnknown {
			figures = append(figures, ui.Figure{Label: row.label, Value: row.changed, Note: "Unchanged: " + row.unchanged, URL: "#figure-" + row.id})
		}
	}
	return figures
}

func whatIfVerdict(a whatif.Answer) string {
	s, today := a.Search, a.Unchanged.Nodes
	switch {
	case a.Changed.Jobs == 0:
		return "With the changes, no job would have run."
	case s == nil:
		return fmt.Sprintf("Of the jobs that ran, 95%% would have waited at most %s, against %s with nothing changed.",
			whatIfWait(a.Changed.Waits, a.Changed.Waits.P95), whatIfWait(a.Unchanged.Waits, a.Unchanged.Waits.P95))
	case s.Nodes == 0:
		return fmt.Sprintf("No number of nodes meets “%s”. Quotas, or the length of the jobs, are in the way. The figures are for today’s %s.", s.Words, ui.Count(today, "node"))
	}
	return fmt.Sprintf("It takes %s to meet “%s”. The pool has %s.", ui.Count(s.Nodes, "node"), s.Words, ui.Number(today))
}

// whatIfLikeness says how near the unchanged replay comes to what really happened.
func whatIfLikeness(a whatif.Answer) string {
	actual, replayed := a.Real.Waits, a.Unchanged.Waits
	occupancy := fmt.Sprintf("Its occupancy is %s, and the real one was %s.", whatIfOccupancy(a.Unchanged), whatIfOccupancy(a.Real))
	if actual.Jobs == 0 {
		return "No job of this period has a time of submission on record, so the unchanged replay’s waits cannot be checked. " + occupancy
	}
	return fmt.Sprintf("The unchanged replay starts %s of the %s jobs whose waits are on record within %s of their real start. Its mean wait is %s, and the real one was %s. %s",
		whatIfShare(a.StartedNear, actual.Jobs), ui.Number(actual.Jobs), period.Spoken(whatif.Near), whatIfWait(replayed, replayed.Mean), whatIfWait(actual, actual.Mean), occupancy)
}
