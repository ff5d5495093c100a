package auth

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"github.com/berth-gpu/berth/db/authdb"
)

// answer is what the provider says of a person, verified.
type answer struct {
	subject string
	claims  claims
	// userinfoFailure is set if the claims are the ID token's alone.
	userinfoFailure *failure
}

// exchange trades a code for the claims of whoever signed in.
func (p *provider) exchange(ctx context.Context, config Config, code string, attempt authdb.SignInAttempt) (answer, error) {
	ctx = oidc.ClientContext(ctx, p.client)
	token, err := p.oauth.Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return answer{}, exchangeFailure(err, config.ClientSecret, code, attempt.Verifier)
	}
	got, err := p.verify(ctx, token, attempt.Nonce)
	if err != nil {
		return answer{}, err
	}
	if domain := got.claims.text("hd"); len(config.HostedDomains) > 0 && !listed(config.HostedDomains, domain) {
		return answer{}, fail(BadToken, "The ID token's hd is %.80q, which BERTH_OIDC_HOSTED_DOMAINS does not list.", domain)
	}
	if got.claims.complete(config) || p.oidc.UserInfoEndpoint() == "" {
		return got, nil
	}
	return p.addUserinfo(ctx, config, token, got)
}

func exchangeFailure(err error, secrets ...string) *failure {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fail(Unreachable, "The token endpoint gave no token: %s", redact(err.Error(), secrets...))
	}
	// Not the whole body, which may repeat the request.
	said := strings.TrimSpace(refusal.Response.Status + " " + refusal.ErrorCode + " " + refusal.ErrorDescription)
	return fail(ExchangeFailed, "The token endpoint answered %q. Check BERTH_OIDC_CLIENT_ID, BERTH_OIDC_CLIENT_SECRET and the client's redirect URI.",
		redact(said, secrets...))
}

// verify adds what go-oidc leaves to its caller: nonce, subject, azp and at_hash.
func (p *provider) verify(ctx context.Context, token *oauth2.Token, nonce string) (answer, error) {
	raw, _ := token.Extra("id_token").(string)
	if raw == "" {
		return answer{}, fail(BadToken, "The token endpoint sent no ID token. Allow the client the scope openid.")
	}
	if shared, err := jose.ParseSignedCompact(raw, []jose.SignatureAlgorithm{jose.HS256, jose.HS384, jose.HS512}); err == nil {
		return answer{}, fail(SharedKey, "The ID token is signed with %s, which is not supported. Give the provider a signing key, so that it uses RS256 or ES256.",
			shared.Signatures[0].Header.Algorithm)
	}
	id, err := p.verifier.Verify(ctx, raw)
	if err != nil {
		return answer{}, fail(BadToken, "The ID token was not accepted: %v", err)
	}
	got := answer{subject: id.Subject}
	if err := id.Claims(&got.claims); err != nil {
		return answer{}, fail(BadToken, "The ID token's claims cannot be read: %v", err)
	}
	party := got.claims.text("azp")
	switch {
	case id.Nonce != nonce:
		return answer{}, fail(BadToken, "The ID token's nonce is not that of this sign-in.")
	case !usableSubject(id.Subject):
		return answer{}, fail(BadToken, "The ID token has no usable subject.")
	case party != p.oauth.ClientID && (party != "" || len(id.Audience) > 1):
		return answer{}, fail(BadToken, "The ID token was issued to another client: its azp is %q.", party)
	case id.AccessTokenHash != "" && id.VerifyAccessToken(token.AccessToken) != nil:
		return answer{}, fail(BadToken, "The ID token's at_hash does not fit the access token.")
	}
	return got, nil
}

func usableSubject(subject string) bool {
	const longest = 255 // OIDC Core, section 2.
	return subject != "" && len(subject) <= longest && !strings.ContainsRune(subject, 0)
}

func (p *provider) addUserinfo(ctx context.Context, config Config, token *oauth2.Token, got answer) (answer, error) {
	var extra claims
	info, err := p.oidc.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err == nil {
		err = info.Claims(&extra)
	}
	switch {
	case err != nil:
		got.userinfoFailure = fail(UserinfoFailed, "The userinfo endpoint failed: %s", redact(err.Error(), token.AccessToken))
		if !got.claims.has("email") {
			// Going on would wipe the email that we know, and any right that it gives.
			return answer{}, got.userinfoFailure
		}
	case info.Subject != got.subject:
		return answer{}, fail(BadToken, "The userinfo endpoint answered for another subject than the ID token's.")
	default:
		got.claims.fillFrom(extra, config)
	}
	return got, nil
}

// redact takes secrets out of what a provider answered, as some repeat what they were sent.
func redact(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(text)
		}
	}
	return text
}
