package pages

import (
	"net/http"

	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) tokens(v *visit) error {
	tokens, err := p.Auth.PersonalTokens(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.show(views.Tokens(v.Frame, tokens, p.PublicURL))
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
