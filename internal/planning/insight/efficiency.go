package insight

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/efficiencydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

const (
	week         = 7 * 24 * time.Hour
	longestRange = 367 * 24 * time.Hour
)

var surveys = answer.Kind{Name: "efficiency", Every: answer.RenewEvery}

// EfficiencyQuery picks GPU time. An empty name picks all.
type EfficiencyQuery struct {
	// Interval is cut at now. To defaults to now, and From to a week before To.
	period.Interval
	// Last, in place of From, is how long before now it begins.
	Last time.Duration
	// Team picks the time that its bookings held.
	Pool, Team string
}

// Worth is GPU time, valued at its pool's rate of the day.
type Worth struct {
	ledger.Total
	// Hidden says that the actor may not see the amount, which is then zero.
	Hidden bool
}

// Step is a bar of the waterfall: a level, or a loss on the way to the next level.
type Step struct {
	// Name is a level's, or the state that is lost.
	Name string
	Loss bool
	Worth
}

// The levels. Booked stands first for a team, and has no Operational after it.
const (
	Installed   = "installed"
	Booked      = "booked"
	Operational = "operational"
	Held        = "held"
	Busy        = string(span.Busy)
)

// CauseTime is a cause's part of a state.
type CauseTime struct {
	Cause span.Cause
	Worth
}

// TeamTime is a team's idle time, beside all that it held.
type TeamTime struct {
	Team                     string
	TeamID                   int64
	HeldSeconds, BusySeconds int64
	Idle                     Worth
}

// HourTime is the GPU-seconds of one hour of the week, in all weeks of the interval.
type HourTime struct{ HeldSeconds, IdleSeconds int64 }

// Efficiency is what became of some GPU time.
type Efficiency struct {
	// EfficiencyQuery has the interval as it was cut, and the names as they are stored.
	EfficiencyQuery
	// TeamID is zero unless a team is picked.
	TeamID   int64
	Currency money.Currency
	// Zone is the organisation's, which days and hours are in.
	Zone *time.Location `json:"-"`
	// Steps add up: each level is the one before it, less the losses between them.
	Steps []Step
	// These three have the largest first.
	IdleCauses, FreeCauses []CauseTime
	Teams                  []TeamTime
	// Week begins with Monday.
	Week [7][24]HourTime
	// Wastes and LightServices are as of now, whatever the interval.
	Wastes        []Waste
	LightServices []LightService
}

// Step finds a step by its name; it is zero if there is none.
func (e Efficiency) Step(name string) Step {
	for _, step := range e.Steps {
		if step.Name == name {
			return step
		}
	}
	return Step{}
}

// survey is one reading of the spans, with every team's money.
type survey struct {
	db             efficiencydb.DBTX
	now            time.Time
	settings       org.Settings
	poolID, teamID int64
	rates          map[int64]pricing.Rates
}

// Efficiency says where GPU time went. Everyone sees hours. A team's money is
// for its own people and admins, and money that spans teams for admins.
func (i *Insight) Efficiency(ctx context.Context, actor access.Actor, query EfficiencyQuery) (e Efficiency, err error) {
	if err := i.db.Check(ctx, actor, "efficiency.read", actor.RequireViewer()); err != nil {
		return e, err
	}
	settings, err := org.LoadSettings(ctx, i.db)
	if err != nil {
		return e, err
	}
	// A range that is picked by name is the same question as the default.
	if query.Interval == (period.Interval{}) {
		query.Last = cmp.Or(query.Last, week)
	}
	e, err = answer.Get(ctx, i.db, surveys, query, func() (Efficiency, error) { return i.survey(ctx, query) })
	e.Zone = settings.Zone
	e.hideFrom(actor)
	return e, err
}

// hideFrom takes out the money that an actor may not see.
func (e *Efficiency) hideFrom(actor access.Actor) {
	hide := func(w *Worth, teamID int64) {
		if !actor.Sees(teamID) {
			*w = Worth{Total: ledger.Total{GPUSeconds: w.GPUSeconds, UnpricedSeconds: w.UnpricedSeconds}, Hidden: true}
		}
	}
	for i := range e.Steps {
		hide(&e.Steps[i].Worth, e.TeamID)
	}
	for _, causes := range [][]CauseTime{e.IdleCauses, e.FreeCauses} {
		for i := range causes {
			hide(&causes[i].Worth, e.TeamID)
		}
	}
	for i, team := range e.Teams {
		hide(&e.Teams[i].Idle, team.TeamID)
	}
	for i, waste := range e.Wastes {
		hide(&e.Wastes[i].Worth, waste.TeamID)
	}
}

func (i *Insight) survey(ctx context.Context, query EfficiencyQuery) (e Efficiency, err error) {
	s := survey{now: i.db.Now()}
	if query.Last != 0 {
		query.From = s.now.Add(-query.Last)
	}
	if query.Interval, err = cut(query.Interval, s.now); err != nil {
		return e, err
	}
	err = i.db.Survey(ctx, func(tx pgx.Tx) error {
		if e.EfficiencyQuery, err = s.open(ctx, tx, query); err != nil {
			return err
		}
		e.TeamID, e.Currency, e.Zone = s.teamID, s.settings.Currency, s.settings.Zone
		for _, part := range []func(context.Context, *Efficiency) error{s.addUp, s.findWastes, s.findLightServices} {
			if err := part(ctx, &e); err != nil {
				return fmt.Errorf("survey efficiency: %w", err)
			}
		}
		return nil
	})
	return e, err
}

func cut(during period.Interval, now time.Time) (period.Interval, error) {
	if !during.To.IsZero() && during.To.Before(during.From) {
		return during, problem.Field("to", "must not be before from")
	}
	if during.To.IsZero() || during.To.After(now) {
		during.To = now
	}
	during.To = during.To.Truncate(time.Second)
	during.From = cmp.Or(during.From, during.To.Add(-week)).Truncate(time.Second)
	if during.From.After(during.To) {
		during.From = during.To
	}
	if during.To.Sub(during.From) > longestRange {
		return during, problem.Field("from", "must be at most a year before the end")
	}
	return during, nil
}

// open looks up the query's names, and loads what values time.
func (s *survey) open(ctx context.Context, tx pgx.Tx, query EfficiencyQuery) (_ EfficiencyQuery, err error) {
	s.db, s.rates = tx, map[int64]pricing.Rates{}
	if query.Pool != "" {
		pool, err := fleet.FindPool(ctx, tx, query.Pool)
		if err != nil {
			return query, err
		}
		s.poolID, query.Pool = pool.ID, pool.Name
	}
	if query.Team != "" {
		team, err := org.FindTeam(ctx, tx, query.Team)
		if err != nil {
			return query, err
		}
		s.teamID, query.Team = team.ID, team.Name
	}
	pools, err := efficiencydb.New(tx).PoolNames(ctx)
	if err != nil {
		return query, fmt.Errorf("list pools: %w", err)
	}
	for _, pool := range pools {
		if s.rates[pool.ID], err = pricing.LoadRates(ctx, tx, pool.ID); err != nil {
			return query, err
		}
	}
	s.settings, err = org.LoadSettings(ctx, tx)
	return query, err
}
