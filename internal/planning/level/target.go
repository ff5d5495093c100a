// Package level says whether people get their GPUs in time: the targets that
// an organisation sets, how far they are attained, and the waits beside them.
package level

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/leveldb"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/period"
)

// Measure is the event that a target sets a deadline for.
type Measure string

// Both are counted from when a job was wanted.
const (
	Start Measure = "start"
	End   Measure = "end"
)

// Target says that Percent of some jobs start, or end, within a time of being wanted.
type Target struct {
	ID   int64
	Name string
	// Pool, Class and Workload narrow the jobs. An empty one takes any.
	Pool, Class, Workload string
	Measure               Measure
	Within                time.Duration
	Percent               float64
	// BreachedAt is when the alert of the present breach was sent, or nil.
	BreachedAt *time.Time
}

// Job is what a target needs to know of a booking, an imported job or a replayed one.
type Job struct {
	Pool, Class, Workload string
	// Start and End are zero if they have not come.
	Wanted, Start, End time.Time
}

// Covers reports whether a job falls under t.
func (t Target) Covers(j Job) bool {
	takes := func(wanted, have string) bool { return wanted == "" || strings.EqualFold(wanted, have) }
	return takes(t.Pool, j.Pool) && takes(t.Class, j.Class) && takes(t.Workload, j.Workload)
}

// Judge reports whether a job falls under t, and whether it does and was in time.
func (t Target) Judge(j Job) (covered, met bool) {
	at := j.Start
	if t.Measure == End {
		at = j.End
	}
	covered = t.Covers(j)
	return covered, covered && !at.IsZero() && at.Sub(j.Wanted) <= t.Within
}

// Attained reports whether met of some jobs are enough. Of no jobs, none are.
func (t Target) Attained(met, jobs int) bool {
	const rounding = 1e-9
	return jobs > 0 && float64(met)*100/float64(jobs) >= t.Percent-rounding
}

// Words is t as a sentence without its stop: "95% of development bookings start within 10 min".
func (t Target) Words() string {
	jobs := strings.Join(strings.Fields(t.Class+" "+booking.Workload(t.Workload).Words()+" bookings"), " ")
	if t.Pool != "" {
		jobs += " in " + t.Pool
	}
	words := fmt.Sprintf("%s%% of %s %s within %s", strconv.FormatFloat(t.Percent, 'f', -1, 64), jobs, t.Measure, period.Spoken(t.Within))
	if t.Measure == End {
		words += " of being wanted"
	}
	return words
}

// Targets lists all targets by name.
func Targets(ctx context.Context, db leveldb.DBTX) ([]Target, error) {
	rows, err := leveldb.New(db).Targets(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the service level targets: %w", err)
	}
	targets := make([]Target, len(rows))
	for i, r := range rows {
		targets[i] = Target{
			ID: r.ID, Name: r.Name, Pool: r.Pool, Class: r.Class, Workload: r.Workload, Measure: Measure(r.Measure),
			Within: time.Duration(r.WithinS) * time.Second, Percent: r.Percent, BreachedAt: r.BreachedAt,
		}
	}
	return targets, nil
}
