package booking

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const createAction = "booking.create"

// Create books GPUs, or fails with a *Refusal. With an idempotency key that the
// actor has used for the same input, it returns that booking, and created is false.
func (b *Bookings) Create(ctx context.Context, actor access.Actor, in Input, idempotencyKey string) (booking Booking, created bool, err error) {
	e := &entry{requestID: change.RequestID(ctx)}
	if err = actor.RequireScope(createAction); err == nil {
		e.request, err = resolve(ctx, b.db, actor, in)
	}
	if err == nil {
		e.tag, err = e.request.tag(nil, idempotencyKey)
	}
	if err == nil {
		err = b.commitTogether(ctx, e)
	}
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		if err := recordDemand(ctx, b.db, e.demand(b.db.Now(), nil, refusal.Reason)); err != nil {
			return Booking{}, false, err
		}
		return Booking{}, false, b.withAlternatives(ctx, e.request, refusal)
	}
	if err != nil {
		return Booking{}, false, b.db.CheckOnce(ctx, actor, createAction, err)
	}
	return e.booking, e.created, nil
}

// CreateIn is Create for features that compose it. It offers no alternatives.
func CreateIn(ctx context.Context, tx *change.Tx, in Input) (Booking, error) {
	r, err := resolve(ctx, tx, tx.Actor, in)
	if err != nil {
		return Booking{}, err
	}
	id, err := createOne(ctx, tx, r)
	if err != nil {
		return Booking{}, err
	}
	return get(ctx, tx, tx.Actor, id)
}

func createOne(ctx context.Context, tx *change.Tx, r request) (int64, error) {
	e := &entry{request: r, requestID: change.RequestID(ctx)}
	if err := create(ctx, tx, []*entry{e}); err != nil {
		return 0, err
	}
	return e.id, e.err
}

// entry is a request on its way into a plan.
type entry struct {
	request
	tag       tag
	requestID string
	reply
}

// reply is what has come of an entry.
type reply struct {
	id int64
	// created is false for a repeat.
	created bool
	row     bookingdb.InsertBookingsParams
	booking Booking
	// err is a refusal or a problem of its own, which has left no trace in the transaction.
	err error
}

// create books entries of one pool, in order. If it fails, the transaction must be rolled back.
func create(ctx context.Context, tx *change.Tx, entries []*entry) error {
	// The lock comes first, so that a retry waits for the attempt that it repeats.
	plan, err := schedule.Open(ctx, tx, entries[0].pool.ID)
	if err != nil {
		return err
	}
	if err := enterAll(ctx, tx, plan, entries); err != nil || !slices.ContainsFunc(entries, func(e *entry) bool { return e.err == nil }) {
		return err
	}
	made := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !e.created })
	if err := store(ctx, tx, plan, made); err != nil {
		return err
	}
	if err := plan.Save(ctx, tx); err != nil {
		return err
	}
	return guard(ctx, tx, made)
}

func enterAll(ctx context.Context, tx *change.Tx, plan *schedule.Plan, entries []*entry) error {
	if shareAKey(entries) {
		return errNotTogether
	}
	used, err := findUsedKeys(ctx, tx, entries...)
	if err != nil {
		return err
	}
	rules, err := approval.ListRules(ctx, tx)
	if err != nil {
		return err
	}
	ids, err := nextIDs(ctx, tx, len(entries))
	if err != nil {
		return err
	}
	for i, e := range entries {
		e.reply, e.approval = reply{}, nil
		earlier, err := used.repeatedBy(e)
		if earlier != nil {
			e.id = earlier.ID
			continue
		}
		if err == nil && len(rules) > 0 {
			err = e.gate(ctx, tx, plan)
		}
		if err == nil {
			err = e.enter(ctx, tx, plan, ids[i])
		}
		if e.err = err; problem.Is(err, problem.Internal) {
			return err
		}
	}
	return nil
}

// nextIDs must be called under the plan's lock, since the planner takes a higher id for a younger booking.
func nextIDs(ctx context.Context, tx *change.Tx, count int) ([]int64, error) {
	ids, err := bookingdb.New(tx).NextIDs(ctx, int64(count))
	if err != nil {
		return nil, fmt.Errorf("number the bookings: %w", err)
	}
	return ids, nil
}

// enter books the request in an open plan. It must be stored before that is saved.
func (e *entry) enter(ctx context.Context, tx *change.Tx, plan *schedule.Plan, id int64) error {
	planned, err := e.in(plan)
	if err != nil {
		return err
	}
	wish, err := e.wish.Encode()
	if err != nil {
		return err
	}
	planned.ID = planner.BookingID(id)
	if reason := plan.Enter(change.WithRequestID(ctx, e.requestID), planned); reason != nil {
		return e.scene().refuse(*reason, tx.Now())
	}
	e.id, e.created, e.row = id, true, bookingdb.InsertBookingsParams{
		ID: id, CreatedAt: tx.Now(), OwnerID: e.owner.ID, TeamID: e.team.ID, PoolID: e.pool.ID, ClassID: e.class.ID, PriceFactor: e.class.PriceFactor,
		Name: e.Name, Project: e.Project, Workload: string(e.Workload), IdempotencyKey: e.tag.key, RequestHash: e.tag.hash, SeriesID: e.tag.seriesID,
		GPUs: e.GPUs, DurationS: schedule.StoredSeconds(planned.Duration), FixedStart: schedule.TimeOrNil(planned.Start),
		StartEarly: string(e.StartEarly), Timezone: e.owner.Zone.String(), Interruptible: e.Interruptible,
		Wish: wish, Supervised: e.Supervised, ColleagueIDs: e.colleagueIDs, CheckpointSignal: e.CheckpointSignal,
		State: string(schedule.WaitingState(planned)),
	}
	return nil
}

// store inserts and audits the bookings of entries that have entered a plan.
func store(ctx context.Context, tx *change.Tx, plan *schedule.Plan, entries []*entry) error {
	if len(entries) == 0 {
		return nil
	}
	outsets, err := plan.Outsets(idsOf(entries))
	if err != nil {
		return err
	}
	rows := make([]bookingdb.InsertBookingsParams, len(entries))
	for i, e := range entries {
		row, o := e.row, outsets[e.id]
		row.PromisedStart, row.EndsAt, row.ExpectedStart, row.Reason = o.PromisedStart, o.EndsAt, o.ExpectedStart, o.Reason
		rows[i] = row
	}
	if _, err := bookingdb.New(tx).InsertBookings(ctx, rows); change.IsDuplicate(err) {
		return errKeyReused
	} else if err != nil {
		return fmt.Errorf("store the booking: %w", err)
	}
	for _, e := range entries {
		ctx := e.takeOver(ctx, tx)
		if err := e.recordBehalf(ctx, tx, e.id, e.tag.seriesID == nil); err != nil {
			return err
		}
		if err := tx.Audit(ctx, change.Event{Action: createAction, Subject: schedule.Subject(e.id), After: e.Input}); err != nil {
			return err
		}
	}
	return nil
}

func idsOf(entries []*entry) []int64 {
	ids := make([]int64, len(entries))
	for i, e := range entries {
		ids[i] = e.id
	}
	return ids
}

// takeOver makes what follows in the transaction the doing of the entry's actor and request.
func (e *entry) takeOver(ctx context.Context, tx *change.Tx) context.Context {
	tx.Actor = e.actor
	return change.WithRequestID(ctx, e.requestID)
}

// guard asks for the approvals that new bookings need, and holds them to the limits that the planner does not know.
// A limit that all of them keep together, each would have kept in its turn.
func guard(ctx context.Context, tx *change.Tx, entries []*entry) error {
	byID := make(map[int64]*entry, len(entries))
	for _, e := range entries {
		byID[e.id] = e
		if err := e.askApproval(e.takeOver(ctx, tx), tx, e.id); err != nil {
			return err
		}
	}
	guarded, err := bookingdb.New(tx).Guarded(ctx, idsOf(entries))
	if err != nil {
		return fmt.Errorf("find the bookings that a limit binds: %w", err)
	}
	for _, id := range guarded {
		if err := guardLimits(ctx, tx, byID[id].team.ID, id); err != nil {
			return err
		}
	}
	for _, e := range entries {
		if e.Start == nil {
			continue
		}
		if err := checkStay(ctx, tx, e.id, e.class); err != nil {
			return err
		}
	}
	return nil
}

// answer reads the entries' bookings, and records the demand of the new ones that have to wait.
func answer(ctx context.Context, tx *change.Tx, entries []*entry) error {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.err != nil })
	rows, err := loadRows(ctx, tx, idsOf(entries))
	if err != nil {
		return err
	}
	var unmet []bookingdb.InsertUnmetDemandParams
	for _, e := range entries {
		if e.created && e.approval == nil {
			e.booking, err = rows.booking(e.id, e.actor)
		} else {
			e.booking, err = get(ctx, tx, e.actor, e.id)
		}
		if err != nil {
			return err
		}
		if e.created && e.booking.Reason != nil {
			unmet = append(unmet, e.demand(tx.Now(), &e.id, *e.booking.Reason))
		}
	}
	return recordDemand(ctx, tx, unmet...)
}
