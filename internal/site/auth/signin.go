package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/prose"
)

// AttemptLifetime is how long a person may stay at the provider.
const AttemptLifetime = 15 * time.Minute

// Redirect sends a browser to the provider.
type Redirect struct {
	URL string
	// State goes in a cookie, and comes back as Callback.CookieState.
	State string
}

// Callback is what a browser brings back from the provider.
type Callback struct {
	Code, State, CookieState string
	Error, ErrorDescription  string
}

// Begin starts a sign-in. A returnTo that is not a path in the portal becomes "/".
func (a *Auth) Begin(ctx context.Context, returnTo string) (Redirect, error) {
	if err := a.admitAddress(ctx, signIns); err != nil {
		return Redirect{}, err
	}
	provider, err := a.provider(ctx)
	if err != nil {
		return Redirect{}, a.refuse(ctx, err)
	}
	state := rand.Text()
	attempt := authdb.InsertAttemptParams{
		StateHash: Hash(state), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(),
		ReturnTo: LocalPath(returnTo), ExpiresAt: a.db.Now().Add(AttemptLifetime),
	}
	if err := authdb.New(a.db).InsertAttempt(ctx, attempt); err != nil {
		return Redirect{}, fmt.Errorf("store a sign-in attempt: %w", err)
	}
	target := provider.oauth.AuthCodeURL(state, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier))
	return Redirect{URL: target, State: state}, nil
}

// Finish ends a sign-in. It works once for each Begin, and in the same browser only.
func (a *Auth) Finish(ctx context.Context, back Callback) (Login, error) {
	if err := a.admitAddress(ctx, signInReturns); err != nil {
		return Login{}, err
	}
	attempt, err := a.takeAttempt(ctx, back)
	if err != nil {
		return Login{}, err
	}
	got, err := a.ask(ctx, back, attempt)
	if err != nil {
		return Login{}, a.refuse(ctx, err)
	}
	login, err := a.logIn(ctx, got)
	login.ReturnTo = attempt.ReturnTo
	return login, err
}

// takeAttempt spends the state for good, however the rest of the sign-in goes.
func (a *Auth) takeAttempt(ctx context.Context, back Callback) (authdb.SignInAttempt, error) {
	if back.State == "" || subtle.ConstantTimeCompare([]byte(back.State), []byte(back.CookieState)) != 1 {
		return authdb.SignInAttempt{}, problem.New(problem.Unauthenticated,
			"This is not the sign-in that this browser last began. Allow cookies, and sign in again at %s.", a.config.PublicURL)
	}
	attempt, err := authdb.New(a.db).TakeAttempt(ctx, Hash(back.State))
	switch {
	case err != nil && !change.IsMissing(err):
		return attempt, fmt.Errorf("take a sign-in attempt: %w", err)
	case err != nil || !a.db.Now().Before(attempt.ExpiresAt):
		return attempt, problem.New(problem.Unauthenticated, "This sign-in has expired, or was already used. Sign in again.")
	}
	return attempt, nil
}

func (a *Auth) ask(ctx context.Context, back Callback, attempt authdb.SignInAttempt) (answer, error) {
	switch {
	case back.Error != "":
		return answer{}, fail(Refused, "The identity provider answered %q.", prose.Clip(prose.Line(back.Error+" "+back.ErrorDescription), problem.MaxText))
	case back.Code == "":
		return answer{}, fail(Refused, "The identity provider sent no code.")
	}
	provider, err := a.provider(ctx)
	if err != nil {
		return answer{}, err
	}
	return provider.exchange(ctx, a.config, back.Code, attempt)
}

func (a *Auth) provider(ctx context.Context) (*provider, error) {
	if !a.Configured() {
		return nil, problem.New(problem.Unavailable,
			"Sign-in is not set up. Set BERTH_OIDC_ISSUER, BERTH_OIDC_CLIENT_ID and BERTH_OIDC_CLIENT_SECRET.")
	}
	return a.discovery.provider(ctx)
}

// LocalPath keeps a target only if no browser would read another host into it.
// Browsers take a backslash for a slash, and drop tabs and line ends.
func LocalPath(target string) string {
	const longest = 2000
	path, _, _ := strings.Cut(target, "?")
	if len(target) > longest || !utf8.ValidString(target) || strings.ContainsFunc(target, unicode.IsControl) ||
		!strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return target
}
