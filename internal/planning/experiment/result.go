package experiment

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/experimentdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Measure is a figure that each week has.
type Measure string

// The measures.
const (
	// IdleShare is idle time over busy and idle time.
	IdleShare Measure = "idle_share"
	MeanWait  Measure = "mean_wait_s"
	P95Wait   Measure = "p95_wait_s"
	// FinishedWork is what the jobs held that ended in the week, and did not fail.
	FinishedWork Measure = "finished_gpu_hours"
)

// Measures are all of them, in the order in which they are shown.
var Measures = []Measure{IdleShare, MeanWait, P95Wait, FinishedWork}

// Weeks that are over change only by a late report, and one more week makes another question.
var measured = answer.Kind{Name: "experiment", Every: 24 * time.Hour}

// Week is seven days, counted from the change.
type Week struct {
	// Number is 0 for the first week with the change.
	Number int
	// First is the date of its first day.
	First time.Time
	// Starts is the number of jobs behind the waits.
	Starts int
	// Values lacks the measures of which the week has no record.
	Values map[Measure]float64
}

// Effect is what became of one measure.
type Effect struct {
	Measure Measure
	Comparison
}

// Result is an experiment's answer, with its inputs.
type Result struct {
	Experiment
	Effects []Effect
	// ByWeek has the weeks that are over.
	ByWeek []Week
	// Rivals are the other changes in those weeks and pools, which may be the real cause.
	Rivals []Experiment
}

// Result compares the weeks after an experiment's date with those before.
func (x *Experiments) Result(ctx context.Context, actor access.Actor, id int64) (r Result, err error) {
	all, err := x.List(ctx, actor)
	if err != nil {
		return r, err
	}
	if r.Experiment, err = find(all, id); err != nil {
		return r, err
	}
	if r.ByWeek, err = x.weeks(ctx, r.Experiment); err != nil {
		return r, err
	}
	for _, measure := range Measures {
		before, after := r.Points(measure)
		r.Effects = append(r.Effects, Effect{measure, compare(before, after, measure == FinishedWork)})
	}
	for _, other := range all {
		samePools := other.PoolID == r.PoolID || other.PoolID == 0 || r.PoolID == 0
		if other.ID != id && samePools && other.ChangedOn.Sub(r.ChangedOn).Abs() < time.Duration(r.Weeks)*7*24*time.Hour {
			r.Rivals = append(r.Rivals, other)
		}
	}
	return r, nil
}

// Points are a measure's figures on each side of the change.
func (r Result) Points(measure Measure) (before, after []Point) {
	for _, week := range r.ByWeek {
		switch value, known := week.Values[measure]; {
		case !known:
		case week.Number < 0:
			before = append(before, Point{week.Number, value})
		default:
			after = append(after, Point{week.Number, value})
		}
	}
	return before, after
}

func (x *Experiments) weeks(ctx context.Context, e Experiment) (weeks []Week, err error) {
	settings, err := org.LoadSettings(ctx, x.db)
	if err != nil {
		return nil, err
	}
	edges := []time.Time{period.Midnight(e.ChangedOn.AddDate(0, 0, -7*e.Weeks), settings.Zone)}
	for number, now := -e.Weeks, x.db.Now(); number < e.Weeks; number++ {
		first := e.ChangedOn.AddDate(0, 0, 7*number)
		if end := period.Midnight(first.AddDate(0, 0, 7), settings.Zone); !end.After(now) {
			weeks, edges = append(weeks, Week{Number: number, First: first, Values: map[Measure]float64{}}), append(edges, end)
		}
	}
	if len(weeks) == 0 {
		return weeks, nil
	}
	question := struct {
		PoolID   int64
		From, To time.Time
		Weeks    int
	}{e.PoolID, edges[0], edges[len(weeks)], e.Weeks}
	return answer.Get(ctx, x.db, measured, question, func() ([]Week, error) {
		return weeks, x.db.Survey(ctx, func(tx pgx.Tx) error { return measure(ctx, experimentdb.New(tx), e.PoolID, edges, weeks) })
	})
}

// measure fills in the weeks, which lie between the edges.
func measure(ctx context.Context, q *experimentdb.Queries, poolID int64, edges []time.Time, weeks []Week) error {
	jobs, err := q.JobsByWeek(ctx, poolID, edges, edges[len(weeks)])
	if err != nil {
		return fmt.Errorf("add up the weeks' jobs: %w", err)
	}
	for _, row := range jobs {
		week := &weeks[row.Week-1]
		week.Starts, week.Values[FinishedWork] = row.Starts, float64(row.FinishedSeconds)/3600
		if row.Starts > 0 {
			week.Values[MeanWait], week.Values[P95Wait] = row.MeanWaitS, row.P95WaitS
		}
	}
	spans, err := q.HeldByWeek(ctx, edges, edges[len(weeks)], poolID)
	if err != nil {
		return fmt.Errorf("add up the weeks' spans: %w", err)
	}
	held, idle := map[int]int64{}, map[int]int64{}
	for _, row := range spans {
		held[row.Week] += row.Seconds
		if span.State(row.State) == span.Idle {
			idle[row.Week] += row.Seconds
		}
	}
	for week, seconds := range held {
		weeks[week-1].Values[IdleShare] = float64(idle[week]) / float64(seconds)
	}
	return nil
}
