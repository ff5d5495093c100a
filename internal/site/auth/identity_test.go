package auth_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/org"
)

func TestTheSameSubjectWithANewEmailIsTheSamePerson(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.signIn(claims{"name": "Ada", "email": "ada@example.org"})
	s.signIn(claims{"name": "Ada King", "email": "king@example.org"})

	people, err := org.New(s.db).People(t.Context(), admin)
	require.NoError(t, err)
	assert.Equal(t, []org.Person{{ID: first.ID, Name: "Ada King", Email: "king@example.org"}}, people)
}

func TestAnotherSubjectWithAKnownEmailIsAnotherPerson(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ada := s.signIn(claims{"email": "ada@example.org", "groups": []string{"/vision"}})
	other := s.signIn(claims{"sub": "other", "email": "ada@example.org"})
	assert.NotEqual(t, ada.ID, other.ID)
	assert.Empty(t, other.Teams)
}

func TestAnotherIssuerEndsLoginsAndHasItsOwnPeople(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	login := s.logIn(script{})
	ada := s.actorOf(login)

	s.provider = newFakeProvider(t)
	s.config.Issuer = s.provider.URL
	s.restart()
	_, err := s.FromLogin(t.Context(), login.Token)
	requireCode(t, problem.Unauthenticated, err)
	assert.NotEqual(t, ada.ID, s.signIn(nil).ID)
}

func TestWithoutAGroupsClaimAPersonSignsInWithNoTeam(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ada := s.signIn(claims{"name": "Ada", "email": "ada@example.org"})
	assert.NoError(t, ada.RequireViewer())
	assert.Empty(t, ada.Teams)
	assert.False(t, ada.Admin)
	assert.Equal(t, "Ada (ada@example.org)", s.requireProblem(auth.NoGroups, "BERTH_OIDC_GROUPS_CLAIM").Who)
}

func TestASiteThatUsesNoGroupsMissesNoClaim(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, err := s.db.Exec(t.Context(), "DELETE FROM teams")
	require.NoError(t, err)
	_, err = s.db.Exec(t.Context(), "INSERT INTO teams (name, oidc_groups) VALUES ('everyone', '{*}')")
	require.NoError(t, err)
	s.config.AdminGroups = nil
	s.restart()
	assert.Equal(t, []string{"everyone member"}, teams(s.signIn(nil)))
	assert.Empty(t, s.problems())
}

func TestEntrasOverageLeavesMembershipsAsTheyWere(t *testing.T) {
	t.Parallel()
	for name, overage := range map[string]claims{
		"claim names": {"_claim_names": claims{"groups": "src1"}, "_claim_sources": claims{"src1": claims{"endpoint": "https://graph.example/groups"}}},
		"hasgroups":   {"hasgroups": true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.signIn(claims{"groups": []string{"/vision"}})
			ada := s.actorOf(s.logIn(script{idToken: overage, userinfo: claims{"groups": []string{"/speech", "/ops"}}}))
			assert.Equal(t, []string{"vision member"}, teams(ada))
			assert.False(t, ada.Admin)
			s.requireProblem(auth.GroupsOverage, "200")
		})
	}
}

func TestGroupsGiveTeamsAndRoles(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, step := range []struct {
		name   string
		groups any
		want   []string
	}{
		{"a list", []string{"/speech/leads", "/vision", "/other"}, []string{"vision member", "speech lead"}},
		{"one string", "/speech", []string{"speech member"}},
		{"absent keeps them", nil, []string{"speech member"}},
		{"unreadable keeps them", 7, []string{"speech member"}},
		{"empty clears them", []string{}, nil},
		{"only whole paths match", []string{"vision", "/vision/interns", "/VISION", "/vision\x00"}, nil},
	} {
		assert.Equal(t, step.want, teams(s.signIn(claims{"groups": step.groups})), step.name)
	}
}

func TestTheGroupsClaimCanHaveAnotherName(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.GroupsClaim = "roles"
	s.restart()
	assert.Equal(t, []string{"speech member"}, teams(s.signIn(claims{"groups": "/vision", "roles": "/speech"})))
}

func TestUserinfoFillsOnlyWhatTheIDTokenLacks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	kim := s.actorOf(s.logIn(script{
		idToken:  claims{"name": "Kim"},
		userinfo: claims{"name": "Someone else", "email": "kim@example.org", "groups": []string{"/vision"}},
	}))
	assert.Equal(t, "Kim", kim.Name)
	assert.Equal(t, []string{"vision member"}, teams(kim))
	assert.True(t, kim.Admin)
}

func TestFailingUserinfoStopsASignInOnlyIfTheEmailIsMissing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	login := s.logIn(script{idToken: claims{"email": "kim@example.org", "groups": "/vision"}, userinfoDown: true})
	s.requireProblem(auth.UserinfoFailed, "502")

	_, err := s.Finish(t.Context(), s.visit("/", script{userinfoDown: true}))
	requireCode(t, problem.Unavailable, err)
	assert.True(t, s.actorOf(login).Admin, "the known email stays")
}

func TestWhoIsAnAdmin(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const kim = "kim@example.org"
	for name, c := range map[string]struct {
		idToken, userinfo claims
		want              bool
	}{
		"group":                     {idToken: claims{"groups": []string{"/ops"}}, want: true},
		"email, with no verdict":    {idToken: claims{"email": "Kim@Example.org"}, want: true},
		"email, verified in text":   {idToken: claims{"email": kim, "email_verified": "true"}, want: true},
		"email, unverified":         {idToken: claims{"email": kim, "email_verified": false}},
		"email, unverified in text": {idToken: claims{"email": kim, "email_verified": "false"}},
		"unverified in userinfo":    {idToken: claims{"email": kim}, userinfo: claims{"email": kim, "email_verified": false}},
		"a verdict without email":   {idToken: claims{"email_verified": true}, userinfo: claims{"email": kim, "email_verified": false}},
		"a Kelvin sign for the k":   {idToken: claims{"email": "\u212aim@example.org"}},
		"the email as a name":       {idToken: claims{"name": kim, "preferred_username": kim}},
	} {
		c.idToken["sub"] = name
		assert.Equal(t, c.want, s.actorOf(s.logIn(script{idToken: c.idToken, userinfo: c.userinfo})).Admin, name)
	}
}

func TestAdminsSeeWhyAnUnverifiedEmailGrantsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	kim := s.signIn(claims{"email": "kim@example.org", "email_verified": false, "groups": "/vision"})
	s.requireProblem(auth.UnverifiedEmail, "BERTH_ADMIN_EMAILS")
	_, err := s.Problems(t.Context(), kim)
	requireCode(t, problem.Forbidden, err)
}

func TestAChangedSettingTakesAdminAwayFromALiveLogin(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	login := s.logIn(script{idToken: claims{"groups": "/ops"}})
	require.True(t, s.actorOf(login).Admin)

	s.config.AdminGroups = []string{"/platform"}
	s.restart()
	assert.False(t, s.actorOf(login).Admin)
	assert.False(t, s.actorOf(login).Admin)
	assert.Equal(t, 2, s.count("audit_events WHERE action = 'principal.set_admin'"))
}

func TestAUnixNameStaysWithWhoeverHadItFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.signIn(claims{"groups": "/vision", "preferred_username": "ada"})
	require.Zero(t, s.count("unix_users"), "no claim is trusted unless it is chosen")

	s.config.UnixClaim = "preferred_username"
	s.restart()
	s.signIn(claims{"name": "Ada", "groups": "/vision", "preferred_username": "old"})
	s.signIn(claims{"name": "Ada", "groups": "/vision", "preferred_username": "ada"})
	s.signIn(claims{"sub": "bo", "name": "Bo", "groups": "/vision", "preferred_username": "ada"})

	members, err := org.New(s.db).Members(t.Context(), admin, "vision")
	require.NoError(t, err)
	require.Len(t, members, 2)
	assert.Equal(t, []string{"ada"}, members[0].UnixUsers)
	assert.Empty(t, members[1].UnixUsers)
	assert.Equal(t, "Bo", s.requireProblem(auth.UnixName, "already belongs to Ada").Who)
}

func TestANameFromTheProviderBecomesOneLine(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "Ada King", newSite(t).signIn(claims{"name": " Ada\x00\nKing ", "email": "a\x00@example.org"}).Name)
}
