// Package experiment compares the weeks before and after a change of policy.
package experiment

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/experimentdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// DefaultWeeks is how many weeks are compared on each side, unless an experiment says.
const DefaultWeeks = 8

const maxWeeks = 26

// Experiments has the operations on experiments.
type Experiments struct{ db *change.DB }

// New returns the operations.
func New(db *change.DB) *Experiments { return &Experiments{db: db} }

// Experiment is a named change of policy.
type Experiment struct {
	ID   int64  `json:"-"`
	Name string `json:"name"`
	// ChangedOn is a date in the organisation's zone: the first day with the change.
	ChangedOn time.Time `json:"date"`
	Weeks     int       `json:"weeks"`
	// PoolID is zero, and Pool empty, for all pools.
	PoolID int64  `json:"-"`
	Pool   string `json:"pool,omitempty"`
}

func (e Experiment) subject() string { return fmt.Sprintf("experiment/%d", e.ID) }

// Input names a change. An empty pool is all of them.
type Input struct {
	Name, Date, Pool string
	Weeks            int
}

func (in Input) parse(now time.Time) (Experiment, error) {
	e := Experiment{Name: strings.TrimSpace(in.Name), Weeks: in.Weeks}
	var err error
	switch e.ChangedOn, err = period.ParseDate(in.Date); {
	case e.Name == "":
		return e, problem.Field("name", "is required")
	case err != nil:
		return e, problem.Field("date", "%v", err)
	case e.ChangedOn.Year() < 2000 || e.ChangedOn.After(now.AddDate(1, 0, 0)):
		return e, problem.Field("date", "must be between the year 2000 and a year from now")
	case e.Weeks < LeastBefore || e.Weeks > maxWeeks:
		return e, problem.Field("weeks", "must be from %d to %d", LeastBefore, maxWeeks)
	}
	return e, problem.CheckText("name", e.Name)
}

// Add names a change. It changes no policy itself.
func (x *Experiments) Add(ctx context.Context, actor access.Actor, in Input) (e Experiment, err error) {
	err = x.db.Do(ctx, actor, "experiment.add", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		if e, err = in.parse(tx.Now()); err != nil {
			return err
		}
		if in.Pool != "" {
			pool, err := fleet.FindPool(ctx, tx, in.Pool)
			if err != nil {
				return err
			}
			e.PoolID, e.Pool = pool.ID, pool.Name
		}
		e.ID, err = experimentdb.New(tx).AddExperiment(ctx, experimentdb.AddExperimentParams{Name: e.Name, ChangedOn: e.ChangedOn, PoolID: change.NullID(e.PoolID), Weeks: e.Weeks})
		if change.IsDuplicate(err) {
			return problem.New(problem.Conflict, "There is an experiment with that name and date already.")
		} else if err != nil {
			return fmt.Errorf("store the experiment: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: e.subject(), After: e})
	})
	return e, err
}

// Remove forgets an experiment.
func (x *Experiments) Remove(ctx context.Context, actor access.Actor, id int64) error {
	return x.db.Do(ctx, actor, "experiment.remove", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		all, err := list(ctx, tx)
		if err != nil {
			return err
		}
		e, err := find(all, id)
		if err != nil {
			return err
		}
		if removed, err := experimentdb.New(tx).RemoveExperiment(ctx, id); err != nil || removed == 0 {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: e.subject(), Before: e})
	})
}

// List returns the experiments, the latest change first.
func (x *Experiments) List(ctx context.Context, actor access.Actor) ([]Experiment, error) {
	if err := x.db.Check(ctx, actor, "experiment.read", actor.RequirePlanner()); err != nil {
		return nil, err
	}
	return list(ctx, x.db)
}

func list(ctx context.Context, db experimentdb.DBTX) ([]Experiment, error) {
	rows, err := experimentdb.New(db).Experiments(ctx)
	if err != nil {
		return nil, fmt.Errorf("list experiments: %w", err)
	}
	all := make([]Experiment, len(rows))
	for i, row := range rows {
		all[i] = Experiment(row)
	}
	return all, nil
}

func find(all []Experiment, id int64) (Experiment, error) {
	i := slices.IndexFunc(all, func(e Experiment) bool { return e.ID == id })
	if i < 0 {
		return Experiment{}, problem.New(problem.NotFound, "There is no experiment %d.", id)
	}
	return all[i], nil
}
