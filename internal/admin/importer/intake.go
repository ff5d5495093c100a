package importer

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/importerdb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
)

// noModel is the pattern of a pool that an import makes. No GPU has such a
// model, so the pool stays empty until an admin gives it a pattern.
const noModel = "none (imported use)"

// intake is one file on its way in.
type intake struct {
	Input
	tx           *change.Tx
	staging      importerdb.Staging
	zone         *time.Location
	teams, pools *roster
	// reach is from the file's first start to its last end.
	reach   period.Interval
	summary Summary
}

// take locks nothing until the whole file has arrived.
func (in *intake) take(ctx context.Context) error {
	books, err := loadBooks(ctx, in.tx)
	if err != nil {
		return err
	}
	if err := in.stage(ctx, books.Settings.Zone); err != nil {
		return err
	}
	if !in.DryRun {
		if err := in.staging.Lock(ctx); err != nil {
			return fmt.Errorf("wait for other imports: %w", err)
		}
		if err := in.makeMissing(ctx); err != nil {
			return err
		}
	}
	if err := in.match(ctx); err != nil {
		return err
	}
	counts, err := in.staging.Count(ctx, books.OpenFrom())
	if err != nil {
		return fmt.Errorf("count the rows: %w", err)
	}
	in.sumUp(counts, books.Settings.Zone)
	if in.DryRun || counts.Last == nil {
		return nil
	}
	if err := in.keep(ctx, *counts.Last); err != nil {
		return fmt.Errorf("store the rows: %w", err)
	}
	return in.tx.Audit(ctx, change.Event{Subject: "import/" + string(in.Kind), After: in.summary})
}

func loadBooks(ctx context.Context, tx *change.Tx) (ledger.Books, error) {
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return ledger.Books{}, err
	}
	return ledger.LoadBooks(ctx, tx, settings)
}

func (in *intake) stage(ctx context.Context, zone *time.Location) error {
	options, err := in.options(zone)
	if err != nil {
		return err
	}
	teams, err := in.staging.Teams(ctx)
	if err != nil {
		return fmt.Errorf("list teams: %w", err)
	}
	pools, err := in.staging.Pools(ctx)
	if err != nil {
		return fmt.Errorf("list pools: %w", err)
	}
	in.zone, in.teams, in.pools = options.Zone, newRoster("team", teams, in.CreateMissing), newRoster("pool", pools, in.CreateMissing)
	table, jobsOf, err := in.open(options)
	if err != nil {
		return err
	}
	return in.staging.Copy(ctx, func(yield func(importerdb.Job, error) bool) {
		for row, err := range table.Rows() {
			var jobs []importerdb.Job
			if err == nil {
				jobs, err = jobsOf(row), row.Err()
			}
			if err != nil {
				yield(importerdb.Job{}, err)
				return
			}
			in.note(jobs)
			for _, job := range jobs {
				if !yield(job, nil) {
					return
				}
			}
		}
	})
}

// open reads the header, and returns what turns a row into its jobs.
func (in *intake) open(options tabular.Options) (*tabular.Reader, func(*tabular.Row) []importerdb.Job, error) {
	switch in.Kind {
	case Usage:
		table, err := tabular.NewReader(in.File, usageColumns, options)
		return table, in.usageJobs, err
	case Sacct:
		table, err := tabular.NewReader(in.File, sacctColumns, options)
		return table, in.sacctJobs, err
	}
	return nil, nil, problem.Field("kind", "must be usage or sacct")
}

func (in *intake) note(jobs []importerdb.Job) {
	in.summary.Rows += max(1, len(jobs))
	if len(jobs) == 0 {
		in.summary.Skipped++
		return
	}
	if start := jobs[0].Start; in.reach.From.IsZero() || start.Before(in.reach.From) {
		in.reach.From = start
	}
	if end := jobs[0].End; end.After(in.reach.To) {
		in.reach.To = end
	}
}

func (in *intake) makeMissing(ctx context.Context) error {
	if err := in.pools.create(func(name string) (int64, error) {
		// An admin may have made it, with a pattern, while the file arrived.
		if pool, err := fleet.FindPool(ctx, in.tx, name); !problem.Is(err, problem.Invalid) {
			return pool.ID, err
		}
		pool, _, err := fleet.PutPool(ctx, in.tx, fleet.PoolInput{Name: name, Match: new(noModel)})
		return pool.ID, err
	}); err != nil {
		return err
	}
	return in.teams.create(func(name string) (int64, error) {
		team, _, err := org.PutTeam(ctx, in.tx, org.TeamInput{Name: name})
		return team.ID, err
	})
}

func (in *intake) match(ctx context.Context) error {
	if err := in.staging.Match(ctx, in.teams.ids, in.pools.ids); err != nil {
		return fmt.Errorf("match the rows with those known: %w", err)
	}
	clash, err := in.staging.FirstClash(ctx)
	if err != nil || clash == nil {
		return err
	}
	_, name, _ := strings.Cut(clash.Key, " ")
	if clash.OtherLine != 0 {
		return problem.New(problem.Invalid, "line %d: the job %q is on line %d too, with another %s", clash.Line, name, clash.OtherLine, clash.Differs)
	}
	hint := "put the row back as it was, or leave it out"
	if clash.Differs == "start" {
		hint = "check --timezone, or " + hint
	}
	return problem.New(problem.Invalid, "line %d: the job %q was imported before with another %s: %s", clash.Line, name, clash.Differs, hint)
}

func (in *intake) sumUp(counts importerdb.Counts, zone *time.Location) {
	s := &in.summary
	s.New, s.Updated, s.GPUSeconds, s.LateSeconds = counts.New, counts.Updated, counts.GPUSeconds, counts.LateSeconds
	s.Known, s.NewTeams, s.NewPools = s.Rows-s.Skipped-s.New-s.Updated, in.teams.missing(), in.pools.missing()
	if s.Rows > s.Skipped {
		s.First = period.DateOf(in.reach.From, zone)
		if s.Last = period.DateOf(in.reach.To.Add(-time.Second), zone); s.Last.Before(s.First) {
			s.Last = s.First
		}
	}
}

func (in *intake) keep(ctx context.Context, last time.Time) error {
	if err := in.staging.Keep(ctx, !in.HistoryOnly); err != nil {
		return err
	}
	// Under this lock no month closes, so the days stay where the books have them.
	if err := in.tx.Lock(ctx, change.LockCharges); err != nil {
		return err
	}
	books, err := loadBooks(ctx, in.tx)
	if err != nil {
		return err
	}
	// In no zone is the date more than a day from that in UTC.
	first := period.DateOf(in.reach.From, time.UTC).AddDate(0, 0, -1)
	bounds := []time.Time{books.Day(first).From}
	for date := first; !bounds[len(bounds)-1].After(last); date = date.AddDate(0, 0, 1) {
		bounds = append(bounds, books.Day(date).To)
	}
	changed, err := in.staging.AddDays(ctx, first, bounds, !in.HistoryOnly)
	if err != nil {
		return err
	}
	days := make([]ledger.Day, len(changed))
	for i, day := range changed {
		days[i] = ledger.Day(day)
	}
	return ledger.MarkDays(ctx, in.tx, days)
}
