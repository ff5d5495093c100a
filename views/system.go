package views

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/a-h/templ"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/views/ui"
)

// SystemPath is the page about the portal itself.
const SystemPath = "/admin/system"

const (
	// A failure that is older than this is still listed, and no longer alarms.
	recentFailure = 24 * time.Hour
	// How many nodes of a version, and how many tables, are in sight.
	nodesInSight, tablesInSight = 6, 8
)

// systemPart is a section of the page with its headline figure, whose tone says whether it is in trouble.
type systemPart struct {
	figure  ui.Figure
	section templ.Component
}

// systemParts has the figures in a fixed order, and the sections with those in trouble first.
func systemParts(f ui.Frame, s ops.System) (figures []ui.Figure, sections []templ.Component) {
	var well []templ.Component
	for _, part := range []systemPart{
		{sweepsFigure(s), systemSweeps(f, s.Sweeps)}, {jobsFigure(f, s), systemJobs(f, s)},
		{agentsFigure(s), systemAgents(f, s)}, {channelsFigure(s), systemMessages(f, s.FailingChannels)},
	} {
		if figures = append(figures, part.figure); part.figure.Tone != "" {
			sections = append(sections, part.section)
		} else {
			well = append(well, part.section)
		}
	}
	return figures, append(sections, well...)
}

func sweepState(s ops.SweepStatus) (ui.Mark, string) {
	switch {
	case s.Stalled:
		return ui.MarkFailed, "Stalled"
	case s.Failure != "":
		return ui.MarkWarning, "Failing"
	case s.SucceededAt == nil:
		return ui.MarkUnknown, "Not run yet"
	default:
		return ui.MarkWorking, "Running"
	}
}

func sweepsFigure(s ops.System) ui.Figure {
	figure, running := ui.Figure{Label: "Sweeps running", Unit: "of " + ui.Number(len(s.Sweeps)), Note: "None has stalled", URL: "#sweeps"}, 0
	for _, sweep := range slices.Backward(s.Sweeps) {
		if mark, word := sweepState(sweep); sweep.Troubled() {
			figure.Tone, figure.Note = ui.Bad, word+": "+sweep.Name
		} else if mark == ui.MarkWorking {
			running++
		}
	}
	figure.Value = ui.Number(running)
	return figure
}

func jobsFigure(f ui.Frame, s ops.System) ui.Figure {
	figure := ui.Figure{Label: "Failed jobs", Note: "All clear", URL: "#jobs"}
	var failed int64
	for _, queue := range s.Queues {
		failed += queue.Retrying + queue.GivenUp
	}
	figure.Value = ui.Number(failed)
	if len(s.FailedJobs) > 0 {
		last := s.FailedJobs[0].At
		if figure.Note = "The last was " + f.Ago(last); f.Now.Sub(last) < recentFailure {
			figure.Tone = ui.Warn
		}
	}
	if len(s.Queues) > 0 && s.Queues[0].Behind {
		figure.Tone, figure.Note = ui.Bad, "The queue "+s.Queues[0].Name+" is behind"
	}
	return figure
}

func agentsFigure(s ops.System) ui.Figure {
	figure := ui.Figure{
		Label: "Agents reporting", Value: ui.Number(s.Nodes - len(s.Silent)), Unit: "of " + ui.Number(s.Nodes), Note: ui.Count(len(s.Versions), "version"), URL: "#agents",
	}
	if len(s.Silent) > 0 {
		figure.Tone, figure.Note = ui.Bad, ui.Number(len(s.Silent))+" silent"
	}
	return figure
}

func channelsFigure(s ops.System) ui.Figure {
	figure := ui.Figure{Label: "Failing channels", Value: ui.Number(len(s.FailingChannels)), Note: "All clear", URL: "#messages"}
	if len(s.FailingChannels) > 0 {
		figure.Tone, figure.Note = ui.Warn, "Messages are not getting through"
	}
	return figure
}

func failingChannelOwner(c ops.FailingChannel) string {
	return cmp.Or(c.Person, c.Team, "The organisation")
}

// diskSize words bytes in the largest unit of which there is one.
func diskSize(bytes int64) string {
	size, units := float64(bytes)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for ; size >= 1024 && len(units) > 1; size /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}
