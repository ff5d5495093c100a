package booking

import (
	"context"

	"github.com/berth-gpu/berth/internal/core/access"
)

// Call is the arguments and the results of one Create.
type Call struct {
	Actor          access.Actor
	Input          Input
	Key, RequestID string

	Booking Booking
	Created bool
	Err     error
}

// CreateTogether does the calls as if all had come while their pool was locked.
func (b *Bookings) CreateTogether(ctx context.Context, calls ...*Call) (err error) {
	entries := make([]*entry, len(calls))
	for i, c := range calls {
		e := &entry{requestID: c.RequestID}
		if e.request, err = resolve(ctx, b.db, c.Actor, c.Input); err != nil {
			return err
		}
		if e.tag, err = e.request.tag(nil, c.Key); err != nil {
			return err
		}
		entries[i] = e
	}
	b.commit(ctx, entries)
	for i, e := range entries {
		calls[i].Booking, calls[i].Created, calls[i].Err = e.booking, e.created, e.err
	}
	return nil
}
