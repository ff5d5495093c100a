package auth

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// LoginLifetime is never extended: it bounds how long a change at the provider goes unseen.
const LoginLifetime = 12 * time.Hour

// Login is a finished sign-in.
type Login struct {
	// Token goes in a cookie.
	Token     string
	ExpiresAt time.Time
	// ReturnTo is a path in the portal.
	ReturnTo string
}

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
			Hash: hash(login.Token), PrincipalID: id, CreatedAt: tx.Now(), ExpiresAt: login.ExpiresAt,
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
	if tenant, object := oneLine(said.text("tid"), problem.MaxText), oneLine(said.text("oid"), problem.MaxText); tenant != "" && object != "" {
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

// FromLogin is the person whom a login's token stands for, with the teams and
// rights that they have under today's settings.
func (a *Auth) FromLogin(ctx context.Context, token string) (access.Actor, error) {
	person, err := authdb.New(a.db).GetLogin(ctx, hash(token), a.config.Issuer, a.db.Now())
	if change.IsMissing(err) {
		return access.Actor{}, problem.New(problem.Unauthenticated, "You are signed out. Sign in again.")
	}
	if err != nil {
		return access.Actor{}, fmt.Errorf("load a login: %w", err)
	}
	if err := a.admit(access.Actor{Kind: access.Person, ID: person.ID}); err != nil {
		return access.Actor{}, err
	}
	if a.stale(person.UsedAt) {
		if err := authdb.New(a.db).TouchLogin(ctx, a.db.Now(), person.LoginID); err != nil {
			return access.Actor{}, fmt.Errorf("note a login's use: %w", err)
		}
	}
	return a.person(ctx, person.ID, a.config.rightsOf(person.Groups, person.Email, person.EmailUnverified))
}

// person is a person's actor. It stores whether they are an admin, if that has changed.
func (a *Auth) person(ctx context.Context, id int64, has rights) (access.Actor, error) {
	actor, err := org.ActorOf(ctx, a.db, id)
	if err != nil {
		return access.Actor{}, err
	}
	if actor.Auditor = has.auditor; has.admin != actor.Admin {
		err := a.db.Do(ctx, access.AsSystem(), "principal.set_admin", func(tx *change.Tx) error {
			return org.SetAdmin(ctx, tx, actor.ID, has.admin)
		})
		if err != nil {
			return access.Actor{}, err
		}
		actor.Admin = has.admin
	}
	return actor, nil
}

// SignOut ends one of the actor's logins. Doing it again changes nothing.
func (a *Auth) SignOut(ctx context.Context, actor access.Actor, token string) error {
	return a.db.Do(ctx, actor, "auth.sign_out", func(tx *change.Tx) error {
		if err := actor.RequireKind(access.Person); err != nil {
			return err
		}
		ended, err := authdb.New(tx).DeleteLogin(ctx, hash(token), actor.ID)
		if err != nil || ended == 0 {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(actor.ID)})
	})
}

// ActiveLogin is a browser that is signed in.
type ActiveLogin struct {
	ID                   int64
	CreatedAt, ExpiresAt time.Time
	UsedAt               *time.Time
	// Current marks the one that asks.
	Current bool
}

// Logins lists a person's own logins, newest first. The token, if they ask from a login, is that one's.
func (a *Auth) Logins(ctx context.Context, actor access.Actor, token string) ([]ActiveLogin, error) {
	if err := a.db.Check(ctx, actor, "login.list", actor.RequireKind(access.Person)); err != nil {
		return nil, err
	}
	rows, err := authdb.New(a.db).ListLogins(ctx, hash(token), actor.ID, a.db.Now())
	if err != nil {
		return nil, fmt.Errorf("list logins: %w", err)
	}
	logins := make([]ActiveLogin, len(rows))
	for i, row := range rows {
		logins[i] = ActiveLogin(row)
	}
	return logins, nil
}

// RevokeLogin signs one of a person's own browsers out.
func (a *Auth) RevokeLogin(ctx context.Context, actor access.Actor, id int64) error {
	return a.db.Do(ctx, actor, "login.revoke", func(tx *change.Tx) error {
		if err := actor.RequireKind(access.Person); err != nil {
			return err
		}
		switch ended, err := authdb.New(tx).DeleteLoginByID(ctx, id, actor.ID); {
		case err != nil:
			return fmt.Errorf("end login %d: %w", id, err)
		case ended == 0:
			return problem.New(problem.NotFound, "You have no login %d, or it has already ended.", id)
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(actor.ID), Before: fmt.Sprint("login ", id)})
	})
}

// EndAccess ends all of a person's logins and tokens. The caller checks permission, and audits.
func EndAccess(ctx context.Context, tx *change.Tx, personID int64) (logins, tokens int64, err error) {
	q := authdb.New(tx)
	// This waits for a terminal that is collecting its token, which is then revoked with the rest.
	if err := q.DeleteTerminalLoginsOf(ctx, personID); err != nil {
		return 0, 0, fmt.Errorf("end approved terminal logins: %w", err)
	}
	if logins, err = q.DeleteLoginsOf(ctx, personID); err != nil {
		return 0, 0, fmt.Errorf("end logins: %w", err)
	}
	if tokens, err = q.RevokeTokens(ctx, tx.Now(), personID); err != nil {
		return 0, 0, fmt.Errorf("revoke tokens: %w", err)
	}
	return logins, tokens, nil
}

// Prune deletes expired logins and attempts, and old sign-in problems. None of
// them counts any longer, so it leaves no audit event.
func (a *Auth) Prune(ctx context.Context, actor access.Actor) error {
	return a.db.Do(ctx, actor, "auth.prune", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		q := authdb.New(tx)
		if err := q.PruneLogins(ctx, tx.Now()); err != nil {
			return fmt.Errorf("prune logins: %w", err)
		}
		if err := q.PruneAttempts(ctx, tx.Now()); err != nil {
			return fmt.Errorf("prune sign-in attempts: %w", err)
		}
		if err := q.PruneTerminalLogins(ctx, tx.Now()); err != nil {
			return fmt.Errorf("prune terminal logins: %w", err)
		}
		if err := q.PruneExpiryWarnings(ctx, tx.Now()); err != nil {
			return fmt.Errorf("prune expiry warnings: %w", err)
		}
		return q.PruneProblems(ctx, tx.Now().Add(-problemLifetime))
	})
}
