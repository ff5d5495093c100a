package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// maxLoginBytes bounds what a stranger can make the portal parse.
const maxLoginBytes = 4 << 10

func (a *api) terminalRoutes() {
	handle(a, route{method: http.MethodPost, path: "/logins", id: "begin-login", summary: "Ask for a personal token", status: http.StatusCreated, public: true, maxBody: maxLoginBytes}, a.beginLogin)
	handle(a, route{method: http.MethodPost, path: "/logins/token", id: "collect-token", summary: "Collect a personal token, once it is approved", public: true, maxBody: maxLoginBytes}, a.collectToken)
	handle(a, route{method: http.MethodGet, path: "/me", id: "get-me", summary: "See whom the token acts as"}, a.me)
	handle(a, route{method: http.MethodGet, path: "/tokens", id: "list-tokens", summary: "List the caller's personal tokens"}, onList(a.Auth.PersonalTokens, tokenOut))
	handle(a, route{method: http.MethodDelete, path: "/tokens/{id}", id: "revoke-token", summary: "Revoke one of the caller's personal tokens"}, onID("token", a.Auth.RevokePersonalToken))
	handle(a, route{method: http.MethodPost, path: "/bookings/{id}/outcome", id: "record-outcome", summary: "Record how a booking's command ended"}, a.recordOutcome)
}

func (a *api) beginLogin(ctx context.Context, _ access.Actor, in *struct{ Body wire.LoginRequest }) (wire.Login, error) {
	login, err := a.Auth.BeginTerminalLogin(ctx, in.Body.Name)
	return wire.Login(login), err
}

func (a *api) collectToken(ctx context.Context, _ access.Actor, in *struct{ Body wire.LoginPoll }) (wire.LoginAnswer, error) {
	token, err := a.Auth.CollectToken(ctx, in.Body.Secret)
	if token == nil {
		return wire.LoginAnswer{}, err
	}
	return wire.LoginAnswer{Token: new(tokenOut(*token))}, err
}

func (a *api) me(_ context.Context, actor access.Actor, _ *struct{}) (wire.Me, error) {
	me := wire.Me{Name: actor.Name, Kind: string(actor.Kind), Admin: actor.Admin, Teams: []string{}, Timezone: actor.Zone.String(), Now: a.Ops.Now()}
	for _, membership := range actor.Teams {
		me.Teams = append(me.Teams, membership.Team)
	}
	return me, actor.RequireViewer()
}

func (a *api) recordOutcome(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body wire.Result
},
) (wire.Booking, error) {
	return onBooking(in.ByID, func(id int64) (booking.Booking, error) {
		return a.Bookings.RecordOutcome(ctx, actor, id, booking.Result{Outcome: booking.Outcome(in.Body.Outcome), ExitCode: in.Body.ExitCode})
	})
}

func tokenOut(t auth.PersonalToken) wire.PersonalToken {
	return wire.PersonalToken{
		ID: idOut(t.ID), Name: t.Name, Scope: string(t.Scope), CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt, LapsesAt: t.LapsesAt, UsedAt: t.UsedAt, Token: t.Token,
	}
}
