package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/admin/people"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
)

func (a *api) peopleRoutes() {
	handle(a, route{method: http.MethodGet, path: "/people", id: "list-people", summary: "List people"}, a.listPeople)
	handle(a, route{method: http.MethodPost, path: "/people/{id}/disable", id: "disable-person", summary: "Keep a person out, and hand over what they own"}, a.disablePerson)
	handle(a, route{method: http.MethodPost, path: "/people/{id}/enable", id: "enable-person", summary: "Let a disabled person sign in again"}, onID("person", a.People.Enable))
	handle(a, route{method: http.MethodGet, path: "/me/logins", id: "list-browser-logins", summary: "List the browsers in which the caller is signed in"}, a.listLogins)
	handle(a, route{method: http.MethodDelete, path: "/me/logins/{id}", id: "revoke-browser-login", summary: "Sign one of the caller's browsers out"}, onID("login", a.Auth.RevokeLogin))
}

func (a *api) listPeople(ctx context.Context, actor access.Actor, in *struct {
	Search   string `query:"q" doc:"A part of a name or an email."`
	Disabled bool   `query:"disabled" doc:"Only those who are."`
	Paging
},
) (wire.List[wire.PersonRecord], error) {
	skip, err := in.position()
	if err != nil {
		return wire.List[wire.PersonRecord]{}, err
	}
	page, next, err := a.People.List(ctx, actor, people.Filter{Search: in.Search, OnlyDisabled: in.Disabled}, skip, in.Limit)
	return listOf(page, next, func(p people.Person) wire.PersonRecord {
		return wire.PersonRecord{
			ID: idOut(p.ID), Name: p.Name, Email: p.Email, Admin: p.Admin, Teams: p.Teams, SignedInAt: p.SignedInAt, DisabledAt: p.DisabledAt,
			Tokens: p.Tokens, Bookings: p.Bookings, ServiceAccounts: p.ServiceAccounts,
		}
	}), err
}

func (a *api) disablePerson(ctx context.Context, actor access.Actor, in *ByID) (wire.Departure, error) {
	id, err := in.parse("person")
	if err != nil {
		return wire.Departure{}, err
	}
	departure, err := a.People.Disable(ctx, actor, id)
	return wire.Departure(departure), err
}

func (a *api) listLogins(ctx context.Context, actor access.Actor, in *Paging) (wire.List[wire.BrowserLogin], error) {
	logins, err := a.Auth.Logins(ctx, actor, "")
	if err != nil {
		return wire.List[wire.BrowserLogin]{}, err
	}
	return pageOf(logins, *in, func(l auth.ActiveLogin) wire.BrowserLogin {
		return wire.BrowserLogin{ID: idOut(l.ID), CreatedAt: l.CreatedAt, ExpiresAt: l.ExpiresAt, UsedAt: l.UsedAt}
	})
}
