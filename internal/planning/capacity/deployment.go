package capacity

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/capacitydb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Kind says which buffer a deployment gets.
type Kind string

// The kinds.
const (
	Training Kind = "training"
	Serving  Kind = "serving"
)

// DeploymentInput is new work that a team plans. It reserves nothing. The tags are for the audit log.
type DeploymentInput struct {
	Team string `json:"team"`
	Pool string `json:"pool"`
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	GPUs int    `json:"gpus"`
	// HeldPercent is the part of the time for which it will hold them.
	HeldPercent int `json:"held_percent"`
	// From and Until are months such as 2026-03, both included. Without Until it goes on.
	From  string `json:"from"`
	Until string `json:"until"`
}

// Deployment is one that is on the list.
type Deployment struct {
	DeploymentInput
	ID, TeamID int64
	First      period.Month
	// Last is nil if it goes on.
	Last *period.Month

	poolID int64
}

// Begun says that its first month is over. It is in the history by then, and is not added to it again.
func (d Deployment) Begun(current period.Month) bool { return d.First.Compare(current) < 0 }

func (d Deployment) covers(month period.Month) bool {
	return d.First.Compare(month) <= 0 && (d.Last == nil || month.Compare(*d.Last) <= 0)
}

func (d Deployment) meanGPUs() float64 { return float64(d.GPUs*d.HeldPercent) / 100 }

// listDeployments lists the one with an id, or for zero all.
func listDeployments(ctx context.Context, q capacitydb.DBTX, id int64) ([]Deployment, error) {
	rows, err := capacitydb.New(q).ListDeployments(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("list planned deployments: %w", err)
	}
	all := make([]Deployment, len(rows))
	for i, row := range rows {
		d := Deployment{ID: row.ID, TeamID: row.TeamID, poolID: row.PoolID, First: period.MonthOf(row.FirstMonth, time.UTC)}
		d.DeploymentInput = DeploymentInput{
			Team: row.Team, Pool: row.Pool, Name: row.Name, Kind: Training, GPUs: row.GPUs, HeldPercent: row.HeldPercent, From: d.First.String(),
		}
		if row.Serving {
			d.Kind = Serving
		}
		if row.LastMonth != nil {
			d.Last = new(period.MonthOf(*row.LastMonth, time.UTC))
			d.Until = d.Last.String()
		}
		all[i] = d
	}
	return all, nil
}

func findDeployment(ctx context.Context, q capacitydb.DBTX, id int64) (Deployment, error) {
	found, err := listDeployments(ctx, q, id)
	if err != nil || id == 0 || len(found) == 0 {
		return Deployment{}, cmp.Or[error](err, problem.New(problem.NotFound, "There is no planned deployment %d.", id))
	}
	return found[0], nil
}

// ledDeployment finds one for a lead of its team.
func ledDeployment(ctx context.Context, tx *change.Tx, id int64) (Deployment, error) {
	if err := tx.Actor.RequirePlanner(); err != nil {
		return Deployment{}, err
	}
	d, err := findDeployment(ctx, tx, id)
	if err != nil {
		return d, err
	}
	return d, tx.Actor.RequireLead(d.TeamID, d.Team)
}

// Deployments lists what all teams plan, the soonest first.
func (c *Capacity) Deployments(ctx context.Context, actor access.Actor) ([]Deployment, error) {
	if err := c.db.Check(ctx, actor, "deployment.list", actor.RequirePlanner()); err != nil {
		return nil, err
	}
	return listDeployments(ctx, c.db, 0)
}

// check turns an input into a row. A first month may lie in the past only if it is the one kept.
func (in DeploymentInput) check(ctx context.Context, tx *change.Tx, kept period.Month) (row capacitydb.InsertDeploymentParams, err error) {
	team, err := org.LedTeam(ctx, tx, in.Team)
	if err != nil {
		return row, err
	}
	pool, err := fleet.FindPool(ctx, tx, in.Pool)
	if err != nil {
		return row, err
	}
	settings, err := org.LoadSettings(ctx, tx)
	if err := cmp.Or(err, checkTitle(in.Name), problem.CheckCount("gpus", in.GPUs, 1)); err != nil {
		return row, err
	}
	first, badFirst := period.ParseMonth(in.From)
	last, badLast := period.ParseMonth(cmp.Or(in.Until, in.From))
	switch current := period.MonthOf(tx.Now(), settings.Zone); {
	case in.Kind != Training && in.Kind != Serving:
		return row, problem.Field("kind", "must be training or serving, not %.40q", in.Kind)
	case in.HeldPercent < 1 || in.HeldPercent > 100:
		return row, problem.Field("held_percent", "must be from 1 to 100")
	case badFirst != nil:
		return row, problem.Field("from", "must be a month, such as %s", current)
	case first != kept && first.Compare(current) < 0:
		return row, problem.Field("from", "must be %s or later: what has begun is in the history", current)
	case badLast != nil || last.Compare(first) < 0:
		return row, problem.Field("until", "must be a month, %s or later", first)
	}
	row = capacitydb.InsertDeploymentParams{
		TeamID: team.ID, PoolID: pool.ID, Name: strings.TrimSpace(in.Name), Serving: in.Kind == Serving,
		GPUs: in.GPUs, HeldPercent: in.HeldPercent, FirstMonth: first.First(),
	}
	if in.Until != "" {
		row.LastMonth = new(last.First())
	}
	return row, nil
}

func checkTitle(name string) error {
	if strings.TrimSpace(name) == "" {
		return problem.Field("name", "must be given")
	}
	return problem.CheckText("name", name)
}

func deploymentSubject(id int64) string { return fmt.Sprintf("deployment/%d", id) }

// AddDeployment puts one on the list, for a lead of its team.
func (c *Capacity) AddDeployment(ctx context.Context, actor access.Actor, in DeploymentInput) (d Deployment, err error) {
	err = c.db.Do(ctx, actor, "deployment.add", func(tx *change.Tx) error {
		row, err := in.check(ctx, tx, period.Month{})
		if err != nil {
			return err
		}
		id, err := capacitydb.New(tx).InsertDeployment(ctx, row)
		if err != nil {
			return fmt.Errorf("store a planned deployment: %w", err)
		}
		if d, err = findDeployment(ctx, tx, id); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: deploymentSubject(id), After: d.DeploymentInput})
	})
	return d, err
}

// ChangeDeployment replaces one as a whole.
func (c *Capacity) ChangeDeployment(ctx context.Context, actor access.Actor, id int64, in DeploymentInput) (d Deployment, err error) {
	err = c.db.Do(ctx, actor, "deployment.change", func(tx *change.Tx) error {
		before, err := ledDeployment(ctx, tx, id)
		if err != nil {
			return err
		}
		row, err := in.check(ctx, tx, before.First)
		if err != nil {
			return err
		}
		if err := capacitydb.New(tx).UpdateDeployment(ctx, capacitydb.UpdateDeploymentParams{
			ID: id, TeamID: row.TeamID, PoolID: row.PoolID, Name: row.Name, Serving: row.Serving,
			GPUs: row.GPUs, HeldPercent: row.HeldPercent, FirstMonth: row.FirstMonth, LastMonth: row.LastMonth,
		}); err != nil {
			return fmt.Errorf("store a planned deployment: %w", err)
		}
		if d, err = findDeployment(ctx, tx, id); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: deploymentSubject(id), Before: before.DeploymentInput, After: d.DeploymentInput})
	})
	return d, err
}

// RemoveDeployment takes one off the list.
func (c *Capacity) RemoveDeployment(ctx context.Context, actor access.Actor, id int64) error {
	return c.db.Do(ctx, actor, "deployment.remove", func(tx *change.Tx) error {
		before, err := ledDeployment(ctx, tx, id)
		if err != nil {
			return err
		}
		if err := capacitydb.New(tx).DeleteDeployment(ctx, id); err != nil {
			return fmt.Errorf("remove a planned deployment: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: deploymentSubject(id), Before: before.DeploymentInput})
	})
}
