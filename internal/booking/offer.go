package booking

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// Offer is one pool's answer to a need.
type Offer struct {
	Pool fleet.Stock
	// Request can be booked as it is, unless there is a Refusal.
	Request Input
	Quote   Quote
	Refusal *Reason
}

// Offers quotes a request in every pool that its team may use and whose GPUs
// have at least minMemoryGB each, by start and then by price; those that refuse
// come last. The input's pool is ignored. A GB is 10⁹ bytes, so that a card
// counts as the size on its label, whatever its driver keeps back.
func (b *Bookings) Offers(ctx context.Context, actor access.Actor, in Input, minMemoryGB int) ([]Offer, error) {
	if err := cmp.Or(b.db.Check(ctx, actor, "booking.quote", actor.RequireViewer()), problem.CheckCount("min_memory_gb", minMemoryGB, 0)); err != nil {
		return nil, err
	}
	pools, err := fleet.ListPools(ctx, b.db)
	if err != nil {
		return nil, err
	}
	var offers []Offer
	var denial error
	for _, pool := range pools {
		if pool.GPUs == 0 || pool.WalkUp || pool.MemoryMiB<<20 < int64(minMemoryGB)*1e9 {
			continue
		}
		in.Pool = pool.Name
		switch offer, err := b.offer(ctx, actor, in, pool); {
		case problem.Is(err, problem.Forbidden):
			denial = err
		case err != nil:
			return nil, err
		default:
			offers = append(offers, offer)
		}
	}
	if len(offers) == 0 {
		return nil, b.db.Check(ctx, actor, "booking.quote", denial)
	}
	slices.SortStableFunc(offers, compareOffers)
	return offers, nil
}

func (b *Bookings) offer(ctx context.Context, actor access.Actor, in Input, pool fleet.Stock) (Offer, error) {
	r, err := resolve(ctx, b.db, actor, in)
	if err != nil {
		return Offer{}, err
	}
	offer := Offer{Pool: pool, Request: r.Input}
	offer.Quote, err = b.quote(ctx, r)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		offer.Refusal, err = &refusal.Reason, nil
	}
	return offer, err
}

func compareOffers(a, b Offer) int {
	x, y := a.Quote, b.Quote
	switch {
	case x.Start == nil || y.Start == nil:
		return knownFirst(x.Start, y.Start)
	case (!x.StartsNow || !y.StartsNow) && !x.Start.Equal(*y.Start):
		return x.Start.Compare(*y.Start)
	case x.Cost == nil || y.Cost == nil:
		return knownFirst(x.Cost, y.Cost)
	}
	return x.Cost.Cmp(*y.Cost)
}

func knownFirst[T any](a, b *T) int {
	switch {
	case a != nil:
		return -1
	case b != nil:
		return +1
	}
	return 0
}
