package span

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// evidence is all that is known of one GPU from some instant on.
type evidence struct {
	gpuID, poolID int64
	walkUp        bool
	// runs and readings are in order of their beginning. The runs reach back to
	// when the oldest process began.
	runs        []run
	readings    []usage.Reading
	maintenance []maintenance
	pressure    []pressure
	// used has the bookings that have had work on the GPU so far.
	used map[int64]bool

	origins        map[usage.ProcessID]usage.Origin
	owners         map[string]org.Owner
	workingPercent int
}

// run is a booking's hold on the GPU.
type run struct {
	period.Interval
	bookingID, poolID int64
	// people are the principals who may use it.
	people            []int64
	borrowed, noticed bool
}

// maintenance is a window or a cordon on the GPU.
type maintenance struct {
	period.Interval
	kind fleet.MaintenanceKind
}

// pressure is the cause of a pool's free time from an instant on.
type pressure struct {
	from  time.Time
	cause Cause
}

// dossier is the evidence on several GPUs, which is loaded together.
type dossier struct {
	shared      evidence
	runs        map[int64][]run
	readings    map[int64][]usage.Reading
	maintenance map[int64][]maintenance
	pressure    map[int64][]pressure
	used        map[int64]map[int64]bool
}

func (d dossier) on(gpuID, poolID int64, walkUp bool) evidence {
	e := d.shared
	e.gpuID, e.poolID, e.walkUp = gpuID, poolID, walkUp
	e.runs, e.readings, e.maintenance, e.pressure = d.runs[gpuID], d.readings[gpuID], d.maintenance[gpuID], d.pressure[poolID]
	e.used = map[int64]bool{}
	maps.Copy(e.used, d.used[gpuID])
	return e
}

// loadDossier gathers what is needed to judge readings from the marks on, of which there is at least one.
func loadDossier(ctx context.Context, db spandb.DBTX, marks usage.Marks, readings map[int64][]usage.Reading, settings org.Settings) (d dossier, err error) {
	d.readings, d.shared.workingPercent = readings, settings.WorkingPercent
	if d.shared.origins, err = usage.Origins(ctx, db, readings); err != nil {
		return d, err
	}
	names := map[string]bool{}
	for _, list := range readings {
		for _, r := range list {
			for _, p := range r.Processes {
				names[fleet.UserOf(p)] = true
			}
		}
	}
	if d.shared.owners, err = org.Owners(ctx, db, slices.Collect(maps.Keys(names))); err != nil {
		return d, err
	}
	q := spandb.New(db)
	if err := d.loadRuns(ctx, q, marks); err != nil {
		return d, err
	}
	return d, d.loadCircumstances(ctx, q, marks)
}

func (d *dossier) loadRuns(ctx context.Context, q *spandb.Queries, marks usage.Marks) error {
	reach := maps.Clone(marks)
	for id, origin := range d.shared.origins {
		reach.Add(id.GPUID, origin.Began)
	}
	ids, froms := reach.Columns()
	rows, err := q.RunsSince(ctx, ids, froms)
	if err != nil {
		return fmt.Errorf("load runs: %w", err)
	}
	d.runs, d.used = map[int64][]run{}, map[int64]map[int64]bool{}
	var bookings []int64
	ids, froms = nil, nil
	for _, row := range rows {
		d.runs[row.GPUID] = append(d.runs[row.GPUID], run{
			Interval: period.Interval{From: row.StartsAt, To: row.EndsAt}, bookingID: row.BookingID, poolID: row.PoolID,
			people: append(row.ColleagueIDs, row.OwnerID), borrowed: row.Borrowed, noticed: row.Noticed,
		})
		if mark := marks[row.GPUID]; row.EndsAt.After(mark) && d.mayBeEmpty(row.GPUID, mark) {
			ids, bookings, froms = append(ids, row.GPUID), append(bookings, row.BookingID), append(froms, mark)
		}
	}
	used, err := q.UsedBefore(ctx, ids, bookings, froms)
	if err != nil {
		return fmt.Errorf("look for earlier use: %w", err)
	}
	for _, row := range used {
		if d.used[row.GPUID] == nil {
			d.used[row.GPUID] = map[int64]bool{}
		}
		d.used[row.GPUID][row.BookingID] = true
	}
	return nil
}

// mayBeEmpty reports whether a reading may show a GPU without a user's process, at some
// instant from a mark on. Only then does it matter whether its holder has used it before.
func (d *dossier) mayBeEmpty(gpuID int64, mark time.Time) bool {
	return slices.ContainsFunc(d.readings[gpuID], func(r usage.Reading) bool {
		return !slices.ContainsFunc(r.Processes, func(p wire.Process) bool {
			return fleet.IsUsers(p) && (p.StartedAt == nil || !p.StartedAt.After(mark))
		})
	})
}

func (d *dossier) loadCircumstances(ctx context.Context, q *spandb.Queries, marks usage.Marks) error {
	ids, froms := marks.Columns()
	since := slices.MinFunc(froms, time.Time.Compare)
	work, err := q.MaintenanceSince(ctx, ids, since)
	if err != nil {
		return fmt.Errorf("load maintenance: %w", err)
	}
	steps, err := q.PressureSince(ctx, since)
	if err != nil {
		return fmt.Errorf("load what held the queues back: %w", err)
	}
	d.maintenance, d.pressure = map[int64][]maintenance{}, map[int64][]pressure{}
	for _, row := range work {
		d.maintenance[row.GPUID] = append(d.maintenance[row.GPUID], maintenance{period.Interval{From: row.StartsAt, To: row.EndsAt}, fleet.MaintenanceKind(row.Kind)})
	}
	for _, row := range steps {
		d.pressure[row.PoolID] = append(d.pressure[row.PoolID], pressure{row.FromAt, Cause(row.Cause)})
	}
	return nil
}
