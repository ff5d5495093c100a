package org_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

var admin = access.AsSystem()

type site struct {
	*org.Org
	t  *testing.T
	db *change.DB
}

func newSite(t *testing.T) site {
	t.Helper()
	db, _ := dbtest.New(t)
	return site{Org: org.New(db), t: t, db: db}
}

func (s site) putSettings(actor access.Actor, in org.SettingsInput) (changed bool, err error) {
	err = s.db.Do(s.t.Context(), actor, "org.apply", func(tx *change.Tx) error {
		changed, err = org.PutSettings(s.t.Context(), tx, in)
		return err
	})
	return changed, err
}

func (s site) putTeam(actor access.Actor, in org.TeamInput) (outcome change.Outcome, err error) {
	err = s.db.Do(s.t.Context(), actor, "org.apply", func(tx *change.Tx) error {
		_, outcome, err = org.PutTeam(s.t.Context(), tx, in)
		return err
	})
	return outcome, err
}

func (s site) mustPutTeam(in org.TeamInput) string {
	s.t.Helper()
	outcome, err := s.putTeam(admin, in)
	require.NoError(s.t, err)
	return outcome.String()
}

func (s site) person(name string, groups ...string) access.Actor {
	s.t.Helper()
	var id int64
	require.NoError(s.t, s.db.Do(s.t.Context(), admin, "auth.sign_in", func(tx *change.Tx) (err error) {
		id, err = org.PutPerson(s.t.Context(), tx, org.Identity{Issuer: "test", Subject: name, Name: name, Groups: &groups})
		return err
	}))
	return s.reload(access.Actor{ID: id})
}

func (s site) reload(actor access.Actor) access.Actor {
	s.t.Helper()
	actor, err := org.ActorOf(s.t.Context(), s.db, actor.ID)
	require.NoError(s.t, err)
	return actor
}

func (s site) audited(subject string) []string {
	s.t.Helper()
	rows, err := s.db.Query(s.t.Context(), "SELECT action FROM audit_events WHERE subject = $1 ORDER BY id", subject)
	require.NoError(s.t, err)
	actions, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(s.t, err)
	return actions
}

func TestSettingsChangeOnlyWhatIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, want := range []bool{true, false} {
		changed, err := s.putSettings(admin, org.SettingsInput{Currency: new("jpy"), Timezone: new("Asia/Tokyo")})
		require.NoError(t, err)
		assert.Equal(t, want, changed)
	}
	got, err := s.Settings(t.Context(), s.person("ada"))
	require.NoError(t, err)
	assert.Equal(t, "{{JPY 0} Asia/Tokyo 10 5 5m0s 168h0m0s 0s 336h0m0s 168h0m0s 0001-01-01 00:00:00 +0000 UTC false}", fmt.Sprint(got))
	assert.Equal(t, []string{"settings.update"}, s.audited("settings"))
}

func TestBadInputNamesItsKeyAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for field, in := range map[string]org.SettingsInput{
		"currency": {Currency: new("euro")}, "timezone": {Currency: new("EUR"), Timezone: new("Local")},
		"waiting_promises": {WaitingPromises: new(0)}, "working_percent": {WorkingPercent: new(101)},
	} {
		_, err := s.putSettings(admin, in)
		assert.Equal(t, field, problem.From(err).Field)
	}
	assert.Empty(t, s.audited("settings"))

	for field, in := range map[string]org.TeamInput{
		"name": {Name: "a/b"}, "cost_center": {Name: "a", CostCenter: new("x\ny")}, "monthly_budget": {Name: "a", MonthlyBudget: new("-1")},
		"oidc_groups": {Name: "a", OIDCGroups: &[]string{""}}, "oidc_lead_groups": {Name: "a", OIDCLeadGroups: &[]string{"\x00"}},
	} {
		_, err := s.putTeam(admin, in)
		assert.Equal(t, field, problem.From(err).Field)
	}
	teams, err := s.Teams(t.Context(), admin)
	require.NoError(t, err)
	assert.Empty(t, teams)
}

func TestOnlyAdminsChangeSettingsAndTeams(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.mustPutTeam(org.TeamInput{Name: "vision", OIDCLeadGroups: &[]string{"leads"}})
	lead := s.person("lee", "leads")
	_, err := s.putSettings(lead, org.SettingsInput{Currency: new("EUR")})
	assert.True(t, problem.Is(err, problem.Forbidden), err)
	_, err = s.putTeam(lead, org.TeamInput{Name: "vision", MonthlyBudget: new("1")})
	assert.True(t, problem.Is(err, problem.Forbidden), err)
	_, err = s.Teams(t.Context(), access.Actor{Kind: access.Node})
	assert.True(t, problem.Is(err, problem.Forbidden), err)
}

func TestPuttingATeamAuditsOnlyRealChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	assert.Equal(t, "created", s.mustPutTeam(org.TeamInput{Name: "Vision", CostCenter: new("CC-1"), OIDCGroups: &[]string{"b", "a"}, MonthlyBudget: new("5000")}))
	assert.Equal(t, "unchanged", s.mustPutTeam(org.TeamInput{Name: "vision", OIDCGroups: &[]string{"a", "b", "a"}, MonthlyBudget: new("5000.00")}))
	assert.Equal(t, "updated", s.mustPutTeam(org.TeamInput{Name: "VISION", OIDCGroups: new([]string(nil)), MonthlyBudget: new("")}))

	_, err := s.CreateTeam(t.Context(), admin, org.TeamInput{Name: "vision", CostCenter: new("CC-2")})
	assert.True(t, problem.Is(err, problem.Conflict), err)
	team, err := s.Team(t.Context(), admin, "vision")
	require.NoError(t, err)
	assert.Equal(t, org.Team{ID: team.ID, Name: "Vision", CostCenter: "CC-1", OIDCGroups: []string{}, OIDCLeadGroups: []string{}, Weight: decimal.New(1, 0)}, team)
	assert.Equal(t, []string{"team.create", "team.update"}, s.audited("team/Vision"))
}

func TestATeamPutTwiceAtOnceIsCreatedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var puts sync.WaitGroup
	for range 6 {
		puts.Go(func() {
			_, err := s.putTeam(admin, org.TeamInput{Name: "vision"})
			assert.NoError(t, err)
		})
	}
	puts.Wait()
	assert.Equal(t, []string{"team.create"}, s.audited("team/vision"))
}

func TestAnUnknownTeamIsAnsweredWithKnownOnes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, name := range []string{"g", "f", "e", "d", "c", "b", "a"} {
		s.mustPutTeam(org.TeamInput{Name: name})
	}
	for _, name := range []string{"visoin", "", "\x00"} {
		_, err := org.FindTeam(t.Context(), s.db, name)
		assert.Equal(t, "team", problem.From(err).Field)
		assert.ErrorContains(t, err, "a, b, c, d, e and 2 more")
		_, err = s.Team(t.Context(), admin, name)
		assert.True(t, problem.Is(err, problem.NotFound), err)
	}
}

func TestOnlyATeamsOwnPeopleSeeItsBudget(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.mustPutTeam(org.TeamInput{Name: "vision", OIDCGroups: &[]string{"vision"}, MonthlyBudget: new("5000")})
	for _, c := range []struct {
		actor access.Actor
		sees  bool
	}{{admin, true}, {s.person("ada", "vision"), true}, {s.person("bo"), false}} {
		team, err := s.Team(t.Context(), c.actor, "vision")
		require.NoError(t, err)
		assert.Equal(t, c.sees, team.MonthlyBudget != nil, c.actor.Name)
		teams, err := s.Teams(t.Context(), c.actor)
		require.NoError(t, err)
		assert.Equal(t, []org.Team{team}, teams)
	}
}

func TestATeamsNewGroupCountsWithoutANewSignIn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ada := s.person("ada", "vision")
	require.Empty(t, ada.Teams)
	s.mustPutTeam(org.TeamInput{Name: "vision", OIDCGroups: &[]string{"vision"}})
	assert.Equal(t, []access.Membership{{TeamID: 1, Team: "vision", Role: access.Member}}, s.reload(ada).Teams)
}

func TestEveryPersonAndNoServiceAccountIsInTheGroupStar(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	s.mustPutTeam(org.TeamInput{Name: "all", OIDCGroups: &[]string{org.Everyone}})
	s.mustPutTeam(org.TeamInput{Name: "ci"})
	var account access.Actor
	require.NoError(t, s.db.Do(ctx, admin, "service_account.create", func(tx *change.Tx) (err error) {
		account.ID, err = org.AddServiceAccount(ctx, tx, "nightly", 2)
		return err
	}))
	ada := s.person("ada")

	assert.Equal(t, []access.Membership{{TeamID: 1, Team: "all", Role: access.Member}}, ada.Teams)
	assert.Equal(t, []int64{2}, s.reload(account).TeamIDs())
	assert.ErrorContains(t, s.RemoveMember(ctx, admin, "all", ada.ID), "takes * out of the team's groups")
	_, err := s.putTeam(admin, org.TeamInput{Name: "all", OIDCLeadGroups: &[]string{org.Everyone}})
	assert.Equal(t, "oidc_lead_groups", problem.From(err).Field)
}

func TestALeadAddsAndRemovesMembersByHand(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	s.mustPutTeam(org.TeamInput{Name: "vision", OIDCLeadGroups: &[]string{"leads"}})
	lead, ada := s.person("lee", "leads"), s.person("ada")
	add := org.MemberInput{Team: "vision", PrincipalID: ada.ID}
	for range 2 {
		require.NoError(t, s.AddMember(ctx, lead, add))
	}
	members, err := s.Members(ctx, ada, "vision")
	require.NoError(t, err)
	assert.Equal(t, []org.Member{
		{ID: lead.ID, Kind: access.Person, Name: "lee", Role: access.Lead, UnixUsers: []string{}},
		{ID: ada.ID, Kind: access.Person, Name: "ada", Role: access.Member, ByHand: true, UnixUsers: []string{}},
	}, members)

	add.Lead = true
	assert.True(t, problem.Is(s.AddMember(ctx, s.reload(ada), add), problem.Forbidden))
	assert.True(t, problem.Is(s.RemoveMember(ctx, s.reload(ada), "vision", ada.ID), problem.Forbidden))
	require.NoError(t, s.AddMember(ctx, lead, add))
	assert.Equal(t, access.Lead, s.reload(ada).Teams[0].Role)

	require.NoError(t, s.RemoveMember(ctx, lead, "vision", ada.ID))
	assert.Empty(t, s.reload(ada).Teams)
	assert.ErrorContains(t, s.RemoveMember(ctx, admin, "vision", lead.ID), "identity provider")
	assert.Equal(t, []string{"team.create", "team.add_member", "team.add_member", "team.remove_member"}, s.audited("team/vision"))
}

func TestOnlyPeopleAreAddedByHand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.mustPutTeam(org.TeamInput{Name: "vision"})
	bootstrap, err := org.BootstrapActor(t.Context(), s.db)
	require.NoError(t, err)
	for _, id := range []int64{bootstrap.ID, 999} {
		assert.Equal(t, "person", problem.From(s.AddMember(t.Context(), admin, org.MemberInput{Team: "vision", PrincipalID: id})).Field)
	}
}

func TestAPersonsZoneIsTheirOwnOrElseTheOrganisations(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, err := s.putSettings(admin, org.SettingsInput{Timezone: new("Europe/Berlin")})
	require.NoError(t, err)
	ada := s.person("ada")
	require.NoError(t, s.SetZone(t.Context(), ada, "Asia/Tokyo"))
	assert.Equal(t, "timezone", problem.From(s.SetZone(t.Context(), ada, "Tokyo")).Field)
	assert.Equal(t, "Asia/Tokyo", s.reload(ada).Zone.String())
	require.NoError(t, s.SetZone(t.Context(), ada, ""))
	assert.Equal(t, "Europe/Berlin", s.reload(ada).Zone.String())
}
