package idp

import (
	"crypto/rand"
	"crypto/subtle"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
)

// lifetime is that of a code, and of an ID token. Like any provider, this one
// goes by the wall clock.
const lifetime = 5 * time.Minute

// grant is what a code stands for.
type grant struct {
	persona          Persona
	nonce, challenge string
	expires          time.Time
}

func (p *Provider) issue(g grant) (code string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(p.grants, func(_ string, old grant) bool { return now.After(old.expires) })
	code, g.expires = rand.Text(), now.Add(lifetime)
	p.grants[code] = g
	return code
}

func (p *Provider) redeem(code string) (grant, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g, ok := p.grants[code]
	delete(p.grants, code)
	return g, ok && time.Now().Before(g.expires)
}

type tokenAnswer struct {
	AccessToken string `json:"access_token,omitempty"`
	TokenType   string `json:"token_type,omitempty"`
	IDToken     string `json:"id_token,omitempty"`
	Error       string `json:"error,omitempty"`
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	if !p.isClient(r) {
		writeJSON(w, http.StatusUnauthorized, tokenAnswer{Error: "invalid_client"})
		return
	}
	g, ok := p.redeem(r.PostFormValue("code"))
	if !ok || r.PostFormValue("grant_type") != "authorization_code" || r.PostFormValue("redirect_uri") != p.config.RedirectURI ||
		oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) != g.challenge {
		writeJSON(w, http.StatusBadRequest, tokenAnswer{Error: "invalid_grant"})
		return
	}
	idToken, err := p.sign(g)
	if err != nil {
		writeJSON(w, http.StatusInternalServerError, tokenAnswer{Error: "server_error"})
		return
	}
	// OAuth demands an access token. This one opens nothing: all claims are in the ID token.
	writeJSON(w, http.StatusOK, tokenAnswer{AccessToken: rand.Text(), TokenType: "Bearer", IDToken: idToken})
}

func (p *Provider) isClient(r *http.Request) bool {
	wantID, wantSecret := p.config.ClientID, p.config.ClientSecret
	id, secret, inHeader := r.BasicAuth()
	if inHeader {
		wantID, wantSecret = url.QueryEscape(wantID), url.QueryEscape(wantSecret)
	} else {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	return id == wantID && subtle.ConstantTimeCompare([]byte(secret), []byte(wantSecret)) == 1
}

func (p *Provider) sign(g grant) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: p.key}, nil)
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.Signed(signer).Claims(struct {
		jwt.Claims
		Nonce             string   `json:"nonce,omitempty"`
		Name              string   `json:"name"`
		Email             string   `json:"email"`
		EmailVerified     bool     `json:"email_verified"`
		PreferredUsername string   `json:"preferred_username"`
		Groups            []string `json:"groups"`
	}{
		Claims: jwt.Claims{
			Issuer: p.Issuer(), Subject: g.persona.Subject, Audience: jwt.Audience{p.config.ClientID},
			IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(lifetime)),
		},
		Nonce: g.nonce, Name: g.persona.Name, Email: g.persona.Email, EmailVerified: true,
		PreferredUsername: g.persona.PreferredUsername, Groups: append([]string{}, g.persona.Groups...),
	}).Serialize()
}
