package level

import (
	"cmp"
	"context"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

const longestRange = 731 * day

// Query asks about a stretch of time that ends now.
type Query struct {
	// Range is its length, 30d by default.
	Range string
	// Pool is empty for all.
	Pool string
}

// Scope is a Query that has been checked.
type Scope struct {
	period.Interval
	// Pool is zero for all.
	Pool fleet.Pool
}

// Question is what two scopes that differ only in their time have in common.
type Question struct{ Seconds, PoolID int64 }

// Question names s among kept answers.
func (s Scope) Question() Question { return Question{Seconds: s.Seconds(), PoolID: s.Pool.ID} }

// Resolve checks q, and looks up its pool.
func (q Query) Resolve(ctx context.Context, db *change.DB) (s Scope, err error) {
	var length time.Duration
	if length, err = period.ParseDuration(cmp.Or(q.Range, "30d")); err != nil {
		return s, problem.Field("range", "%v", err)
	}
	if length > longestRange {
		return s, problem.Field("range", "must be at most %s", period.FormatDuration(longestRange))
	}
	s.To = db.Now()
	s.From = s.To.Add(-length)
	if q.Pool != "" {
		s.Pool, err = fleet.FindPool(ctx, db, q.Pool)
	}
	return s, err
}
