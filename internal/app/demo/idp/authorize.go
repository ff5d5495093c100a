package idp

import (
	_ "embed"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

//go:embed authorize.html
var pageSource string

var page = template.Must(template.New("authorize").Funcs(template.FuncMap{"initials": initials}).Parse(pageSource))

// offer shows the personas. Their form posts to the same URL, query included,
// so a page left open still works after a restart.
func (p *Provider) offer(w http.ResponseWriter, r *http.Request) {
	if !p.admit(w, r) {
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = page.Execute(w, p.config.Personas) // It fails only if the client has left.
}

func (p *Provider) choose(w http.ResponseWriter, r *http.Request) {
	if !p.admit(w, r) {
		return
	}
	chosen := slices.IndexFunc(p.config.Personas, func(persona Persona) bool { return persona.Subject == r.PostFormValue("persona") })
	if chosen < 0 {
		http.Error(w, "persona is not one of the demo's.", http.StatusBadRequest)
		return
	}
	query := r.URL.Query()
	code := p.issue(grant{persona: p.config.Personas[chosen], nonce: query.Get("nonce"), challenge: query.Get("code_challenge")})
	answer := url.Values{"code": {code}, "state": {query.Get("state")}}
	http.Redirect(w, r, p.config.RedirectURI+"?"+answer.Encode(), http.StatusSeeOther)
}

// admit answers a bad request itself, and never by a redirect.
func (p *Provider) admit(w http.ResponseWriter, r *http.Request) bool {
	var fault string
	switch query := r.URL.Query(); {
	case query.Get("client_id") != p.config.ClientID:
		fault = "client_id is not the demo's."
	case query.Get("redirect_uri") != p.config.RedirectURI:
		fault = "redirect_uri is not the demo's."
	case query.Get("response_type") != "code":
		fault = "response_type must be code."
	case query.Get("code_challenge_method") != "S256" || query.Get("code_challenge") == "":
		fault = "code_challenge is required, with the method S256."
	default:
		return true
	}
	http.Error(w, fault+" Start from the portal's own address.", http.StatusBadRequest)
	return false
}

func initials(name string) string {
	var letters []rune
	for word := range strings.FieldsSeq(name) {
		first, _ := utf8.DecodeRuneInString(word)
		letters = append(letters[:min(len(letters), 1)], first)
	}
	return string(letters)
}
