package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/policy"
)

func (a *api) findingRoutes() {
	handle(a, route{method: http.MethodGet, path: "/findings", id: "list-findings", summary: "List findings, newest first"}, a.listFindings)
	handle(a, route{method: http.MethodPost, path: "/findings/{id}/book", id: "book-use", summary: "Turn unbooked use into a booking", status: http.StatusCreated}, a.bookUse)
	handle(a, route{method: http.MethodPost, path: "/findings/{id}/claim", id: "claim-process", summary: "Say that an intruder without an owner is the holder's"}, onID("finding", a.Findings.Claim))
	handle(a, route{method: http.MethodPost, path: "/findings/{id}/keep", id: "keep-booking", summary: "Keep an idle booking from being reclaimed"}, onID("finding", a.Findings.Keep))
	handle(a, route{method: http.MethodGet, path: "/bans", id: "list-bans", summary: "List those who may not borrow"}, onList(a.Findings.Bans, banOut))
	handle(a, route{method: http.MethodDelete, path: "/bans/{id}", id: "lift-ban", summary: "Let someone borrow again"}, onID("ban", a.Findings.LiftBan))
}

func (a *api) listFindings(ctx context.Context, actor access.Actor, in *struct {
	Open string `query:"open" enum:"true,false" doc:"Without it: both."`
	Kind string `query:"kind"`
	Node string `query:"node"`
	Paging
},
) (wire.List[wire.Finding], error) {
	before, err := in.position()
	if err != nil {
		return wire.List[wire.Finding]{}, err
	}
	filter := finding.Filter{Kind: finding.Kind(in.Kind), Node: in.Node}
	if in.Open != "" {
		filter.Open = new(in.Open == "true")
	}
	page, next, err := a.Findings.List(ctx, actor, filter, before, in.Limit)
	return listOf(page, next, findingOut), err
}

func findingOut(f finding.Finding) wire.Finding {
	out := wire.Finding{
		ID: idOut(f.ID), Kind: string(f.Kind), Node: f.Node, BookingID: idOrNull(f.BookingID),
		Since: f.Since, ClosedAt: f.ClosedAt, Who: f.Who, Detail: f.Detail, ReclaimFrom: f.ReclaimFrom,
	}
	if f.GPUUUID != "" {
		out.GPUUUID = &f.GPUUUID
	}
	if f.ReclaimFrom != nil {
		out.KeepsLeft = &f.KeepsLeft
	}
	return out
}

func (a *api) bookUse(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body *wire.BookUse
},
) (wire.Booking, error) {
	id, err := in.parse("finding")
	if err != nil {
		return wire.Booking{}, err
	}
	b, err := a.Findings.Book(ctx, actor, id, finding.BookInput(*cmp.Or(in.Body, &wire.BookUse{})))
	return bookingOut(b), err
}

func banOut(b policy.Ban) wire.Ban {
	return wire.Ban{ID: idOut(b.PrincipalID), Name: b.Name, Until: b.Until}
}
