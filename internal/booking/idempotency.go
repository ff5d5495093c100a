package booking

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/core/problem"
)

var errKeyReused = problem.New(problem.Conflict, "This idempotency key has been used for a different request.")

// tag ties a booking to the call that made it.
type tag struct {
	key      *string
	hash     []byte
	seriesID *int64
}

func (r request) tag(repeat *Repeat, key string) (tag, error) {
	if err := problem.CheckText("Idempotency-Key", key); err != nil || key == "" {
		return tag{}, err
	}
	hash, err := r.hash(repeat)
	return tag{key: &key, hash: hash}, err
}

// shareAKey reports whether one entry repeats another, which it could only find once that is stored.
func shareAKey(entries []*entry) bool {
	for i, e := range entries {
		if e.tag.key != nil && slices.ContainsFunc(entries[:i], func(earlier *entry) bool {
			return earlier.tag.key != nil && *earlier.tag.key == *e.tag.key && earlier.owner.ID == e.owner.ID
		}) {
			return true
		}
	}
	return false
}

// usedKeys are idempotency keys that have made a booking.
type usedKeys []bookingdb.ByIdempotencyKeysRow

func findUsedKeys(ctx context.Context, db bookingdb.DBTX, entries ...*entry) (usedKeys, error) {
	var owners []int64
	var keys []string
	for _, e := range entries {
		if e.tag.key != nil {
			owners, keys = append(owners, e.owner.ID), append(keys, *e.tag.key)
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	used, err := bookingdb.New(db).ByIdempotencyKeys(ctx, owners, keys)
	if err != nil {
		return nil, fmt.Errorf("look up the idempotency key: %w", err)
	}
	return used, nil
}

// repeatedBy returns the booking that an entry's key has already made, if any.
func (used usedKeys) repeatedBy(e *entry) (*bookingdb.ByIdempotencyKeysRow, error) {
	for _, earlier := range used {
		switch {
		case e.tag.key == nil || earlier.OwnerID != e.owner.ID || earlier.Key != *e.tag.key:
		case !bytes.Equal(earlier.RequestHash, e.tag.hash):
			return nil, errKeyReused
		default:
			return &earlier, nil
		}
	}
	return nil, nil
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
