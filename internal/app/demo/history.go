package demo

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/features"
)

const pastMonths = 12

// routine is a kind of job that someone runs again and again.
type routine struct {
	user, team string
	// perWeek is how often at present; a year ago it was half as often.
	perWeek float64
	hours   int
	booking.Input
}

func work(pool string, gpus int, workload booking.Workload, project, name string) booking.Input {
	return booking.Input{Pool: pool, GPUs: gpus, Workload: workload, Project: project, Name: name}
}

var routines = []routine{
	{"omar", "language", 4, 20, work("h100", 16, booking.Training, "atlas", "pretraining stage")},
	{"priya", "language", 9, 8, work("h100", 8, booking.FineTuning, "atlas", "instruction tuning")},
	{"priya", "language", 7, 4, work("h100", 2, booking.FineTuning, "atlas", "instruction tuning")},
	{"yuki", "vision", 8, 12, work("h100", 8, booking.Training, "frames", "diffusion run")},
	{"rita", "vision", 12, 8, work("h100", 4, booking.Training, "frames", "backbone variant")},
	{"jonas", "robotics", 5, 14, work("h100", 8, booking.Training, "", "policy rollout")},
	{"mei", "robotics", 8, 4, work("h100", 2, booking.Development, "", "prototype")},
	{"jonas", "robotics", 6, 16, work("a100", 8, booking.Training, "", "simulator sweep")},
	{"priya", "language", 10, 10, work("a100", 4, booking.FineTuning, "atlas", "adapter tuning")},
	{"rita", "vision", 10, 6, work("a100", 4, booking.BatchInference, "frames", "frame embeddings")},
	{"leo", "vision", 8, 5, work("a100", 2, booking.Evaluation, "", "benchmark suite")},
	{"mei", "robotics", 8, 8, work("l40s", 4, booking.BatchInference, "", "synthetic scenes")},
	{"yuki", "vision", 8, 12, work("l40s", 2, booking.BatchInference, "frames", "auto-labelling")},
	{"omar", "language", 12, 4, work("l40s", 1, booking.Development, "atlas", "prompt experiments")},
}

// pastJob is one go of a routine. It is submitted on the hour, and lasts whole hours.
type pastJob struct {
	routine
	submit time.Time
	length time.Duration
}

// pastJobs come on working days and by day, mostly, and more of them as now draws near.
func pastJobs(during period.Interval, now time.Time) (jobs []pastJob) {
	const week, year = 7 * 24, 365 * 24
	random := rand.New(rand.NewPCG(1, 1))
	for at := during.From.UTC(); at.Before(during.To); at = at.Add(time.Hour) {
		// Over a week this comes to about one.
		busy := 0.3
		if weekend := at.Weekday() == time.Saturday || at.Weekday() == time.Sunday; !weekend && at.Hour() >= 7 && at.Hour() < 17 {
			busy = 2.65
		}
		growth := 1 - now.Sub(at).Hours()/year/2
		for _, r := range routines {
			if random.Float64() < r.perWeek/week*busy*growth {
				jobs = append(jobs, pastJob{r, at, time.Duration(r.hours/2+1+random.IntN(r.hours)) * time.Hour})
			}
		}
	}
	return jobs
}

// pastPools have the nodes and quotas of the demo's pools.
var pastPools = map[string]replay.Config{
	"h100": {Nodes: slices.Repeat([]int{8}, 6), Quotas: replay.Quotas{"vision": 16, "language": 24, "robotics": 8}, NoBorrow: true},
	"a100": {Nodes: slices.Repeat([]int{8}, 4), Quotas: replay.Quotas{"vision": 12, "language": 8, "robotics": 8}, NoBorrow: true},
	"l40s": {Nodes: slices.Repeat([]int{4}, 6), NoBorrow: true},
}

// pastUse has the planner place the jobs of an interval, and writes when they ran as a usage file.
func pastUse(ctx context.Context, during period.Interval, now time.Time) (*bytes.Buffer, error) {
	file, all := bytes.NewBufferString("user,team,project,pool,gpus,submit,start,end\n"), pastJobs(during, now)
	for pool, config := range pastPools {
		var jobs []replay.Job
		for i, job := range all {
			if job.Pool == pool {
				jobs = append(jobs, replay.Job{
					Line: i, ID: fmt.Sprint(i), Team: job.team, User: job.user, Class: planner.Standard, Submit: job.submit, GPUs: job.GPUs, Duration: job.length,
				})
			}
		}
		config.OnJob = func(o replay.Outcome) {
			// What would run on into the last days is left out, as those have jobs of their own.
			if job := all[o.Line]; len(o.Runs) > 0 && !o.End.After(during.To) {
				fmt.Fprintf(file, "%s,%s,%s,%s,%d,%s,%s,%s\n", job.user, job.team, job.Project, pool, job.GPUs,
					job.submit.Format(time.RFC3339), o.Runs[0].Start.Format(time.RFC3339), o.End.Format(time.RFC3339))
			}
		}
		if _, err := replay.Replay(ctx, jobs, config); err != nil {
			return nil, fmt.Errorf("replay the past of %s: %w", pool, err)
		}
	}
	return file, nil
}

// addHistory imports the year before an instant, and closes its months but for the last, which a visitor can sign and close.
func addHistory(ctx context.Context, f *features.All, until, now time.Time) error {
	system := access.AsSystem()
	settings, err := f.Org.Settings(ctx, system)
	if err != nil {
		return err
	}
	present := period.MonthOf(now, settings.Zone)
	file, err := pastUse(ctx, period.Interval{From: present.Add(-pastMonths).In(settings.Zone).From, To: until}, now)
	if err != nil {
		return err
	}
	_, err = f.Importer.Import(ctx, system, importer.Input{Kind: importer.Usage, File: file})
	for back := pastMonths; back > 1 && err == nil; back-- {
		_, err = f.Chargeback.Close(ctx, system, present.Add(-back).String())
	}
	return err
}
