package booking

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Create books GPUs, or fails with a *Refusal. With an idempotency key that the
// actor has used for the same input, it returns that booking, and created is false.
func (b *Bookings) Create(ctx context.Context, actor access.Actor, in Input, idempotencyKey string) (booking Booking, created bool, err error) {
	var r request
	err = b.db.Do(ctx, actor, "booking.create", func(tx *change.Tx) (err error) {
		if r, err = resolve(ctx, tx, actor, in); err != nil {
			return err
		}
		var id int64
		if id, created, err = create(ctx, tx, r, idempotencyKey); err != nil {
			return err
		}
		if booking, err = get(ctx, tx, actor, id); err != nil || !created || booking.Reason == nil {
			return err
		}
		return recordDemand(ctx, tx, r, tx.Now(), &id, *booking.Reason)
	})
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		if err := recordDemand(ctx, b.db, r, b.db.Now(), nil, refusal.Reason); err != nil {
			return Booking{}, false, err
		}
		return Booking{}, false, b.withAlternatives(ctx, r, refusal)
	}
	return booking, created, err
}

// CreateIn is Create for features that compose it. It offers no alternatives.
func CreateIn(ctx context.Context, tx *change.Tx, in Input) (Booking, error) {
	r, err := resolve(ctx, tx, tx.Actor, in)
	if err != nil {
		return Booking{}, err
	}
	id, _, err := create(ctx, tx, r, "")
	if err != nil {
		return Booking{}, err
	}
	return get(ctx, tx, tx.Actor, id)
}

func create(ctx context.Context, tx *change.Tx, r request, key string) (id int64, created bool, err error) {
	// The lock comes first, so that a retry waits for the attempt that it repeats.
	plan, err := schedule.Open(ctx, tx, r.pool.ID)
	if err != nil {
		return 0, false, err
	}
	tag, earlier, err := findRepeat(ctx, tx, r, nil, key)
	if err != nil {
		return 0, false, err
	}
	if earlier != nil {
		return earlier.ID, false, plan.Save(ctx, tx)
	}
	if err := r.gate(ctx, tx); err != nil {
		return 0, false, err
	}
	if id, err = enter(ctx, tx, plan, r, tag); err != nil {
		return 0, false, err
	}
	if err := plan.Save(ctx, tx); err != nil {
		return id, true, err
	}
	if err := r.askApproval(ctx, tx, id); err != nil {
		return id, true, err
	}
	if err := guardBudget(ctx, tx, r.team.ID, id); err != nil || r.Start == nil {
		return id, true, err
	}
	return id, true, checkStay(ctx, tx, id, r.class)
}

// tag ties a booking to the call that made it.
type tag struct {
	key      *string
	hash     []byte
	seriesID *int64
}

// enter stores a request, and books it in an open plan.
func enter(ctx context.Context, tx *change.Tx, plan *schedule.Plan, r request, tag tag) (int64, error) {
	planned, err := r.in(plan)
	if err != nil {
		return 0, err
	}
	wish, err := r.wish.Encode()
	if err != nil {
		return 0, err
	}
	id, err := bookingdb.New(tx).InsertBooking(ctx, bookingdb.InsertBookingParams{
		CreatedAt: tx.Now(), OwnerID: r.owner.ID, TeamID: r.team.ID, PoolID: r.pool.ID, ClassID: r.class.ID, PriceFactor: r.class.PriceFactor,
		Name: r.Name, Project: r.Project, Workload: string(r.Workload), IdempotencyKey: tag.key, RequestHash: tag.hash, SeriesID: tag.seriesID,
		GPUs: r.GPUs, DurationS: schedule.StoredSeconds(planned.Duration), FixedStart: schedule.TimeOrNil(planned.Start),
		StartEarly: string(r.StartEarly), Timezone: r.owner.Zone.String(), Interruptible: r.Interruptible,
		Wish: wish, Supervised: r.Supervised, ColleagueIDs: r.colleagueIDs, CheckpointSignal: r.CheckpointSignal,
		State: string(schedule.WaitingState(planned)),
	})
	if change.IsDuplicate(err) {
		return 0, errKeyReused
	}
	if err != nil {
		return 0, fmt.Errorf("store the booking: %w", err)
	}
	planned.ID = planner.BookingID(id)
	if reason := plan.Book(planned); reason != nil {
		return 0, r.scene().refuse(*reason, tx.Now())
	}
	if err := r.recordBehalf(ctx, tx, id, tag.seriesID == nil); err != nil {
		return 0, err
	}
	return id, tx.Audit(ctx, change.Event{Action: "booking.create", Subject: schedule.Subject(id), After: r.Input})
}

var errKeyReused = problem.New(problem.Conflict, "This idempotency key has been used for a different request.")

// findRepeat returns the tag for a call, and the booking that its key has already made, if any.
func findRepeat(ctx context.Context, tx *change.Tx, r request, repeat *Repeat, key string) (tag, *bookingdb.ByIdempotencyKeyRow, error) {
	if err := problem.CheckText("Idempotency-Key", key); err != nil || key == "" {
		return tag{}, nil, err
	}
	hash, err := r.hash(repeat)
	if err != nil {
		return tag{}, nil, err
	}
	switch earlier, err := bookingdb.New(tx).ByIdempotencyKey(ctx, r.owner.ID, &key); {
	case change.IsMissing(err):
		return tag{key: &key, hash: hash}, nil, nil
	case err != nil:
		return tag{}, nil, fmt.Errorf("look up the idempotency key: %w", err)
	case !bytes.Equal(earlier.RequestHash, hash):
		return tag{}, nil, errKeyReused
	default:
		return tag{}, &earlier, nil
	}
}

// hash is equal for requests that differ only in their spelling.
func (r request) hash(repeat *Repeat) ([]byte, error) {
	call := struct {
		Input
		Repeat *Repeat `json:"repeat,omitempty"`
	}{r.Input, repeat}
	call.Duration, call.Class, call.Wish = r.duration.String(), r.class.Name, r.wish.Wish
	if r.Start != nil {
		call.Start = new(r.Start.UTC())
	}
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(call); err != nil {
		return nil, fmt.Errorf("hash the request: %w", err)
	}
	return digest.Sum(nil), nil
}
