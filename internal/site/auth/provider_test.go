package auth_test

import (
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/org"
)

func TestEachProvidersShapeSignsItsPersonIn(t *testing.T) {
	t.Parallel()
	const guid, kim = "6f1d2c3b-0a4e-4c55-9d10-2b7c8e9f0a11", "kim@example.org"
	member := []string{"vision member"}
	for name, c := range map[string]struct {
		answer      script
		groupsClaim string
		teams       []string
		admin       bool
	}{
		"Entra: groups are GUIDs, and the email has no verdict": {
			answer: script{idToken: claims{"tid": "t", "oid": "o", "preferred_username": kim, "email": kim, "groups": []string{guid}}}, teams: member, admin: true,
		},
		"Entra: app roles": {answer: script{idToken: claims{"roles": []string{"vision"}}}, groupsClaim: "roles", teams: member},
		"Keycloak: whole paths, direct memberships only": {
			answer: script{idToken: claims{"azp": "berth", "groups": []string{"/speech/leads", "/vision/interns"}}}, teams: []string{"speech lead"},
		},
		"Okta: a thin ID token": {
			answer: script{userinfo: claims{"email": kim, "email_verified": true, "groups": []string{"Everyone", "vision"}}}, teams: member, admin: true,
		},
		"Google: no groups": {answer: script{idToken: claims{"hd": "example.org", "email": kim, "email_verified": true}}, admin: true},
		"Dex: an opaque subject": {
			answer: script{idToken: claims{"sub": "CgNraW0SBWxvY2Fs", "groups": []string{"vision"}}}, teams: member,
		},
		"Authentik: the email is unverified": {
			answer: script{idToken: claims{"email": kim, "email_verified": false, "groups": []string{"vision"}}}, teams: member,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			_, err := s.db.Exec(t.Context(), "UPDATE teams SET oidc_groups = $1 WHERE name = 'vision'", []string{guid, "vision", "/vision"})
			require.NoError(t, err)
			s.config.GroupsClaim = c.groupsClaim
			s.restart()

			person := s.actorOf(s.logIn(c.answer))
			assert.Equal(t, c.teams, teams(person))
			assert.Equal(t, c.admin, person.Admin)
		})
	}
}

func TestAHostedDomainIsTakenFromTheIDTokenAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.HostedDomains = []string{"example.org"}
	s.restart()
	for _, answer := range []script{
		{idToken: claims{"email": "ada@example.org"}},
		{idToken: claims{"email": "ada@example.org", "hd": "other.example"}},
		{userinfo: claims{"hd": "example.org"}},
	} {
		_, err := s.Finish(t.Context(), s.visit("/", answer))
		requireCode(t, problem.Unauthenticated, err)
	}
	s.requireProblem(auth.BadToken, "BERTH_OIDC_HOSTED_DOMAINS")
	assert.Equal(t, "ada", s.signIn(claims{"hd": "Example.org"}).Name)
}

func TestANewKeyWorksAtOnceAndAWithdrawnOneIsDropped(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.signIn(nil)
	old := &jose.SigningKey{Algorithm: jose.ES256, Key: s.provider.rotate(t)}
	s.signIn(nil)
	_, err := s.Finish(t.Context(), s.visit("/", script{key: old}))
	requireCode(t, problem.Unauthenticated, err)

	// Here no sign-in with the new key has the keys fetched again, so only their age can.
	old.Key = s.provider.rotate(t)
	s.clock.Advance(time.Hour)
	_, err = s.Finish(t.Context(), s.visit("/", script{key: old}))
	requireCode(t, problem.Unauthenticated, err)
}

func TestAnAuditorOverseesAndIsNoAdmin(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.AuditorGroups, s.config.AuditorEmails = []string{"/finance"}, []string{"finn@example.org"}
	s.restart()
	assert.False(t, s.signIn(claims{"email": "finn@example.org", "email_verified": false}).Oversees())

	for _, idToken := range []claims{{"sub": "a", "groups": "/finance"}, {"sub": "b", "email": "finn@example.org"}} {
		auditor := s.signIn(idToken)
		assert.True(t, auditor.Oversees())
		_, err := org.New(s.db).CreateTeam(t.Context(), auditor, org.TeamInput{Name: "audit"})
		requireCode(t, problem.Forbidden, err)
	}
}

func TestEntrasTenantAndObjectIDsAreKeptWithTheSignIn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.signIn(claims{"tid": "tenant-1", "oid": "object-2"})
	assert.Equal(t, 1, s.count("audit_events WHERE action = 'auth.sign_in' AND after->>'tid' = 'tenant-1' AND after->>'oid' = 'object-2'"))
}
