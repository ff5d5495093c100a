package booking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/budget"
)

// MaxOccurrences is the most that one series may have.
const MaxOccurrences = 366

// Repeat says how a booking with a fixed start recurs. Each occurrence begins at
// the first one's time of day, whatever the clocks do in between.
type Repeat struct {
	// Every is "day" or "week".
	Every string `json:"every"`
	// Until is the last date, included, such as 2026-03-10.
	Until string `json:"until"`
	// Timezone defaults to the owner's.
	Timezone string `json:"timezone,omitempty"`
	// SkipClashes books the rest if some occurrences do not fit; without it, none.
	SkipClashes bool `json:"skip_clashes,omitempty"`
}

// Series is a repeating booking.
type Series struct {
	ID     int64
	Repeat Repeat
	// Bookings are by start. One is cancelled by releasing it.
	Bookings []Booking
	// Skipped are the clashes that were left out. Only the call that makes the series knows them.
	Skipped []Clash
	// Budget is, in a preview, how the tightest budget would stand with all occurrences.
	Budget *budget.Status
	// Approval is, in a preview, what all occurrences together would need; nil for none.
	Approval *approval.Need
}

// Clash is an occurrence that does not fit.
type Clash struct {
	Start  time.Time
	Reason Reason
}

// CreateSeries books every occurrence, or fails with a *Refusal that lists the
// clashes. The idempotency key works as in Create.
func (b *Bookings) CreateSeries(ctx context.Context, actor access.Actor, in Input, repeat Repeat, idempotencyKey string) (series Series, created bool, err error) {
	var r request
	err = b.db.Do(ctx, actor, "series.create", func(tx *change.Tx) (err error) {
		if r, err = resolve(ctx, tx, actor, in); err != nil {
			return err
		}
		series, created, err = createSeries(ctx, tx, r, repeat, idempotencyKey)
		return err
	})
	clashes := series.Skipped
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		clashes = refusal.Clashes
	} else if err != nil {
		return Series{}, false, err
	}
	for _, clash := range clashes {
		r.Start = &clash.Start
		if err := recordDemand(ctx, b.db, r.demand(b.db.Now(), nil, clash.Reason)); err != nil {
			return series, created, err
		}
	}
	return series, created, err
}

// PreviewSeries answers as CreateSeries would with SkipClashes, and stores nothing.
func (b *Bookings) PreviewSeries(ctx context.Context, actor access.Actor, in Input, repeat Repeat) (series Series, err error) {
	repeat.SkipClashes = true
	err = b.db.DryRun(ctx, actor, "series.quote", func(tx *change.Tx) error {
		r, err := resolve(ctx, tx, actor, in)
		if err != nil {
			return err
		}
		if series, _, err = createSeries(ctx, tx, r, repeat, ""); err != nil {
			return err
		}
		ids := make([]int64, len(series.Bookings))
		for i, occurrence := range series.Bookings {
			ids[i] = occurrence.ID
		}
		if asked := series.Bookings[0].Approval; asked != nil {
			c := r.approvalCase()
			c.Cost, c.Currency = asked.Cost, asked.Currency
			if series.Approval, err = approval.Needed(ctx, tx, c); err != nil {
				return err
			}
		}
		series.Budget, err = budget.With(ctx, tx, r.team.ID, ids...)
		return err
	})
	return series, err
}

func createSeries(ctx context.Context, tx *change.Tx, r request, repeat Repeat, key string) (Series, bool, error) {
	row, starts, err := repeat.occurrences(r)
	if err != nil {
		return Series{}, false, err
	}
	plan, err := schedule.Open(ctx, tx, r.pool.ID)
	if err != nil {
		return Series{}, false, err
	}
	tag, earlier, err := findSeries(ctx, tx, r, repeat, key)
	if err != nil {
		return Series{}, false, err
	}
	if earlier != nil {
		series, err := getSeries(ctx, tx, r.actor, *earlier.SeriesID)
		return series, false, err
	}
	id, err := bookingdb.New(tx).InsertSeries(ctx, row.Every, row.UntilDate, row.Timezone)
	if err != nil {
		return Series{}, false, fmt.Errorf("store the series: %w", err)
	}
	tag.seriesID = &id
	if err := r.gate(ctx, tx, plan, starts...); err != nil {
		return Series{}, false, err
	}
	ids, clashes, err := enterEach(ctx, tx, plan, r, starts, tag)
	if err != nil {
		return Series{}, false, err
	}
	if len(clashes) == len(starts) || len(clashes) > 0 && !repeat.SkipClashes {
		return Series{}, false, refuseSeries(r, clashes, len(starts), tx.Now())
	}
	if err := r.tellOwner(ctx, tx, cmp.Or(r.Name, "A series of bookings"), fmt.Sprintf("/series/%d", id)); err != nil {
		return Series{}, false, err
	}
	if err := errors.Join(plan.Save(ctx, tx), r.askApproval(ctx, tx, ids...), tx.Audit(ctx, change.Event{Subject: seriesSubject(id), After: repeat})); err != nil {
		return Series{}, false, err
	}
	series, err := getSeries(ctx, tx, r.actor, id)
	for i := 0; i < len(ids) && err == nil; i++ {
		err = checkStay(ctx, tx, ids[i], r.class)
	}
	if err == nil {
		err = guardLimits(ctx, tx, r.team.ID, ids...)
	}
	series.Skipped = clashes
	return series, true, err
}

// findSeries returns the tag for a call, and the first booking of the series that its key has already made, if any.
func findSeries(ctx context.Context, tx *change.Tx, r request, repeat Repeat, key string) (tag, *bookingdb.ByIdempotencyKeysRow, error) {
	tag, err := r.tag(&repeat, key)
	if err != nil {
		return tag, nil, err
	}
	call := &entry{request: r, tag: tag}
	used, err := findUsedKeys(ctx, tx, call)
	if err != nil {
		return tag, nil, err
	}
	earlier, err := used.repeatedBy(call)
	return tag, earlier, err
}

func enterEach(ctx context.Context, tx *change.Tx, plan *schedule.Plan, r request, starts []time.Time, tag tag) (ids []int64, clashes []Clash, err error) {
	next, err := nextIDs(ctx, tx, len(starts))
	if err != nil {
		return nil, nil, err
	}
	var entries []*entry
	for i, start := range starts {
		r.Start = &start
		planned, err := r.in(plan)
		if err != nil && i > 0 {
			return nil, nil, problem.About("repeat.until", err)
		} else if err != nil {
			return nil, nil, err
		}
		if reason := plan.Check(planned); reason != nil {
			clashes = append(clashes, Clash{start, r.scene().explain(*reason)})
			continue
		}
		e := &entry{request: r, tag: tag, requestID: change.RequestID(ctx)}
		if err := e.enter(ctx, tx, plan, next[len(ids)]); err != nil {
			return nil, nil, err
		}
		entries, ids = append(entries, e), append(ids, e.id)
		// The key names one booking, and through it the series.
		tag.key, tag.hash = nil, nil
	}
	return ids, clashes, store(ctx, tx, plan, entries)
}

func refuseSeries(r request, clashes []Clash, of int, now time.Time) *Refusal {
	first := clashes[0]
	return &Refusal{Reason: first.Reason, Clashes: clashes, problem: problem.New(first.Reason.code(),
		"%d of the %d occurrences cannot be booked, the first on %s. %s", len(clashes), of, schedule.Moment(first.Start, now, r.actor.Zone), first.Reason.Text)}
}

func (repeat Repeat) occurrences(r request) (row bookingdb.Series, starts []time.Time, err error) {
	row.Every, row.Timezone = strings.ToLower(repeat.Every), cmp.Or(repeat.Timezone, r.owner.Zone.String())
	days := map[string]int{"day": 1, "week": 7}[row.Every]
	zone, badZone := period.LoadZone(row.Timezone)
	switch row.UntilDate, err = time.Parse(time.DateOnly, repeat.Until); {
	case r.Start == nil:
		return row, nil, problem.Field("start", "is required for a booking that repeats")
	case r.duration == period.Open:
		return row, nil, problem.Field("duration", "a booking that repeats must have an end")
	case days == 0:
		return row, nil, problem.Field("repeat.every", "must be day or week, not %.20q", repeat.Every)
	case badZone != nil:
		return row, nil, problem.Field("repeat.timezone", "%v", badZone)
	case err != nil:
		return row, nil, problem.Field("repeat.until", "must be a date such as 2026-03-10, not %.20q", repeat.Until)
	case row.UntilDate.Before(period.DateOf(*r.Start, zone)):
		return row, nil, problem.Field("repeat.until", "must not be before the first start")
	}
	starts = []time.Time{r.Start.UTC()}
	for date := period.DateOf(*r.Start, zone).AddDate(0, 0, days); !date.After(row.UntilDate); date = date.AddDate(0, 0, days) {
		if len(starts) == MaxOccurrences {
			return row, nil, problem.Field("repeat.until", "makes more than %d occurrences", MaxOccurrences)
		}
		starts = append(starts, period.SameTimeOn(date, *r.Start, zone))
	}
	return row, starts, nil
}

// Series returns a repeating booking.
func (b *Bookings) Series(ctx context.Context, actor access.Actor, id int64) (Series, error) {
	if err := b.prepareRead(ctx, actor); err != nil {
		return Series{}, err
	}
	return getSeries(ctx, b.db, actor, id)
}

// CancelSeries cancels the occurrences that have not started. One that runs goes on.
func (b *Bookings) CancelSeries(ctx context.Context, actor access.Actor, id int64) (series Series, err error) {
	err = b.db.Do(ctx, actor, "series.cancel", func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		was, err := getSeries(ctx, tx, actor, id)
		if err != nil {
			return err
		}
		if err := was.Bookings[0].RequireChanger(actor); err != nil {
			return err
		}
		plan, err := schedule.Open(ctx, tx, was.Bookings[0].PoolID)
		if err != nil {
			return err
		}
		cancelled := map[string]standing{}
		for _, occurrence := range was.Bookings {
			if now, live := plan.Booking(planner.BookingID(occurrence.ID)); live && now.Run == nil && !now.Resumes {
				plan.ActOn(now.ID, actor)
				plan.Release(now.ID)
				cancelled[schedule.Subject(occurrence.ID)] = occurrence.standing()
			}
		}
		if err := errors.Join(plan.Save(ctx, tx), tx.Audit(ctx, change.Event{Subject: seriesSubject(id), Before: cancelled})); err != nil {
			return err
		}
		series, err = getSeries(ctx, tx, actor, id)
		return err
	})
	return series, err
}

func getSeries(ctx context.Context, db bookingdb.DBTX, actor access.Actor, id int64) (Series, error) {
	q := bookingdb.New(db)
	row, err := q.Series(ctx, id)
	if change.IsMissing(err) {
		return Series{}, problem.New(problem.NotFound, "There is no series %d.", id)
	} else if err != nil {
		return Series{}, fmt.Errorf("load the series: %w", err)
	}
	ids, err := q.BookingIDs(ctx, bookingdb.BookingIDsParams{States: []string{}, SeriesID: id, RowLimit: MaxOccurrences})
	if err != nil {
		return Series{}, fmt.Errorf("list the series' bookings: %w", err)
	}
	slices.Reverse(ids)
	series := Series{ID: id, Repeat: Repeat{Every: row.Every, Until: row.UntilDate.Format(time.DateOnly), Timezone: row.Timezone}}
	series.Bookings, err = Load(ctx, db, actor, ids)
	return series, err
}

func seriesSubject(id int64) string { return fmt.Sprintf("series/%d", id) }
