package auth_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/org"
)

func (s *site) personalToken(owner access.Actor, scope, expiresIn string) string {
	s.t.Helper()
	token, err := s.CreatePersonalToken(s.t.Context(), owner, auth.PersonalTokenInput{Name: "script", Scope: scope, ExpiresIn: expiresIn})
	require.NoError(s.t, err)
	return token.Token
}

func TestATokenChangesOnlyWhatItsScopeAllows(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	ada := s.signIn(claims{"groups": "/ops"})
	for scope, allowed := range map[string][2]bool{"read": {false, false}, "book": {true, false}, "full": {true, true}} {
		actor := s.bearer(s.personalToken(ada, scope, ""))
		_, err := s.JoinTokens(ctx, actor)
		require.NoError(t, err)
		err = s.db.Do(ctx, actor, "booking.create", func(*change.Tx) error { return nil })
		assert.Equal(t, allowed[0], err == nil, scope)
		_, err = s.CreateJoinToken(ctx, actor, auth.JoinTokenInput{})
		assert.Equal(t, allowed[1], err == nil, scope)
		_, err = s.CreatePersonalToken(ctx, actor, auth.PersonalTokenInput{Name: "child", Scope: "read"})
		requireCode(t, problem.Forbidden, err)
	}
	assert.Equal(t, 6, s.count("audit_events WHERE denied"))
}

func TestAPersonsTokensExpireAndLapse(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ada := s.signIn(nil)
	brief, lasting := s.personalToken(ada, "read", "1h"), s.personalToken(ada, "read", "")
	s.clock.Advance(time.Hour)
	s.requireRefused(brief, "expired")
	s.clock.Advance(auth.LapseAfter - time.Hour - time.Second)
	s.bearer(lasting)
	s.clock.Advance(time.Second)
	s.requireRefused(lasting, "lapsed")
	s.signIn(nil)
	assert.Equal(t, ada.ID, s.bearer(lasting).ID)
}

func TestLastUseIsWrittenOnlyEveryFewMinutes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	login := s.logIn(script{})
	ada, first := s.actorOf(login), s.clock.Now()
	token := s.personalToken(ada, "read", "")
	for _, c := range []struct{ wait, want time.Duration }{{0, 0}, {4 * time.Minute, 0}, {time.Minute, 5 * time.Minute}} {
		s.clock.Advance(c.wait)
		s.bearer(token)
		tokens, err := s.PersonalTokens(t.Context(), s.actorOf(login))
		require.NoError(t, err)
		logins, err := s.Logins(t.Context(), ada, login.Token)
		require.NoError(t, err)
		assert.Equal(t, c.want, tokens[0].UsedAt.Sub(first))
		assert.Equal(t, c.want, logins[0].UsedAt.Sub(first))
	}
}

func TestAPersonSignsAnotherOfTheirBrowsersOut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lost, here := s.logIn(script{}), s.logIn(script{})
	logins, err := s.Logins(t.Context(), s.actorOf(here), here.Token)
	require.NoError(t, err)
	require.Equal(t, []bool{true, false}, []bool{logins[0].Current, logins[1].Current})

	requireCode(t, problem.NotFound, s.RevokeLogin(t.Context(), s.signIn(claims{"sub": "bo"}), logins[1].ID))
	require.NoError(t, s.RevokeLogin(t.Context(), s.actorOf(here), logins[1].ID))
	_, err = s.FromLogin(t.Context(), lost.Token)
	requireCode(t, problem.Unauthenticated, err)
}

func TestADisabledPersonCannotSignIn(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	id := s.signIn(nil).ID
	for _, disabled := range []bool{true, false} {
		require.NoError(t, s.db.Do(ctx, admin, "test", func(tx *change.Tx) error {
			_, _, err := org.SetDisabled(ctx, tx, id, disabled)
			return err
		}))
		_, err := s.Finish(ctx, s.visit("/", script{}))
		assert.Equal(t, disabled, problem.Is(err, problem.Forbidden))
	}
	assert.Equal(t, 2, s.count("logins"))
}

func TestAnOwnerRotatesATokenButOnlyALeadSetsTerms(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	lead, member := s.signIn(claims{"groups": "/vision/leads"}), s.signIn(claims{"sub": "bo", "groups": "/vision"})
	account, err := s.CreateServiceAccount(ctx, s.bearer(bootstrapToken), auth.ServiceAccountInput{Name: "ci", Team: "vision"})
	require.NoError(t, err)
	assert.Equal(t, lead.ID, account.OwnerID)
	_, err = s.RotateToken(ctx, member, account.ID)
	requireCode(t, problem.Forbidden, err)

	for _, unfit := range []int64{s.signIn(claims{"sub": "cy"}).ID, account.ID} {
		_, err = s.SetTerms(ctx, lead, account.ID, auth.TermsInput{OwnerID: unfit})
		requireCode(t, problem.Invalid, err)
	}
	_, err = s.SetTerms(ctx, lead, account.ID, auth.TermsInput{OwnerID: member.ID, ExpiresIn: "1h"})
	require.NoError(t, err)
	rotated, err := s.RotateToken(ctx, member, account.ID)
	require.NoError(t, err)
	s.requireRefused(account.Token, "replaced")
	s.bearer(rotated.Token)
	_, err = s.SetTerms(ctx, member, account.ID, auth.TermsInput{ExpiresIn: "1d"})
	requireCode(t, problem.Forbidden, err)
	s.clock.Advance(time.Hour)
	s.requireRefused(rotated.Token, "expired")
	assert.Zero(t, s.count("audit_events e WHERE e::text LIKE '%berth\\_sa\\_%'"))
}

func TestBadTokensFromAnAddressDoNotHinderGoodOnes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	s.restart()
	try := func(token, peer string, forwardedFor ...string) error {
		_, err := s.FromBearer(s.WithClient(t.Context(), peer, forwardedFor), token)
		return err
	}
	for range auth.FailedTokensPerMinute {
		requireCode(t, problem.Unauthenticated, try("wrong", "198.51.100.7:1000"))
	}
	requireCode(t, problem.RateLimited, try("wrong", "198.51.100.7:2000", "203.0.113.1"))
	requireCode(t, problem.RateLimited, try("wrong", "192.0.2.1:1000", "203.0.113.1, 198.51.100.7"))
	requireCode(t, problem.Unauthenticated, try("wrong", "192.0.2.1:1000", "198.51.100.7, 203.0.113.1"))
	require.NoError(t, try(bootstrapToken, "198.51.100.7:1000"))
	s.clock.Advance(time.Second)
	requireCode(t, problem.Unauthenticated, try("wrong", "198.51.100.7:1000"))
}

func TestSignInsFromOneAddressAreLimited(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.Issuer = ""
	s.restart()
	for range auth.SignInsPerMinute {
		_, err := s.Begin(t.Context(), "/")
		requireCode(t, problem.Unavailable, err)
	}
	_, err := s.Begin(t.Context(), "/")
	require.ErrorContains(t, err, "600 a minute on sign-ins")
}
