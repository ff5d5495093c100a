// Package importer brings in use from before Berth, or from beside it. A file
// goes in whole or not at all, and adds only what is not known yet.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/importerdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
)

// Kind is what a file holds.
type Kind string

// The kinds of file.
const (
	Usage Kind = "usage"
	Sacct Kind = "sacct"
)

// Input is a file and how to take it.
type Input struct {
	Kind Kind
	// File is read once, to its end. Size is its length in bytes, if that is known.
	File io.Reader
	Size int64
	// Timezone is the organisation's unless it is set. The others may be empty too.
	Timezone, DateOrder, DecimalMark, RepeatedHour string
	// CreateMissing makes the teams and pools that the file names.
	CreateMissing bool
	// HistoryOnly has the new hours shown, and cost nothing.
	HistoryOnly bool
	DryRun      bool
}

// Summary is what an import did, or in a dry run would do. The tags are its names in the audit log.
type Summary struct {
	// Rows is the sum of the four that follow. A job on several types of GPU counts once for each.
	Rows int `json:"rows"`
	New  int `json:"new"`
	// Updated jobs were running when they were last imported.
	Updated int `json:"updated"`
	Known   int `json:"known"`
	// Skipped rows held no GPU: steps of jobs, and jobs that had none or never started.
	Skipped int `json:"skipped"`
	// GPUSeconds is the time that is added. LateSeconds is its part in closed months.
	GPUSeconds  int64 `json:"gpu_seconds"`
	LateSeconds int64 `json:"late_seconds"`
	// First and Last are the dates that the file reaches over; zero if it has no use.
	First    time.Time `json:"first,omitzero"`
	Last     time.Time `json:"last,omitzero"`
	NewTeams []string  `json:"new_teams"`
	NewPools []string  `json:"new_pools"`

	HistoryOnly bool `json:"history_only"`
	DryRun      bool `json:"-"`
}

// Importer has the operation that imports.
type Importer struct {
	db         *change.DB
	chargeback *chargeback.Chargeback
}

// New makes an Importer.
func New(db *change.DB) *Importer { return &Importer{db: db, chargeback: chargeback.New(db)} }

const action = "usage.import"

// Permit refuses an actor who may not import.
func (i *Importer) Permit(ctx context.Context, actor access.Actor) error {
	return i.db.Check(ctx, actor, action, actor.RequireAdmin())
}

// Import takes a file in, for an admin, and posts its charges.
func (i *Importer) Import(ctx context.Context, actor access.Actor, in Input) (Summary, error) {
	if err := i.Permit(ctx, actor); err != nil {
		return Summary{}, err
	}
	if in.Size > tabular.MaxBytes {
		return Summary{}, tabular.TooLarge()
	}
	do := i.db.Do
	if in.DryRun {
		do = i.db.DryRun
	}
	var run *intake
	if err := do(ctx, actor, action, func(tx *change.Tx) error {
		if run != nil {
			// After a deadlock the transaction is tried again, but the file has been read.
			return problem.New(problem.Conflict, "The import met another change, and nothing was imported. Send the file again.")
		}
		run = &intake{Input: in, tx: tx, staging: importerdb.New(tx), summary: Summary{DryRun: in.DryRun, HistoryOnly: in.HistoryOnly}}
		return run.take(ctx)
	}); err != nil {
		return Summary{}, err
	}
	if in.DryRun {
		return run.summary, nil
	}
	if err := i.chargeback.Post(ctx, actor); err != nil {
		return run.summary, fmt.Errorf("%w: %w", problem.New(problem.Unavailable, "The file is imported, but its charges are not all posted yet. The portal goes on with that by itself."), err)
	}
	return run.summary, nil
}

func (in Input) options(zone *time.Location) (options tabular.Options, err error) {
	if options.Zone = zone; in.Timezone != "" {
		if options.Zone, err = period.LoadZone(in.Timezone); err != nil {
			return options, problem.Field("timezone", "%v", err)
		}
	}
	return options, errors.Join(
		choose(&options.DateOrder, "date_order", in.DateOrder, tabular.DayFirst, tabular.MonthFirst, tabular.YearFirst),
		choose(&options.DecimalMark, "decimal_mark", in.DecimalMark, tabular.Point, tabular.Comma),
		choose(&options.RepeatedHour, "repeated_hour", in.RepeatedHour, tabular.First, tabular.Second),
	)
}

func choose[T ~string](target *T, field, text string, choices ...T) error {
	for _, choice := range append(choices, "") {
		if T(text) == choice {
			*target = choice
			return nil
		}
	}
	return problem.Field(field, "must be one of %q", choices)
}
