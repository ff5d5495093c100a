package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
)

const serviceAccount = "service account"

func (a *api) accountRoutes() {
	const one = "/service-accounts/{id}"
	handle(a, route{method: http.MethodPost, path: "/service-accounts", id: "create-service-account", summary: "Make a service account", status: http.StatusCreated}, a.createServiceAccount)
	handle(a, route{method: http.MethodGet, path: "/service-accounts", id: "list-service-accounts", summary: "List a team's service accounts"}, a.listServiceAccounts)
	handle(a, route{method: http.MethodGet, path: one, id: "get-service-account", summary: "See a service account"}, onThing(serviceAccount, a.Auth.ServiceAccount, accountOut))
	handle(a, route{method: http.MethodPatch, path: one, id: "edit-service-account", summary: "Change a service account's owner, expiry or limits"}, a.editServiceAccount)
	handle(a, route{method: http.MethodDelete, path: one, id: "revoke-service-account", summary: "Revoke a service account"}, onID(serviceAccount, a.Auth.RevokeServiceAccount))
	handle(a, route{method: http.MethodPost, path: one + "/token", id: "rotate-service-account-token", summary: "Replace a service account's token", status: http.StatusCreated}, onThing(serviceAccount, a.Auth.RotateToken, accountOut))
	handle(a, route{method: http.MethodDelete, path: one + "/token", id: "revoke-service-account-token", summary: "Leave a service account without a token"}, onID(serviceAccount, a.Auth.RevokeAccountToken))
	handle(a, route{method: http.MethodGet, path: one + "/trusts", id: "list-trusts", summary: "List the JWTs that act as a service account"}, a.listTrusts)
	handle(a, route{method: http.MethodPost, path: one + "/trusts", id: "create-trust", summary: "Let an issuer's JWTs act as a service account", status: http.StatusCreated}, a.addTrust)
	handle(a, route{method: http.MethodDelete, path: one + "/trusts/{trust}", id: "remove-trust", summary: "Remove a trust"}, a.removeTrust)
	handle(a, route{method: http.MethodGet, path: "/issuers", id: "list-issuers", summary: "List the trusted issuers"}, onList(a.Auth.Issuers, issuerOut))
	handle(a, route{method: http.MethodPut, path: "/issuers/{name}", id: "set-issuer", summary: "Add or replace a trusted issuer"}, a.putIssuer)
	handle(a, route{method: http.MethodDelete, path: "/issuers/{name}", id: "remove-issuer", summary: "Remove an issuer, and every trust in it"}, a.removeIssuer)
}

func (a *api) createServiceAccount(ctx context.Context, actor access.Actor, in *struct{ Body wire.ServiceAccountRequest }) (wire.ServiceAccount, error) {
	terms, err := termsIn(in.Body.AccountTerms)
	if err != nil {
		return wire.ServiceAccount{}, err
	}
	account, err := a.Auth.CreateServiceAccount(ctx, actor, auth.ServiceAccountInput{Name: in.Body.Name, Team: in.Body.Team, UnixUsers: in.Body.UnixUsers, TermsInput: terms})
	return accountOut(account), err
}

func (a *api) listServiceAccounts(ctx context.Context, actor access.Actor, in *struct {
	Team string `query:"team" required:"true"`
	Paging
},
) (wire.List[wire.ServiceAccount], error) {
	accounts, err := a.Auth.ServiceAccounts(ctx, actor, in.Team)
	if err != nil {
		return wire.List[wire.ServiceAccount]{}, err
	}
	return pageOf(accounts, in.Paging, accountOut)
}

func (a *api) editServiceAccount(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body wire.AccountTerms
},
) (wire.ServiceAccount, error) {
	id, badID := in.parse(serviceAccount)
	terms, badTerms := termsIn(in.Body)
	if err := cmp.Or(badID, badTerms); err != nil {
		return wire.ServiceAccount{}, err
	}
	account, err := a.Auth.SetTerms(ctx, actor, id, terms)
	return accountOut(account), err
}

func termsIn(t wire.AccountTerms) (auth.TermsInput, error) {
	owner, err := strconv.ParseInt(cmp.Or(t.OwnerID, "0"), 10, 64)
	if err != nil {
		return auth.TermsInput{}, problem.Field("owner_id", "must be a person's id, not %.40q", t.OwnerID)
	}
	return auth.TermsInput{
		OwnerID: owner, Scope: t.Scope, ExpiresIn: t.ExpiresIn, Pools: t.Pools, Classes: t.Classes,
		MaxGPUs: t.MaxGPUs, MaxGPUHoursPerDay: t.MaxGPUHoursPerDay, MaxRequestsPerMinute: t.MaxRequestsPerMinute,
	}, nil
}

func accountOut(s auth.ServiceAccount) wire.ServiceAccount {
	return wire.ServiceAccount{
		ID: idOut(s.ID), Name: s.Name, Team: s.Team, OwnerID: idOrNull(s.OwnerID), Owner: s.Owner,
		Scope: string(s.Scope), UnixUsers: s.UnixUsers, Pools: s.Pools, Classes: s.Classes,
		MaxGPUs: s.MaxGPUs, MaxGPUHoursPerDay: s.MaxGPUHoursPerDay, MaxRequestsPerMinute: s.MaxRequestsPerMinute,
		CreatedAt: s.CreatedAt, ExpiresAt: s.ExpiresAt, UsedAt: s.UsedAt, HasToken: s.HasToken, Token: s.Token,
	}
}

func (a *api) listTrusts(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Paging
},
) (list wire.List[wire.Trust], err error) {
	id, err := in.parse(serviceAccount)
	if err != nil {
		return list, err
	}
	trusts, err := a.Auth.Trusts(ctx, actor, id)
	if err != nil {
		return list, err
	}
	return pageOf(trusts, in.Paging, trustOut)
}

func (a *api) addTrust(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body wire.TrustRequest
},
) (wire.Trust, error) {
	id, err := in.parse(serviceAccount)
	if err != nil {
		return wire.Trust{}, err
	}
	trust, err := a.Auth.AddTrust(ctx, actor, id, auth.Trust{Issuer: in.Body.Issuer, Audience: in.Body.Audience, Claims: in.Body.Claims})
	return trustOut(trust), err
}

func (a *api) removeTrust(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Trust string `path:"trust"`
},
) (Done, error) {
	id, badID := in.parse(serviceAccount)
	trust, badTrust := ByID{in.Trust}.parse("trust")
	if err := cmp.Or(badID, badTrust); err != nil {
		return Done{}, err
	}
	return Done{}, a.Auth.RemoveTrust(ctx, actor, id, trust)
}

func trustOut(t auth.Trust) wire.Trust {
	return wire.Trust{ID: idOut(t.ID), TrustRequest: wire.TrustRequest{Issuer: t.Issuer, Audience: t.Audience, Claims: t.Claims}}
}

func issuerOut(i auth.Issuer) wire.Issuer {
	return wire.Issuer{
		Name: i.Name, ServiceAccounts: i.Accounts,
		IssuerRequest: wire.IssuerRequest{Kind: string(i.Kind), URL: i.URL, Keys: i.Keys, MaxLifetime: i.MaxLifetime},
	}
}

func (a *api) putIssuer(ctx context.Context, actor access.Actor, in *struct {
	Name string `path:"name"`
	Body wire.IssuerRequest
},
) (Done, error) {
	return Done{}, a.Auth.PutIssuer(ctx, actor, auth.IssuerInput{
		Name: in.Name, Kind: auth.IssuerKind(in.Body.Kind), URL: in.Body.URL, Keys: in.Body.Keys, MaxLifetime: in.Body.MaxLifetime,
	})
}

func (a *api) removeIssuer(ctx context.Context, actor access.Actor, in *struct {
	Name string `path:"name"`
},
) (Done, error) {
	return Done{}, a.Auth.RemoveIssuer(ctx, actor, in.Name)
}
