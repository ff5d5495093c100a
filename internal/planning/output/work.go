// Package output records the work that bookings do, and works out what finished work costs.
package output

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/outputdb"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const (
	// maxCount is below 2^53, so that every reader of JSON gets a count exactly.
	maxCount     = 1_000_000_000_000_000
	maxLatencyMS = 24 * 60 * 60 * 1000
	// skew is how far a reporter's clock may be ahead.
	skew = 5 * time.Minute
)

// Units are what work is counted in.
var Units = []string{"tokens", "images", "requests", "predictions"}

// Output has the operations on work done.
type Output struct {
	db       *change.DB
	bookings *booking.Bookings
}

// New returns the operations.
func New(db *change.DB) *Output { return &Output{db: db, bookings: booking.New(db)} }

// Work is one report of what a booking has done.
type Work struct {
	// From and To are nil for all of a booking's work.
	From *time.Time `json:"from,omitempty"`
	To   *time.Time `json:"to,omitempty"`
	Unit string     `json:"unit"`
	// Label tells a team's workloads of one kind apart. It may be empty.
	Label     string   `json:"label,omitempty"`
	Count     int64    `json:"count"`
	LatencyMS *float64 `json:"latency_ms,omitempty"`
}

func workFrom(row outputdb.WorkDone) Work {
	return Work{From: wholeSecond(row.FromAt), To: wholeSecond(row.ToAt), Unit: row.Unit, Label: row.Label, Count: row.Count, LatencyMS: row.LatencyMs}
}

func wholeSecond(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}

// same compares what two pointers point to. That suits times too, once wholeSecond has put them in UTC.
func same[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

func (w Work) check(now time.Time) error {
	switch {
	case !slices.Contains(Units, w.Unit):
		return problem.Field("unit", "must be tokens, images, requests or predictions, not %.40q", w.Unit)
	case w.Count < 0 || w.Count > maxCount:
		return problem.Field("count", "must be from 0 to %d", maxCount)
	case w.LatencyMS != nil && !(*w.LatencyMS > 0 && *w.LatencyMS <= maxLatencyMS):
		return problem.Field("latency_ms", "must be more than 0, and at most a day")
	case w.From == nil && w.To != nil:
		return problem.Field("from", "is required with to")
	case w.From != nil && w.To == nil:
		return problem.Field("to", "is required with from")
	case w.From != nil && !w.To.After(*w.From):
		return problem.Field("to", "must be after from")
	case w.From != nil && w.To.After(now.Add(skew)):
		return problem.Field("to", "lies in the future")
	}
	return problem.CheckText("label", w.Label)
}

// Record notes work that a booking has done, in place of an earlier report for the same time. A repeat changes nothing.
func (o *Output) Record(ctx context.Context, actor access.Actor, bookingID int64, in Work) (Work, error) {
	b, err := o.bookings.Get(ctx, actor, bookingID)
	if err != nil {
		return Work{}, err
	}
	in.From, in.To = wholeSecond(in.From), wholeSecond(in.To)
	in.Unit, in.Label = strings.ToLower(strings.TrimSpace(in.Unit)), strings.TrimSpace(in.Label)
	return in, o.db.Do(ctx, actor, "booking.work", func(tx *change.Tx) error {
		if err := b.RequireChanger(actor); err != nil {
			return err
		}
		if err := outputdb.New(tx).LockBooking(ctx, b.ID); err != nil {
			return fmt.Errorf("lock booking %d: %w", b.ID, err)
		}
		if err := in.check(tx.Now()); err != nil {
			return err
		}
		if !b.HasRun() {
			return problem.New(problem.Conflict, "This booking has not run, so it has done no work.")
		}
		if in.From != nil {
			if err := checkInterval(ctx, outputdb.New(tx), b.ID, in); err != nil {
				return err
			}
		}
		return put(ctx, tx, b.ID, in)
	})
}

// checkInterval keeps a service to one unit and label, since its cost cannot be split among several.
func checkInterval(ctx context.Context, q *outputdb.Queries, bookingID int64, in Work) error {
	held, err := q.HeldDuring(ctx, bookingID, *in.To, *in.From)
	if err != nil {
		return fmt.Errorf("look for the booking's runs: %w", err)
	}
	if !held {
		return problem.New(problem.Conflict, "This booking held no GPUs in that interval.")
	}
	newest, err := q.NewestWork(ctx, bookingID, 2)
	if err != nil {
		return fmt.Errorf("load the booking's work: %w", err)
	}
	for _, row := range newest {
		switch other := workFrom(row); {
		case other.To == nil || same(other.To, in.To):
		case other.Unit != in.Unit:
			return problem.Field("unit", "must be %s, as in this booking's other intervals", other.Unit)
		case other.Label != in.Label:
			return problem.Field("label", "must be %q, as in this booking's other intervals", other.Label)
		}
	}
	return nil
}

func put(ctx context.Context, tx *change.Tx, bookingID int64, in Work) error {
	q, event := outputdb.New(tx), change.Event{Subject: schedule.Subject(bookingID), After: in}
	row, err := q.OverlappingWork(ctx, bookingID, in.From, in.To)
	switch was := workFrom(row); {
	case change.IsMissing(err):
	case err != nil:
		return fmt.Errorf("load the booking's work: %w", err)
	case was.From == nil && in.From != nil:
		return problem.New(problem.Conflict, "This booking has reported a total, so it cannot also report intervals.")
	case was.From != nil && in.From == nil:
		return problem.New(problem.Conflict, "This booking reports by interval, so give from and to.")
	case !same(was.From, in.From) || !same(was.To, in.To):
		return problem.New(problem.Conflict, "That overlaps the interval from %s to %s, which has been reported.", was.From.Format(time.RFC3339), was.To.Format(time.RFC3339))
	case was.Unit == in.Unit && was.Label == in.Label && was.Count == in.Count && same(was.LatencyMS, in.LatencyMS):
		return nil
	default:
		event.Before = was
	}
	err = q.PutWork(ctx, outputdb.PutWorkParams{BookingID: bookingID, FromAt: in.From, ToAt: in.To, Unit: in.Unit, Label: in.Label, Count: in.Count, LatencyMs: in.LatencyMS})
	if err != nil {
		return fmt.Errorf("store the work: %w", err)
	}
	return tx.Audit(ctx, event)
}
