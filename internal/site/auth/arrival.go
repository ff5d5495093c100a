package auth

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

func (a *Auth) logIn(ctx context.Context, got answer) (Login, error) {
	who := got.identity(a.config)
	login := Login{Token: newSecret(loginPrefix)}
	var actor access.Actor
	err := a.db.Do(ctx, access.AsSystem(), "auth.sign_in", func(tx *change.Tx) error {
		id, err := org.PutPerson(ctx, tx, who)
		if err != nil {
			return err
		}
		if err := org.NoteSignIn(ctx, tx, id); err != nil {
			return err
		}
		login.ExpiresAt = tx.Now().Add(LoginLifetime)
		err = authdb.New(tx).InsertLogin(ctx, authdb.InsertLoginParams{
			Hash: Hash(login.Token), PrincipalID: id, CreatedAt: tx.Now(), ExpiresAt: login.ExpiresAt,
		})
		if err != nil {
			return fmt.Errorf("store a login: %w", err)
		}
		if err := a.noteProblems(ctx, tx, got, who); err != nil {
			return err
		}
		actor = access.Actor{Kind: access.Person, ID: id, Name: who.Name}
		return tx.AuditAs(ctx, actor, signInEvent(id, got.claims))
	})
	if err == nil {
		err = a.takeUnixName(ctx, actor.ID, got, who)
	}
	if err != nil {
		return Login{}, err
	}
	return login, nil
}

// signInEvent keeps Entra's tenant and object ids. Its subject differs for each
// application, so only they say who a person is in the directory.
func signInEvent(personID int64, said claims) change.Event {
	event := change.Event{Subject: org.PrincipalSubject(personID)}
	if tenant, object := storable(said.text("tid")), storable(said.text("oid")); tenant != "" && object != "" {
		event.After = struct {
			Tenant string `json:"tid"`
			Object string `json:"oid"`
		}{tenant, object}
	}
	return event
}

// noteProblems records what is amiss, but does not stop a sign-in.
func (a *Auth) noteProblems(ctx context.Context, tx *change.Tx, got answer, who org.Identity) error {
	teamsUseGroups, err := authdb.New(tx).AnyTeamHasGroups(ctx)
	if err != nil {
		return fmt.Errorf("look for teams with groups: %w", err)
	}
	var found []*failure
	switch claim := a.config.GroupsClaim; {
	case got.claims.overage(claim):
		found = append(found, fail(GroupsOverage, "The provider left the groups out because there are too many (Entra stops at 200), so memberships stay as they were. "+
			"Have it send only the groups assigned to the application, or set BERTH_OIDC_GROUPS_CLAIM=roles."))
	case who.Groups == nil && (teamsUseGroups || len(a.config.AdminGroups) > 0):
		found = append(found, fail(NoGroups, "Neither the ID token nor userinfo has a claim %q with group names, so memberships stay as they were. "+
			"Check the provider's mapping, BERTH_OIDC_SCOPES and BERTH_OIDC_GROUPS_CLAIM.", claim))
	}
	if who.EmailUnverified && listed(a.config.AdminEmails, who.Email) {
		found = append(found, fail(UnverifiedEmail, "The email is in BERTH_ADMIN_EMAILS, but the provider calls it unverified, so it makes nobody an admin. "+
			"Verify it there, or use BERTH_ADMIN_GROUPS."))
	}
	if got.userinfoFailure != nil {
		found = append(found, got.userinfoFailure)
	}
	for _, f := range found {
		if err := record(ctx, tx, tx.Now(), describe(who), f); err != nil {
			return err
		}
	}
	return nil
}

// takeUnixName has its own transaction, so that a refused name costs nobody their sign-in.
func (a *Auth) takeUnixName(ctx context.Context, principalID int64, got answer, who org.Identity) error {
	if a.config.UnixClaim == "" {
		return nil
	}
	names := got.claims.list(a.config.UnixClaim)
	if names == nil {
		return record(ctx, a.db, a.db.Now(), describe(who),
			fail(UnixName, "The provider sent no name in the claim %q, which BERTH_OIDC_UNIX_CLAIM asks for.", a.config.UnixClaim))
	}
	err := a.db.Do(ctx, access.AsSystem(), "auth.sign_in", func(tx *change.Tx) error {
		return org.SetUnixUsers(ctx, tx, principalID, *names)
	})
	if problem.Is(err, problem.Conflict) || problem.Is(err, problem.Invalid) {
		return record(ctx, a.db, a.db.Now(), describe(who),
			fail(UnixName, "The claim %q was not taken over: %s.", a.config.UnixClaim, problem.From(err).Message))
	}
	return err
}
