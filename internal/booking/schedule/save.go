package schedule

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// update is what has become of one booking.
type update struct {
	*stored
	// now is nil if the booking has left the plan.
	now    *planner.Booking
	events []planner.Event
}

// Save stores all that has happened since Open. The plan can then still be read, but not saved again.
func (p *Plan) Save(ctx context.Context, tx *change.Tx) error {
	if err := p.replaceServices(ctx, tx); err != nil {
		return err
	}
	changes := p.from.takeChanges()
	updates := p.updates(changes)
	ids := slices.Sorted(maps.Keys(updates))
	if err := saveBookings(ctx, tx, ids, updates); err != nil {
		return err
	}
	if err := saveClaims(ctx, tx, ids, updates, changes.Runs); err != nil {
		return err
	}
	if err := p.saveEvents(ctx, tx, changes.Events); err != nil {
		return err
	}
	// A booking that has merely been given other GPUs waits as it did.
	news := slices.DeleteFunc(slices.Clone(ids), func(id planner.BookingID) bool {
		u := updates[id]
		return u.now != nil && len(u.events) == 0 && reflect.DeepEqual(u.now.Request, u.Request)
	})
	if err := saveWaits(ctx, tx, p.from.poolID, p.Waits(news...), IDs[int64](news)); err != nil {
		return err
	}
	if err := notePressure(ctx, tx, p.from.poolID); err != nil {
		return err
	}
	if err := p.saveBorrowing(ctx, tx); err != nil {
		return err
	}
	if err := scheduledb.New(tx).SavePlan(ctx, scheduledb.SavePlanParams{
		PoolID: p.from.poolID, PlannedAt: p.Now().UTC(), DueAt: p.Next().UTC(),
		BookingIDs: IDs[int64](ids), Included: slices.Collect(maps.Keys(p.from.seen)), Kept: versionsKept,
	}); err != nil {
		return fmt.Errorf("store the plan's version: %w", err)
	}
	return nil
}

// versionsKept is how far behind a replica may be, and still catch up without loading everything.
const versionsKept = 1000

func (p *Plan) saveBorrowing(ctx context.Context, tx *change.Tx) error {
	for i, team := range p.Teams() {
		if b := team.Borrowing; b != p.from.pool.Teams[i].Borrowing {
			if err := scheduledb.New(tx).SaveBorrowing(ctx, scheduledb.SaveBorrowingParams{
				PoolID: p.from.poolID, TeamID: int64(team.ID), GPUSeconds: b.GPUSeconds, At: b.At.UTC(),
			}); err != nil {
				return fmt.Errorf("store fair share: %w", err)
			}
		}
	}
	return nil
}

// replaceServices gives each service that is about to lose its GPUs a booking that takes over.
func (p *Plan) replaceServices(ctx context.Context, tx *change.Tx) error {
	for id, found := p.Replaceable(); found; id, found = p.Replaceable() {
		successor, err := scheduledb.New(tx).InsertSuccessor(ctx, tx.Now(), int64(id))
		if err != nil {
			return fmt.Errorf("store the replacement of booking %d: %w", id, err)
		}
		was := p.stored(id)
		p.entered[planner.BookingID(successor)] = &stored{
			Booking: planner.Booking{Request: planner.Request{Zone: was.Zone}}, state: Scheduled, ownerID: was.ownerID, name: was.name,
		}
		p.Replace(id, planner.BookingID(successor))
	}
	return nil
}

// updates leaves out the bookings that the planner touched and put back as they were.
func (p *Plan) updates(changes planner.Changes) map[planner.BookingID]*update {
	updates := map[planner.BookingID]*update{}
	for _, b := range changes.Bookings {
		if was := p.stored(b.ID); !reflect.DeepEqual(was.Booking, b) {
			updates[b.ID] = &update{stored: was, now: &b}
		}
	}
	for _, e := range changes.Events {
		if updates[e.Booking] == nil {
			updates[e.Booking] = &update{stored: p.stored(e.Booking)}
			if b, live := p.Booking(e.Booking); live {
				updates[e.Booking].now = &b
			}
		}
		updates[e.Booking].events = append(updates[e.Booking].events, e)
	}
	return updates
}

func saveBookings(ctx context.Context, tx *change.Tx, ids []planner.BookingID, updates map[planner.BookingID]*update) error {
	var rows []scheduledb.UpdateBookingsParams
	for _, id := range ids {
		row, err := updates[id].row(id)
		if err != nil {
			return fmt.Errorf("store booking %d: %w", id, err)
		}
		if !reflect.DeepEqual(&row, updates[id].inserted) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	var errs []error
	scheduledb.New(tx).UpdateBookings(ctx, rows).Exec(func(_ int, err error) { errs = append(errs, err) })
	return errors.Join(errs...)
}

// row plays the booking's events over what was stored.
func (u *update) row(id planner.BookingID) (row scheduledb.UpdateBookingsParams, err error) {
	b, state := u.Booking, u.state
	if u.now != nil {
		b = *u.now
	}
	row = scheduledb.UpdateBookingsParams{
		ID: int64(id), GPUs: b.GPUs, DurationS: StoredSeconds(b.Duration), FixedStart: TimeOrNil(b.Start),
		Interruptible: b.Interruptible, Overtime: b.Overtime, UsedS: int64(b.Used), Resumes: b.Resumes,
		FirstStarted: u.firstStarted, PromisedStart: u.promisedStart,
	}
	for _, e := range u.events {
		if state, err = state.moveTo(stateAfter(state, e.Kind)); err != nil {
			return row, err
		}
		if state == Active && row.FirstStarted == nil {
			row.FirstStarted = TimeOrNil(e.At)
		}
		if e.Kind == planner.Started || e.Kind == planner.TurnedFirm {
			row.PromisedStart = TimeOrNil(e.At)
		}
		row.EndsAt = TimeOrNil(e.At)
	}
	if u.now != nil {
		if state == Queued && !b.Resumes {
			state = WaitingState(b.Request)
		}
		setPlanned(&row, b)
	}
	row.State = string(state)
	return row, nil
}

func setPlanned(row *scheduledb.UpdateBookingsParams, b planner.Booking) {
	row.EndsAt, row.Borrowed = nil, b.Run != nil && b.Run.Borrowed
	if b.Run == nil || b.Run.Borrowed {
		row.PromisedStart = nil
		if b.Promise != nil {
			row.PromisedStart, row.EndsAt = TimeOrNil(b.Promise.Start), TimeOrNil(b.Promise.End)
			// A promise keeps its length while its booking borrows, and so may outlast the rest.
			if b.Duration != planner.Open {
				row.EndsAt = TimeOrNil(min(b.Promise.End, b.Promise.Start.Add(b.Duration-b.Used)))
			}
		}
	}
	if b.Run != nil {
		row.EndsAt = TimeOrNil(b.Run.End)
	}
}

// saveClaims replaces the bookings' promises and open runs. All old rows go
// before any new one comes, so that an exchange passes the exclusion constraints.
func saveClaims(ctx context.Context, tx *change.Tx, ids []planner.BookingID, updates map[planner.BookingID]*update, finished []planner.FinishedRun) error {
	if len(ids) == 0 {
		return nil
	}
	rows := claimRows{dirty: usage.Marks{}}
	for _, run := range finished {
		rows.addRun(run.Booking, run.Run, true)
		rows.mark(run.GPUs, run.End)
		if was := updates[run.Booking].Run; was == nil || was.Start != run.Start {
			rows.mark(run.GPUs, run.Start)
		}
	}
	for _, id := range ids {
		if u := updates[id]; u.now != nil {
			rows.addBooking(*u.now, u.Run)
		}
	}
	q := scheduledb.New(tx)
	if err := q.DeleteClaims(ctx, IDs[int64](ids)); err != nil {
		return fmt.Errorf("drop old promises: %w", err)
	}
	if len(rows.promises) > 0 {
		if _, err := q.InsertPromises(ctx, rows.promises); err != nil {
			return fmt.Errorf("store promises: %w", err)
		}
	}
	if len(rows.runs) > 0 {
		if _, err := q.InsertRuns(ctx, rows.runs); err != nil {
			return fmt.Errorf("store runs: %w", err)
		}
	}
	return usage.MarkDirty(ctx, tx, rows.dirty)
}

type claimRows struct {
	promises []scheduledb.InsertPromisesParams
	runs     []scheduledb.InsertRunsParams
	dirty    usage.Marks
}

func (c *claimRows) addBooking(b planner.Booking, storedRun *planner.Run) {
	if b.Promise != nil {
		c.addPromise(b.ID, *b.Promise, false)
	}
	if run := b.Run; run != nil {
		c.addRun(b.ID, *run, false)
		if !run.Borrowed {
			c.addPromise(b.ID, planner.Promise{Start: run.Start, End: run.End, GPUs: run.GPUs}, true)
		}
		if storedRun == nil || storedRun.Start != run.Start {
			c.mark(run.GPUs, run.Start)
		}
	}
}

func (c *claimRows) addPromise(id planner.BookingID, promise planner.Promise, takenUp bool) {
	for _, gpu := range promise.GPUs {
		c.promises = append(c.promises, scheduledb.InsertPromisesParams{
			BookingID: int64(id), GPUID: int64(gpu), StartsAt: promise.Start.UTC(), EndsAt: promise.End.UTC(), TakenUp: takenUp,
		})
	}
}

func (c *claimRows) addRun(id planner.BookingID, run planner.Run, finished bool) {
	for i := 0; i < len(run.GPUs) && run.Start < run.End; i++ {
		c.runs = append(c.runs, scheduledb.InsertRunsParams{
			BookingID: int64(id), GPUID: int64(run.GPUs[i]), StartsAt: run.Start.UTC(), EndsAt: run.End.UTC(),
			Borrowed: run.Borrowed, Noticed: run.Noticed, Finished: finished,
		})
	}
}

func (c *claimRows) mark(gpus []planner.GPUID, from planner.Time) {
	for _, gpu := range gpus {
		c.dirty.Add(int64(gpu), from.UTC())
	}
}
