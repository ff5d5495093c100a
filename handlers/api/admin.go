package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/admin/orgfile"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
)

func (a *api) adminRoutes() {
	handle(a, route{method: http.MethodPut, path: "/organisation", id: "apply-organisation", summary: "Apply an organisation file", maxBody: 2 * orgfile.MaxBytes}, a.apply)
	handle(a, route{method: http.MethodGet, path: "/organisation", id: "export-organisation", summary: "Export the organisation file"}, a.export)
	handle(a, route{method: http.MethodPost, path: "/join-tokens", id: "create-join-token", summary: "Make a token with which nodes enrol", status: http.StatusCreated}, a.createJoinToken)
	handle(a, route{method: http.MethodDelete, path: "/join-tokens/{id}", id: "revoke-join-token", summary: "Revoke a join token"}, onID("join token", a.Auth.RevokeJoinToken))
}

func (a *api) apply(ctx context.Context, actor access.Actor, in *struct {
	DryRun bool `query:"dry_run"`
	Body   wire.OrgFile
},
) (wire.Applied, error) {
	changes, err := a.OrgFile.Apply(ctx, actor, in.Body.YAML, in.DryRun)
	return wire.Applied{DryRun: in.DryRun, Changes: eachOut(changes, func(c orgfile.Change) wire.Change {
		out := wire.Change{What: c.What, Outcome: c.Outcome.String()}
		for _, d := range c.Differences {
			out.Differences = append(out.Differences, wire.Difference(d))
		}
		return out
	})}, err
}

func (a *api) export(ctx context.Context, actor access.Actor, _ *struct{}) (wire.OrgFile, error) {
	text, err := a.OrgFile.Export(ctx, actor)
	return wire.OrgFile{YAML: text}, err
}

func (a *api) createJoinToken(ctx context.Context, actor access.Actor, in *struct{ Body *wire.JoinTokenRequest }) (wire.JoinToken, error) {
	token, err := a.Auth.CreateJoinToken(ctx, actor, auth.JoinTokenInput(*cmp.Or(in.Body, &wire.JoinTokenRequest{})))
	return wire.JoinToken{ID: idOut(token.ID), Token: token.Token, ExpiresAt: token.ExpiresAt, Uses: token.Uses}, err
}
