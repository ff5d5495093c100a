package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/width"

	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

// maxListed is how many refused jobs, or teams, a warning names.
const maxListed = 20

type replayFigures struct {
	Jobs            int     `json:"jobs"`
	GPUHours        string  `json:"gpu_hours"`
	MeanWait        float64 `json:"mean_wait_s"`
	P95Wait         float64 `json:"p95_wait_s"`
	InterruptedJobs int     `json:"interrupted_jobs"`
	BrokenPromises  int     `json:"broken_promises"`
	RefusedJobs     int     `json:"refused_jobs"`
}

type replayTeam struct {
	Team string `json:"team"`
	replayFigures
}

type replayReport struct {
	replayFigures
	Teams []replayTeam `json:"teams"`
}

func replayFiguresOf(f replay.Figures) replayFigures {
	return replayFigures{
		Jobs: f.Jobs, GPUHours: money.GPUHours(f.GPUSeconds).StringFixed(4),
		MeanWait: float64(f.MeanWait.Round(time.Millisecond).Milliseconds()) / 1000, P95Wait: f.P95Wait.Seconds(),
		InterruptedJobs: f.Interrupted, BrokenPromises: f.BrokenPromises, RefusedJobs: f.Refused,
	}
}

func printReplayJSON(out io.Writer, result replay.Result) error {
	report := replayReport{replayFigures: replayFiguresOf(result.Figures)}
	for _, team := range result.Teams {
		report.Teams = append(report.Teams, replayTeam{team.Team, replayFiguresOf(team.Figures)})
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

func printReplayTable(out io.Writer, result replay.Result, quotas replay.Quotas) error {
	rows := [][]string{{"Team", "Quota", "Jobs", "GPU-hours", "Mean wait", "p95 wait", "Interrupted", "Broken promises", "Refused"}}
	for _, team := range result.Teams {
		quota := "-"
		if gpus, found := quotas.Of(team.Team); found {
			quota = grouped(gpus)
		}
		rows = append(rows, replayRow(team.Team, quota, team.Figures))
	}
	rows = append(rows, replayRow("Total", "", result.Figures))
	if result.Refused == 0 {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	lines := aligned(rows)
	rule, last := strings.Repeat("-", len(lines[0])), len(lines)-1
	_, err := fmt.Fprintln(out, strings.Join(slices.Concat(lines[:1], []string{rule}, lines[1:last], []string{rule}, lines[last:]), "\n"))
	return err
}

func replayRow(name, quota string, f replay.Figures) []string {
	mean, p95 := "-", "-"
	if f.Jobs > 0 {
		mean, p95 = roughly(f.MeanWait), roughly(f.P95Wait)
	}
	tenths := int(money.GPUHours(f.GPUSeconds).Shift(1).Round(0).IntPart())
	return []string{
		name, quota, grouped(f.Jobs), fmt.Sprintf("%s.%d", grouped(tenths/10), tenths%10), mean, p95,
		grouped(f.Interrupted), grouped(f.BrokenPromises), grouped(f.Refused),
	}
}

func grouped(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// roughly gives a wait in its two largest units.
func roughly(d time.Duration) string {
	switch s := int64(d.Round(time.Second) / time.Second); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	case s < 24*3600:
		return fmt.Sprintf("%dh %02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd %02dh", s/(24*3600), s/3600%24)
	}
}

// aligned sets the first column to the left and the others to the right.
func aligned(rows [][]string) []string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], shownWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		lines[n] = row[0] + strings.Repeat(" ", widths[0]-shownWidth(row[0]))
		for i := 1; i < len(row); i++ {
			lines[n] += fmt.Sprintf("  %*s", widths[i], row[i])
		}
	}
	return lines
}

// shownWidth counts a terminal's columns, of which an East Asian character takes two.
func shownWidth(text string) int {
	columns := 0
	for _, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns += 2
		} else if !unicode.In(r, unicode.Mn, unicode.Cf) {
			columns++
		}
	}
	return columns
}

// printUnmatched shows up a misspelt team, which would otherwise run without its quota unnoticed.
func (s *simulation) printUnmatched(result replay.Result) {
	if s.config.Quotas == nil {
		return
	}
	var unlimited []string
	unused := maps.Clone(s.config.Quotas)
	for _, team := range result.Teams {
		if _, found := s.config.Quotas.Of(team.Team); !found {
			unlimited = append(unlimited, team.Team)
		}
		delete(unused, tabular.Fold(team.Team))
	}
	if len(unlimited) > 0 {
		fmt.Fprintf(s.Stderr, "%s: these teams have no quota, so all GPUs may be promised to them: %s\n", fileName(s.quotasPath), listed(unlimited))
	}
	if len(unused) > 0 {
		fmt.Fprintf(s.Stderr, "%s: these teams have no jobs: %s\n", fileName(s.quotasPath), listed(slices.Sorted(maps.Keys(unused))))
	}
}

func listed(names []string) string {
	if more := len(names) - maxListed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), more)
	}
	return strings.Join(names, ", ")
}

func (s *simulation) printRefused(refused []replay.Outcome) {
	slices.SortFunc(refused, func(a, b replay.Outcome) int { return a.Line - b.Line })
	for _, o := range refused[:min(len(refused), maxListed)] {
		why := "which these nodes cannot give"
		if o.Refusal.Cause == planner.Quota {
			why = fmt.Sprintf("and the quota of %s is %d", o.Team, o.Refusal.Limit)
		}
		need := fmt.Sprint(o.GPUs, " GPUs")
		if o.GPUs == 1 {
			need = "1 GPU"
		}
		fmt.Fprintf(s.Stderr, "%s: line %d: job %s is refused: it needs %s, %s\n", fileName(s.jobsPath), o.Line, o.ID, need, why)
	}
	if len(refused) > maxListed {
		var lines []string
		for _, o := range refused[maxListed:] {
			lines = append(lines, fmt.Sprint(o.Line))
		}
		fmt.Fprintf(s.Stderr, "%s: also refused are the jobs on these lines: %s\n", fileName(s.jobsPath), listed(lines))
	}
}
