package pages

import (
	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) issuerRoutes(r chi.Router) {
	r.Get(views.IssuersPath, p.private(func(v *visit) error { return p.showIssuers(v, ui.Form{}) }))
	r.Post(views.IssuersPath, p.private(p.putIssuer))
	r.Post(views.IssuersPath+"/{name}/remove", p.private(p.removeIssuer))
}

func (p *portal) showIssuers(v *visit, form ui.Form) error {
	issuers, err := p.Auth.Issuers(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.render(statusOf(form), views.Issuers(v.Frame, issuers, form))
}

func (p *portal) putIssuer(v *visit) error {
	err := p.Auth.PutIssuer(v.ctx, v.Actor, auth.IssuerInput{
		Name: v.field("name"), Kind: auth.IssuerKind(v.field("kind")), URL: v.field("url"), Keys: v.field("keys"), MaxLifetime: v.field("max_lifetime"),
	})
	switch {
	case err == nil:
		return v.redirect(views.IssuersPath, "Saved. Leads choose it on a service account’s page.")
	case mendable(err):
		return p.showIssuers(v, v.rejected(err))
	default:
		return err
	}
}

func (p *portal) removeIssuer(v *visit) error {
	if err := p.Auth.RemoveIssuer(v.ctx, v.Actor, v.segment("name")); err != nil {
		return err
	}
	return v.redirect(views.IssuersPath, "Removed. Its JWTs no longer work.")
}
