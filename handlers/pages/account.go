package pages

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/views"
)

func (p *portal) accountRoutes(r chi.Router) {
	const path = "/teams/{name}/service-accounts/{id}"
	r.Get(path, p.private(p.onAccount(p.showAccount)))
	r.Post(path, p.private(p.onAccount(p.setTerms)))
	r.Post(path+"/token", p.private(p.onAccount(p.rotateToken)))
	r.Post(path+"/token/revoke", p.private(p.onAccount(p.revokeAccountToken)))
	r.Post(path+"/trusts", p.private(p.onAccount(p.addTrust)))
	r.Post(path+"/trusts/{trust}/remove", p.private(p.onAccount(p.removeTrust)))
}

// onAccount starts the page of the service account in the path.
func (p *portal) onAccount(serve func(*visit, views.AccountPage) error) handler {
	return func(v *visit) error {
		id, err := v.id()
		if err != nil {
			return err
		}
		account, err := p.Auth.ServiceAccount(v.ctx, v.Actor, id)
		if err != nil {
			return err
		}
		if !strings.EqualFold(account.Team, v.segment("name")) {
			return errNoPage
		}
		return serve(v, views.AccountPage{ServiceAccount: account})
	}
}

func (p *portal) showAccount(v *visit, page views.AccountPage) (err error) {
	v.standIn(page.Path())
	page.Audience = p.Auth.Audience(page.ID)
	if page.Trusts, err = p.Auth.Trusts(v.ctx, v.Actor, page.ID); err != nil {
		return err
	}
	if page.Issuers, err = p.Auth.IssuerNames(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Members, err = p.Org.Members(v.ctx, v.Actor, page.Team); err != nil {
		return err
	}
	return v.render(statusOf(page.TermsForm, page.TrustForm), views.Account(v.Frame, page))
}

func (p *portal) setTerms(v *visit, page views.AccountPage) error {
	var bad error
	count := func(field string) *int {
		n, err := parseCount(field, cmp.Or(v.field(field), "0"))
		bad = cmp.Or(bad, err)
		return &n
	}
	names := func(field string) *[]string {
		return new(strings.FieldsFunc(v.field(field), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }))
	}
	in := auth.TermsInput{
		OwnerID: int64(*count("owner_id")), Scope: v.field("scope"), ExpiresIn: v.field("expires_in"), Pools: names("pools"), Classes: names("classes"),
		MaxGPUs: count("max_gpus"), MaxGPUHoursPerDay: count("max_gpu_hours_per_day"), MaxRequestsPerMinute: count("max_requests_per_minute"),
	}
	if bad == nil {
		_, bad = p.Auth.SetTerms(v.ctx, v.Actor, page.ID, in)
	}
	switch {
	case bad == nil:
		return v.redirect(page.Path(), "Saved. The bookings that it has stand.")
	case mendable(bad):
		page.TermsForm = v.rejected(bad)
		return p.showAccount(v, page)
	default:
		return bad
	}
}

// rotateToken answers with the page itself, as the token is kept nowhere.
func (p *portal) rotateToken(v *visit, page views.AccountPage) (err error) {
	if page.ServiceAccount, err = p.Auth.RotateToken(v.ctx, v.Actor, page.ID); err != nil {
		return err
	}
	return p.showAccount(v, page)
}

func (p *portal) revokeAccountToken(v *visit, page views.AccountPage) error {
	if err := p.Auth.RevokeAccountToken(v.ctx, v.Actor, page.ID); err != nil {
		return err
	}
	return v.redirect(page.Path(), "The token no longer works.")
}

func (p *portal) addTrust(v *visit, page views.AccountPage) error {
	claims, err := parseClaims(v.field("claims"))
	if err == nil {
		_, err = p.Auth.AddTrust(v.ctx, v.Actor, page.ID, auth.Trust{Issuer: v.field("issuer"), Audience: v.field("audience"), Claims: claims})
	}
	switch {
	case err == nil:
		return v.redirect(page.Path(), "Those JWTs now act as this account.")
	case mendable(err):
		page.TrustForm = v.rejected(err)
		return p.showAccount(v, page)
	default:
		return err
	}
}

// parseClaims reads a name=value from each line.
func parseClaims(text string) (map[string]string, error) {
	claims := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if _, repeated := claims[name]; repeated {
			return nil, problem.Field("claims", "has %.40q twice; add a trust for each value", name)
		}
		if name+value != "" {
			claims[name] = value
		}
	}
	return claims, nil
}

func (p *portal) removeTrust(v *visit, page views.AccountPage) error {
	id, err := parseCount("trust", v.segment("trust"))
	if err != nil {
		return errNoPage
	}
	if err := p.Auth.RemoveTrust(v.ctx, v.Actor, page.ID, int64(id)); err != nil {
		return err
	}
	return v.redirect(page.Path(), "Those JWTs no longer work.")
}
