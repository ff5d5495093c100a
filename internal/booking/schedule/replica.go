package schedule

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// replica is a pool's plan in memory. It learns only from the database, even of
// what its own portal has saved, so a rollback, a lost commit and another
// portal's work are all the same to it: rows of plan_changes, or none.
type replica struct {
	poolID int64
	head   scheduledb.HeadRow
	// seen has the changes that it has read and that no version includes yet.
	seen map[pgtype.UUID]scheduledb.PlanChange
	inputs
	// bookings is nil until it is loaded. Its values are replaced, never changed.
	bookings map[planner.BookingID]*stored

	// plan agrees with the above, except in the bookings that are unsure, or among its own changes.
	plan   *planner.Plan
	unsure []planner.BookingID
}

func (r *replica) drop() { *r = replica{poolID: r.poolID} }

func (r *replica) readHead(ctx context.Context, db scheduledb.DBTX) (scheduledb.HeadRow, error) {
	head, err := scheduledb.New(db).Head(ctx, r.poolID)
	if err != nil {
		return head, fmt.Errorf("read the plan's version: %w", err)
	}
	return head, nil
}

// isAt reports whether there is nothing to catch up with.
func (r *replica) isAt(head scheduledb.HeadRow, now time.Time) bool {
	return r.holdsAt(now) && head.ChangeID == r.head.ChangeID && len(head.Pending) == len(r.seen) &&
		!slices.ContainsFunc(head.Pending, func(id pgtype.UUID) bool { return r.seen[id].ID != id })
}

func (r *replica) holdsAt(now time.Time) bool {
	return r.bookings != nil && !now.Before(r.loadedAt) && planner.At(now) < r.expires
}

// catchUp reads what has changed. The bookings must stand still meanwhile: db has the plan's lock, or a snapshot.
func (r *replica) catchUp(ctx context.Context, db scheduledb.DBTX, now time.Time) (err error) {
	head, err := r.readHead(ctx, db)
	if err != nil || r.isAt(head, now) {
		return err
	}
	changes, err := scheduledb.New(db).Changes(ctx, r.poolID, min(r.head.Version, head.Version))
	if err != nil {
		return fmt.Errorf("read the plan's changes: %w", err)
	}
	news := r.sift(changes)
	r.head = head
	if news.everything || !r.holdsAt(now) {
		err = r.load(ctx, db, now)
	} else {
		err = r.reload(ctx, db, news)
	}
	if err != nil {
		r.drop()
	}
	return err
}

// news is what a replica has to read again.
type news struct {
	everything     bool
	bookings, gpus []int64
}

func (n *news) add(c scheduledb.PlanChange) {
	n.everything = n.everything || c.BookingIDs == nil && c.GPUID == nil
	n.bookings = append(n.bookings, c.BookingIDs...)
	if c.GPUID != nil {
		n.gpus = append(n.gpus, *c.GPUID)
	}
}

// sift finds the news among the changes from the replica's own version on.
func (r *replica) sift(changes []scheduledb.PlanChange) (n news) {
	gone, follows := r.seen, false
	r.seen = map[pgtype.UUID]scheduledb.PlanChange{}
	for _, c := range changes {
		follows = follows || c.ID == r.head.ChangeID
		if _, seen := gone[c.ID]; !seen && (c.Version == nil || *c.Version > r.head.Version) {
			n.add(c)
		}
		if delete(gone, c.ID); c.Version == nil {
			r.seen[c.ID] = c
		}
	}
	// These were read inside a transaction that was then rolled back.
	for _, c := range gone {
		n.add(c)
	}
	// Its own version was rolled back, lost with a database, or is too old to be listed.
	n.everything = n.everything || !follows
	return n
}

func (r *replica) load(ctx context.Context, db scheduledb.DBTX, now time.Time) (err error) {
	r.bookings, r.plan, r.unsure = map[planner.BookingID]*stored{}, nil, nil
	if r.inputs, err = loadInputs(ctx, db, r.poolID, r.plannedAt(), now); err != nil {
		return err
	}
	ids, err := scheduledb.New(db).LiveBookingIDs(ctx, r.poolID)
	if err != nil {
		return fmt.Errorf("list the live bookings: %w", err)
	}
	return r.loadBookings(ctx, db, ids)
}

func (r *replica) reload(ctx context.Context, db scheduledb.DBTX, n news) error {
	if err := r.reloadBorrowing(ctx, db, r.poolID); err != nil {
		return err
	}
	if err := r.reloadUsers(ctx, db, n.gpus); err != nil {
		return err
	}
	r.unsure = append(r.unsure, IDs[planner.BookingID](n.bookings)...)
	return r.loadBookings(ctx, db, n.bookings)
}

func (r *replica) plannedAt() planner.Time { return max(0, planner.At(r.head.PlannedAt)) }

// takeChanges is the planner's, and notes that those bookings may no longer be as they are stored.
func (r *replica) takeChanges() planner.Changes {
	changes := r.plan.TakeChanges()
	for _, b := range changes.Bookings {
		r.unsure = append(r.unsure, b.ID)
	}
	for _, e := range changes.Events {
		r.unsure = append(r.unsure, e.Booking)
	}
	return changes
}

// planAt undoes whatever the last use left unsaved, and brings the plan up to now.
func (r *replica) planAt(now time.Time) *Plan {
	if r.canRevise(planner.At(now)) {
		r.takeChanges()
		revision := planner.Revision{Pool: r.pool, Now: max(r.plan.Now(), r.plannedAt())}
		slices.Sort(r.unsure)
		for _, id := range slices.Compact(r.unsure) {
			if b := r.bookings[id]; b != nil {
				revision.Bookings = append(revision.Bookings, b.Booking)
			} else {
				revision.Gone = append(revision.Gone, id)
			}
		}
		r.plan.Revise(revision)
	} else {
		r.plan = r.build()
	}
	r.unsure = nil
	r.plan.Advance(planner.At(now))
	return &Plan{Plan: r.plan, Bans: r.bans, Settings: r.settings, from: r, entered: map[planner.BookingID]*stored{}}
}

// canRevise is false if the plan would have to go back in time, which it cannot.
func (r *replica) canRevise(now planner.Time) bool {
	return r.plan != nil && (r.plan.Now() <= r.plannedAt() || r.plan.Now() <= now && r.plan.Now() < planner.At(r.head.DueAt))
}

func (r *replica) build() *planner.Plan {
	bookings := make([]planner.Booking, 0, len(r.bookings))
	for _, id := range slices.Sorted(maps.Keys(r.bookings)) {
		bookings = append(bookings, r.bookings[id].Booking)
	}
	return planner.New(r.pool, bookings, r.plannedAt())
}

// snapshot is a replica that shares nothing that changes with this one.
func (r *replica) snapshot() *replica {
	return &replica{poolID: r.poolID, head: r.head, inputs: r.inputs, bookings: maps.Clone(r.bookings)}
}
