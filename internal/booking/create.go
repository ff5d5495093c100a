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
		booking, err = get(ctx, tx, actor, id)
		return err
	})
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return Booking{}, false, b.withAlternatives(ctx, r, refusal)
	}
	return booking, created, err
}

func create(ctx context.Context, tx *change.Tx, r request, key string) (id int64, created bool, err error) {
	// The lock comes first, so that a retry waits for the attempt that it repeats.
	plan, err := schedule.Open(ctx, tx, r.pool.ID)
	if err != nil {
		return 0, false, err
	}
	row := bookingdb.InsertBookingParams{
		CreatedAt: tx.Now(), OwnerID: r.actor.ID, TeamID: r.team.ID, PoolID: r.pool.ID, ClassID: r.class.ID,
		Name: r.Name, Project: r.Project, GPUs: r.GPUs, StartEarly: string(r.StartEarly),
		Timezone: r.actor.Zone.String(), Interruptible: r.Interruptible,
	}
	if key != "" {
		row.IdempotencyKey = &key
		if id, row.RequestHash, err = findRepeat(ctx, tx, r, key); id != 0 || err != nil {
			return id, false, errors.Join(err, plan.Save(ctx, tx))
		}
	}
	planned, err := r.at(plan.Now())
	if err != nil {
		return 0, false, err
	}
	row.DurationS, row.FixedStart = schedule.StoredSeconds(planned.Duration), schedule.TimeOrNil(planned.Start)
	row.State = string(schedule.WaitingState(planned))
	if id, err = bookingdb.New(tx).InsertBooking(ctx, row); change.IsDuplicate(err) {
		return 0, false, errKeyReused
	} else if err != nil {
		return 0, false, fmt.Errorf("store the booking: %w", err)
	}

	planned.ID = planner.BookingID(id)
	if reason := plan.Book(planned); reason != nil {
		return 0, false, r.scene().refuse(*reason, tx.Now())
	}
	if err := tx.Audit(ctx, change.Event{Subject: schedule.Subject(id), After: r.Input}); err != nil {
		return 0, false, err
	}
	return id, true, plan.Save(ctx, tx)
}

var errKeyReused = problem.New(problem.Conflict, "This idempotency key has been used for a different request.")

// findRepeat returns the booking that key has already made, or zero, and the request's hash.
func findRepeat(ctx context.Context, tx *change.Tx, r request, key string) (id int64, hash []byte, err error) {
	if err := problem.CheckText("Idempotency-Key", key); err != nil {
		return 0, nil, err
	}
	in := r.Input
	in.Duration, in.Class = r.duration.String(), r.class.Name
	if in.Start != nil {
		in.Start = new(in.Start.UTC())
	}
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(in); err != nil {
		return 0, nil, fmt.Errorf("hash the request: %w", err)
	}
	hash = digest.Sum(nil)

	switch earlier, err := bookingdb.New(tx).ByIdempotencyKey(ctx, r.actor.ID, &key); {
	case change.IsMissing(err):
		return 0, hash, nil
	case err != nil:
		return 0, nil, fmt.Errorf("look up the idempotency key: %w", err)
	case !bytes.Equal(earlier.RequestHash, hash):
		return 0, nil, errKeyReused
	default:
		return earlier.ID, hash, nil
	}
}
