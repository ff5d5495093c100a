package pages

import (
	"net/http"
	"net/url"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) tokens(v *visit) error { return p.showTokens(v, views.TokensPage{}) }

func (p *portal) showTokens(v *visit, page views.TokensPage) (err error) {
	if page.Tokens, err = p.Auth.PersonalTokens(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Logins, err = p.Auth.Logins(v.ctx, v.Actor, p.cookies.get(v.r, loginCookie)); err != nil {
		return err
	}
	if page.PublicURL = p.PublicURL; page.Form.Values == nil {
		page.Form.Values = url.Values{"scope": {string(access.Book)}, "expires_in": {"90d"}}
	}
	return v.render(statusOf(page.Form), views.Tokens(v.Frame, page))
}

// createToken answers with the page itself, as the token is kept nowhere.
func (p *portal) createToken(v *visit) error {
	token, err := p.Auth.CreatePersonalToken(v.ctx, v.Actor, auth.PersonalTokenInput{
		Name: v.field("name"), Scope: v.field("scope"), ExpiresIn: v.field("expires_in"),
	})
	switch {
	case err == nil:
		return p.showTokens(v, views.TokensPage{Made: &token})
	case mendable(err):
		return p.showTokens(v, views.TokensPage{Form: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) revokeLogin(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Auth.RevokeLogin(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(views.TokensPath, "That browser is signed out.")
}

func (p *portal) revokeToken(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Auth.RevokePersonalToken(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(views.TokensPath, "The token is revoked.")
}

func (p *portal) terminalForm(v *visit) error { return v.show(views.TerminalCode(v.Frame, ui.Form{})) }

// terminalLogin takes a code, shows whose it is, and then takes the person's answer.
func (p *portal) terminalLogin(v *visit) error {
	code, answer := v.field("code"), v.field("answer")
	name, err := p.Auth.TerminalName(v.ctx, v.Actor, code)
	if err == nil && answer != "" {
		err = p.Auth.AnswerTerminalLogin(v.ctx, v.Actor, code, answer == "approve")
	}
	switch {
	case err != nil && mendable(err):
		return v.render(http.StatusUnprocessableEntity, views.TerminalCode(v.Frame, v.rejected(err)))
	case err != nil:
		return err
	case answer == "":
		return v.show(views.TerminalQuestion(v.Frame, code, name))
	}
	return v.show(views.TerminalAnswered(v.Frame, name, answer == "approve"))
}
