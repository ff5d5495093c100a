package auth_test

import (
	"encoding/hex"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
)

func (s *site) bearer(token string) access.Actor {
	s.t.Helper()
	actor, err := s.FromBearer(s.t.Context(), token)
	require.NoError(s.t, err)
	return actor
}

func (s *site) requireRefused(token, cause string) {
	s.t.Helper()
	_, err := s.FromBearer(s.t.Context(), token)
	requireCode(s.t, problem.Unauthenticated, err)
	require.ErrorContains(s.t, err, cause)
}

func (s *site) joinToken(in auth.JoinTokenInput) auth.JoinToken {
	s.t.Helper()
	token, err := s.CreateJoinToken(s.t.Context(), admin, in)
	require.NoError(s.t, err)
	return token
}

func (s *site) enroll(actor access.Actor, node string) (token string, err error) {
	ctx := s.t.Context()
	err = s.db.Do(ctx, actor, "node.enroll", func(tx *change.Tx) error {
		var id int64
		err := tx.QueryRow(ctx, `INSERT INTO nodes (name, enrolled_at) VALUES ($1, $2)
			ON CONFLICT (lower(name)) DO UPDATE SET name = excluded.name RETURNING id`, node, tx.Now()).Scan(&id)
		if err == nil {
			token, err = auth.Enroll(ctx, tx, id)
		}
		return err
	})
	return token, err
}

func TestTheBootstrapTokenIsOneAdminWhileItIsSet(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var first sync.WaitGroup
	for range 4 {
		first.Go(func() {
			actor, err := s.FromBearer(t.Context(), bootstrapToken)
			assert.NoError(t, err)
			assert.Equal(t, access.Bootstrap, actor.Kind)
			assert.True(t, actor.Admin)
		})
	}
	first.Wait()
	assert.Equal(t, 1, s.count("principals"))
	s.requireRefused(bootstrapToken[1:], "not known")

	s.config.BootstrapToken = ""
	s.restart()
	s.requireRefused(bootstrapToken, "not known")
	s.requireRefused("", "not known")
}

func TestAServiceAccountIsAMemberOfItsTeamUntilRevoked(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	lead := s.signIn(claims{"groups": "/vision/leads"})
	input := auth.ServiceAccountInput{Name: "ci", Team: "VISION", UnixUsers: []string{"runner", "runner"}}
	account, err := s.CreateServiceAccount(ctx, lead, input)
	require.NoError(t, err)

	ci := s.bearer(account.Token)
	assert.Equal(t, access.Actor{Kind: access.ServiceAccount, ID: account.ID, Name: "ci", Scope: access.Full, Teams: ci.Teams, Zone: time.UTC}, ci)
	assert.Equal(t, []string{"vision member"}, teams(ci))
	listed, err := s.ServiceAccounts(ctx, ci, "vision")
	require.NoError(t, err)
	require.Len(t, listed, 1)
	assert.Equal(t, []string{"runner"}, listed[0].UnixUsers)
	assert.Empty(t, listed[0].Token)

	_, err = s.CreateServiceAccount(ctx, lead, input)
	requireCode(t, problem.Conflict, err)
	assert.Equal(t, 1, s.count("tokens"))

	require.NoError(t, s.RevokeServiceAccount(ctx, lead, account.ID))
	s.requireRefused(account.Token, "revoked")
	requireCode(t, problem.NotFound, s.RevokeServiceAccount(ctx, lead, account.ID))
	requireCode(t, problem.NotFound, s.RevokeServiceAccount(ctx, admin, lead.ID))
	_, err = s.CreateServiceAccount(ctx, lead, input)
	assert.NoError(t, err, "its Unix name is free again")
}

func TestOnlyLeadsAndAdminsManageTokens(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	input := auth.ServiceAccountInput{Name: "ci", Team: "vision"}
	account, err := s.CreateServiceAccount(ctx, admin, input)
	require.NoError(t, err)
	join := s.joinToken(auth.JoinTokenInput{})
	outsider := s.signIn(claims{"sub": "bo", "groups": "/speech/leads"})

	for _, actor := range []access.Actor{s.signIn(claims{"groups": "/vision"}), outsider, s.bearer(account.Token), s.bearer(join.Token)} {
		_, err = s.CreateServiceAccount(ctx, actor, input)
		requireCode(t, problem.Forbidden, err)
		requireCode(t, problem.Forbidden, s.RevokeServiceAccount(ctx, actor, account.ID))
		_, err = s.CreateJoinToken(ctx, actor, auth.JoinTokenInput{})
		requireCode(t, problem.Forbidden, err)
		requireCode(t, problem.Forbidden, s.RevokeJoinToken(ctx, actor, join.ID))
		_, err = s.JoinTokens(ctx, actor)
		requireCode(t, problem.Forbidden, err)
	}
	assert.Equal(t, 16, s.count("audit_events WHERE denied"))
	_, err = s.ServiceAccounts(ctx, outsider, "vision")
	requireCode(t, problem.Forbidden, err)
}

func TestBadInputForATokenNamesItsField(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for field, in := range map[string]auth.ServiceAccountInput{
		"name":       {Name: " ", Team: "vision"},
		"team":       {Name: "ci", Team: "nobody"},
		"unix_users": {Name: "ci", Team: "vision", UnixUsers: []string{"ok", "two words"}},
	} {
		_, err := s.CreateServiceAccount(t.Context(), admin, in)
		assert.Equal(t, field, problem.From(err).Field)
	}
	for _, c := range []struct {
		field string
		in    auth.JoinTokenInput
	}{
		{"expires_in", auth.JoinTokenInput{ExpiresIn: "24"}},
		{"expires_in", auth.JoinTokenInput{ExpiresIn: "open"}},
		{"uses", auth.JoinTokenInput{Uses: new(0)}},
		{"uses", auth.JoinTokenInput{Uses: new(2_000_000)}},
	} {
		_, err := s.CreateJoinToken(t.Context(), admin, c.in)
		assert.Equal(t, c.field, problem.From(err).Field)
	}
	assert.Zero(t, s.count("principals")+s.count("unix_users")+s.count("join_tokens"))
}

func TestAJoinTokenSaysWhyItNoLongerWorks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	daily, once, revoked := s.joinToken(auth.JoinTokenInput{}), s.joinToken(auth.JoinTokenInput{Uses: new(1)}), s.joinToken(auth.JoinTokenInput{})
	s.joinToken(auth.JoinTokenInput{ExpiresIn: "30d"})
	_, err := s.enroll(s.bearer(once.Token), "gpu01")
	require.NoError(t, err)
	require.NoError(t, s.RevokeJoinToken(t.Context(), admin, revoked.ID))
	s.clock.Advance(24*time.Hour - time.Second)
	assert.Equal(t, daily.ID, s.bearer(daily.Token).ID)
	s.clock.Advance(time.Second)

	s.requireRefused(daily.Token, "expired")
	s.requireRefused(once.Token, "used up")
	s.requireRefused(revoked.Token, "revoked")
	states := func() (states []auth.JoinTokenState) {
		tokens, err := s.JoinTokens(t.Context(), admin)
		require.NoError(t, err)
		for _, token := range tokens {
			states = append(states, token.State)
		}
		return states
	}
	assert.Equal(t, []auth.JoinTokenState{auth.Usable, auth.Revoked, auth.UsedUp, auth.Expired}, states())
	s.clock.Advance(7 * 24 * time.Hour)
	assert.Equal(t, []auth.JoinTokenState{auth.Usable}, states())
}

func TestNodesThatRaceGetNoMoreUsesThanThereAre(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	actor := s.bearer(s.joinToken(auth.JoinTokenInput{Uses: new(3)}).Token)
	var nodes sync.WaitGroup
	var refused atomic.Int32
	for i := range 10 {
		nodes.Go(func() {
			if _, err := s.enroll(actor, fmt.Sprint("gpu", i)); problem.Is(err, problem.Unauthenticated) {
				refused.Add(1)
			}
		})
	}
	nodes.Wait()
	assert.EqualValues(t, 7, refused.Load())
	assert.Equal(t, 3, s.count("node_tokens"))
}

func TestEnrollingAgainReplacesANodesToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	join := s.bearer(s.joinToken(auth.JoinTokenInput{}).Token)
	old, err := s.enroll(join, "gpu01")
	require.NoError(t, err)
	current, err := s.enroll(join, "gpu01")
	require.NoError(t, err)

	s.requireRefused(old, "Enrol again")
	node := s.bearer(current)
	assert.Equal(t, access.Actor{Kind: access.Node, ID: 1, Name: "gpu01", Zone: time.UTC}, node)
	for _, actor := range []access.Actor{node, admin} {
		_, err = s.enroll(actor, "gpu02")
		requireCode(t, problem.Forbidden, err)
	}
}

func TestNoSecretIsStoredOrWorksAsAnotherKind(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	login, join := s.logIn(script{}), s.joinToken(auth.JoinTokenInput{})
	account, err := s.CreateServiceAccount(t.Context(), s.bearer(bootstrapToken), auth.ServiceAccountInput{Name: "ci", Team: "vision"})
	require.NoError(t, err)
	node, err := s.enroll(s.bearer(join.Token), "gpu01")
	require.NoError(t, err)
	state := s.visit("/", script{}).State

	var stored string
	for _, table := range []string{"audit_events", "principals", "logins", "sign_in_attempts", "sign_in_problems", "tokens", "join_tokens", "node_tokens"} {
		var rows string
		require.NoError(t, s.db.QueryRow(t.Context(), "SELECT string_agg(t::text, '') FROM "+table+" t").Scan(&rows), table)
		stored += rows
	}
	for _, secret := range []string{login.Token, join.Token, account.Token, node, state, bootstrapToken, clientSecret} {
		assert.NotContains(t, stored, secret)
		assert.NotContains(t, stored, hex.EncodeToString([]byte(secret)))
	}
	s.requireRefused(login.Token, "not known")
	_, err = s.FromLogin(t.Context(), account.Token)
	requireCode(t, problem.Unauthenticated, err)
}
