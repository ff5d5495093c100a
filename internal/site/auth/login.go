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

// FromLogin is the person whom a login's token stands for, with the teams and
// rights that they have under today's settings.
func (a *Auth) FromLogin(ctx context.Context, token string) (access.Actor, error) {
	person, err := authdb.New(a.db).GetLogin(ctx, Hash(token), a.config.Issuer, a.db.Now())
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
		ended, err := authdb.New(tx).DeleteLogin(ctx, Hash(token), actor.ID)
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
	rows, err := authdb.New(a.db).ListLogins(ctx, Hash(token), actor.ID, a.db.Now())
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
