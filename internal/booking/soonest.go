package booking

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/core/access"
)

// Soonest returns up to limit of the bookings that are not over, in the order of their starts.
// It goes by the filter's states, team, pool and owner.
func (b *Bookings) Soonest(ctx context.Context, actor access.Actor, filter Filter, limit int) (_ []Booking, err error) {
	if err := b.prepareRead(ctx, actor); err != nil {
		return nil, err
	}
	params := bookingdb.SoonestParams{States: []string{}, OwnerID: filter.OwnerID, RowLimit: int64(limit)}
	for _, state := range filter.States {
		params.States = append(params.States, string(state))
	}
	if params.TeamID, params.PoolID, err = b.lookUp(ctx, filter); err != nil {
		return nil, err
	}
	ids, err := bookingdb.New(b.db).Soonest(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("list the next bookings: %w", err)
	}
	return Load(ctx, b.db, actor, ids)
}
