package level

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/leveldb"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/policy"
)

const longestWithin = 90 * day

// Levels has the operations on service levels.
type Levels struct {
	db *change.DB
}

// New makes a Levels.
func New(db *change.DB) *Levels { return &Levels{db: db} }

// Input is a target as people write it.
type Input struct {
	Name     string `json:"name"`
	Pool     string `json:"pool,omitempty"`
	Class    string `json:"class,omitempty"`
	Workload string `json:"workload,omitempty"`
	// Measure is start, unless it says end.
	Measure string  `json:"measure"`
	Within  string  `json:"within"`
	Percent float64 `json:"percent"`
}

// Input is what would make t.
func (t Target) Input() Input {
	return Input{
		Name: t.Name, Pool: t.Pool, Class: t.Class, Workload: t.Workload,
		Measure: string(t.Measure), Within: period.FormatDuration(t.Within), Percent: t.Percent,
	}
}

func subject(name string) string { return "service_level/" + name }

// List returns all targets by name.
func (l *Levels) List(ctx context.Context, actor access.Actor) ([]Target, error) {
	if err := l.db.Check(ctx, actor, "service_level.read", actor.RequirePlanner()); err != nil {
		return nil, err
	}
	return Targets(ctx, l.db)
}

// Set makes a target, or replaces the one of its name.
func (l *Levels) Set(ctx context.Context, actor access.Actor, in Input) (target Target, err error) {
	err = l.db.Do(ctx, actor, "service_level.put", func(tx *change.Tx) error {
		if _, err := Put(ctx, tx, in); err != nil {
			return err
		}
		target, err = find(ctx, tx, in.Name)
		return err
	})
	return target, err
}

// Put is Set within a transaction.
func Put(ctx context.Context, tx *change.Tx, in Input) (change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return change.Unchanged, err
	}
	row, err := in.check()
	if err != nil {
		return change.Unchanged, err
	}
	if err := in.lookUp(ctx, tx, &row); err != nil {
		return change.Unchanged, err
	}
	outcome, event := change.Created, change.Event{Action: "service_level.put", Subject: subject(in.Name)}
	if was, err := find(ctx, tx, in.Name); err == nil {
		outcome, event.Before = change.Updated, was.Input()
	} else if !problem.Is(err, problem.NotFound) {
		return change.Unchanged, err
	}
	changed, err := leveldb.New(tx).PutTarget(ctx, row)
	if err != nil {
		return change.Unchanged, fmt.Errorf("store the service level: %w", err)
	}
	is, err := find(ctx, tx, in.Name)
	if err != nil || changed == 0 {
		return change.Unchanged, err
	}
	event.After = is.Input()
	return outcome, tx.Audit(ctx, event)
}

// Remove drops a target.
func (l *Levels) Remove(ctx context.Context, actor access.Actor, name string) error {
	return l.db.Do(ctx, actor, "service_level.remove", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		was, err := find(ctx, tx, name)
		if err != nil {
			return err
		}
		if err := leveldb.New(tx).DeleteTarget(ctx, was.ID); err != nil {
			return fmt.Errorf("remove the service level: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: subject(was.Name), Before: was.Input()})
	})
}

func find(ctx context.Context, db leveldb.DBTX, name string) (Target, error) {
	targets, err := Targets(ctx, db)
	if i := slices.IndexFunc(targets, func(t Target) bool { return strings.EqualFold(t.Name, name) }); i >= 0 {
		return targets[i], nil
	}
	return Target{}, cmp.Or[error](err, problem.New(problem.NotFound, "There is no service level %.63q.", name))
}

// check covers all of the input that names nothing stored.
func (in Input) check() (leveldb.PutTargetParams, error) {
	row := leveldb.PutTargetParams{Name: in.Name, Workload: in.Workload, Measure: cmp.Or(in.Measure, string(Start)), Percent: in.Percent}
	if err := problem.CheckName("name", in.Name); err != nil {
		return row, err
	}
	within, err := period.ParseDuration(in.Within)
	row.WithinS = int64(within / time.Second)
	switch measure, isShare := Measure(row.Measure), in.Percent > 0 && in.Percent <= 100; {
	case in.Workload != "" && !slices.Contains(booking.Workloads, booking.Workload(in.Workload)):
		return row, problem.Field("workload", "must be one of %v, not %.40q", booking.Workloads, in.Workload)
	case measure != Start && measure != End:
		return row, problem.Field("measure", "must be start or end, not %.20q", in.Measure)
	case !isShare:
		return row, problem.Field("percent", "must be above 0 and at most 100")
	case err != nil:
		return row, problem.Field("within", "%v", err)
	case within > longestWithin:
		return row, problem.Field("within", "must be at most %s", period.FormatDuration(longestWithin))
	}
	return row, nil
}

func (in Input) lookUp(ctx context.Context, tx *change.Tx, row *leveldb.PutTargetParams) error {
	if in.Pool != "" {
		pool, err := fleet.FindPool(ctx, tx, in.Pool)
		if err != nil {
			return err
		}
		row.PoolID = &pool.ID
	}
	if in.Class != "" {
		class, err := policy.FindClass(ctx, tx, in.Class)
		if err != nil {
			return err
		}
		row.ClassID = &class.ID
	}
	return nil
}
