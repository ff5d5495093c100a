package auth

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

const (
	// LapseAfter is how long a person's tokens work after their last sign-in, so that a leaver's stop by themselves.
	LapseAfter = 30 * 24 * time.Hour
	// MaxPersonalTokens is how many tokens one person may have.
	MaxPersonalTokens = 200
	// MaxLifetime is the furthest that the expiry of a token or a service account may lie ahead.
	MaxLifetime = 730 * 24 * time.Hour
)

// PersonalToken acts as the person who made or approved it.
type PersonalToken struct {
	ID        int64
	Name      string
	Scope     access.Scope
	CreatedAt time.Time
	// ExpiresAt is nil for one that only lapses.
	ExpiresAt, UsedAt *time.Time
	// LapsesAt is put off by every sign-in.
	LapsesAt time.Time
	// Token is set only when it is made.
	Token string
}

// PersonalTokenInput asks for a token. ExpiresIn is a duration, or empty for no expiry.
type PersonalTokenInput struct{ Name, Scope, ExpiresIn string }

type auditedToken struct {
	ID        int64        `json:"id,omitempty"`
	Name      string       `json:"name"`
	Scope     access.Scope `json:"scope,omitempty"`
	ExpiresAt *time.Time   `json:"expires_at,omitempty"`
}

// CreatePersonalToken makes a token for a person who is signed in. No token
// can make another, which would outlast its revocation.
func (a *Auth) CreatePersonalToken(ctx context.Context, actor access.Actor, in PersonalTokenInput) (token PersonalToken, err error) {
	err = a.db.Do(ctx, actor, "token.create", func(tx *change.Tx) (err error) {
		if err := actor.RequireKind(access.Person); err != nil {
			return err
		}
		if actor.Scope != "" {
			return problem.New(problem.Forbidden, "A token cannot make another. Sign in to make one.")
		}
		wanted := PersonalToken{Name: strings.TrimSpace(in.Name)}
		if err := checkLabel(wanted.Name); err != nil {
			return err
		}
		if wanted.Scope, err = access.ParseScope(in.Scope); err != nil {
			return err
		}
		if in.ExpiresIn != "" {
			end, err := parseExpiry(in.ExpiresIn, tx.Now())
			if err != nil {
				return err
			}
			wanted.ExpiresAt = &end
		}
		token, err = insertPersonalToken(ctx, tx, actor.ID, wanted)
		return err
	})
	return token, err
}

func checkLabel(name string) error {
	if name == "" {
		return problem.Field("name", "is required")
	}
	return problem.CheckText("name", name)
}

func parseExpiry(text string, now time.Time) (time.Time, error) {
	life, err := period.ParseDuration(text)
	switch {
	case err != nil:
		return now, problem.Field("expires_in", "%v", err)
	case life == period.Open || life > MaxLifetime:
		return now, problem.Field("expires_in", "must be at most %s", period.Spoken(MaxLifetime))
	}
	return now.Add(life), nil
}

func insertPersonalToken(ctx context.Context, tx *change.Tx, personID int64, token PersonalToken) (PersonalToken, error) {
	person, err := org.ActorOf(ctx, tx, personID)
	if err != nil {
		return PersonalToken{}, err
	}
	secret := newSecret(personalPrefix)
	id, err := authdb.New(tx).InsertPersonalToken(ctx, authdb.InsertPersonalTokenParams{
		Hash: Hash(secret), PrincipalID: personID, Name: token.Name, Scope: string(token.Scope), CreatedAt: tx.Now(), ExpiresAt: token.ExpiresAt,
	})
	if err != nil {
		return PersonalToken{}, fmt.Errorf("store a token: %w", err)
	}
	all, err := listPersonalTokens(ctx, tx, personID, tx.Now())
	if err != nil {
		return PersonalToken{}, err
	}
	if len(all) > MaxPersonalTokens {
		return PersonalToken{}, problem.New(problem.Invalid, "A person may have at most %d tokens. Revoke one first.", MaxPersonalTokens)
	}
	token.ID, token.CreatedAt, token.LapsesAt, token.Token = id, tx.Now(), all[0].LapsesAt, secret
	return token, tx.AuditAs(ctx, person, change.Event{
		Subject: org.PrincipalSubject(personID), After: auditedToken{id, token.Name, token.Scope, token.ExpiresAt},
	})
}

func (a *Auth) fromPersonalToken(ctx context.Context, token string) (access.Actor, error) {
	q, now := authdb.New(a.db), a.db.Now()
	row, err := q.GetPersonalToken(ctx, Hash(token))
	switch {
	case err != nil:
		return access.Actor{}, lookupError(err, "This personal token is not known.")
	case row.RevokedAt != nil || row.DisabledAt != nil:
		return access.Actor{}, problem.New(problem.Unauthenticated, "This personal token was revoked.")
	case row.ExpiresAt != nil && !now.Before(*row.ExpiresAt):
		return access.Actor{}, problem.New(problem.Unauthenticated, "This personal token expired at %s.", row.ExpiresAt.UTC().Format(time.RFC3339))
	case now.Sub(row.SignedInAt) >= LapseAfter:
		return access.Actor{}, problem.New(problem.Unauthenticated,
			"This personal token has lapsed, as its owner has not signed in for %s. Sign in to the portal, and it works again.", period.Spoken(LapseAfter))
	}
	if a.stale(row.UsedAt) {
		if err := q.TouchToken(ctx, now, row.TokenID); err != nil {
			return access.Actor{}, fmt.Errorf("note a token's use: %w", err)
		}
	}
	actor, err := a.person(ctx, row.ID, a.config.rightsOf(row.Groups, row.Email, row.EmailUnverified))
	actor.Scope = access.Scope(row.Scope)
	return actor, err
}

// PersonalTokens lists a person's own tokens that are neither revoked nor expired, newest first.
func (a *Auth) PersonalTokens(ctx context.Context, actor access.Actor) ([]PersonalToken, error) {
	if err := a.db.Check(ctx, actor, "token.list", actor.RequireKind(access.Person)); err != nil {
		return nil, err
	}
	return listPersonalTokens(ctx, a.db, actor.ID, a.db.Now())
}

func listPersonalTokens(ctx context.Context, db authdb.DBTX, personID int64, now time.Time) ([]PersonalToken, error) {
	rows, err := authdb.New(db).ListPersonalTokens(ctx, personID, now)
	if err != nil {
		return nil, fmt.Errorf("list personal tokens: %w", err)
	}
	tokens := make([]PersonalToken, len(rows))
	for i, row := range rows {
		tokens[i] = PersonalToken{
			ID: row.ID, Name: row.Name, Scope: access.Scope(row.Scope), CreatedAt: row.CreatedAt,
			ExpiresAt: row.ExpiresAt, UsedAt: row.UsedAt, LapsesAt: row.SignedInAt.Add(LapseAfter),
		}
	}
	return tokens, nil
}

// RevokePersonalToken ends one of a person's own tokens.
func (a *Auth) RevokePersonalToken(ctx context.Context, actor access.Actor, id int64) error {
	return a.db.Do(ctx, actor, "token.revoke", func(tx *change.Tx) error {
		if err := actor.RequireKind(access.Person); err != nil {
			return err
		}
		name, err := authdb.New(tx).RevokePersonalToken(ctx, tx.Now(), id, actor.ID)
		if change.IsMissing(err) {
			return problem.New(problem.NotFound, "You have no token %d, or it is already revoked.", id)
		}
		if err != nil {
			return fmt.Errorf("revoke token %d: %w", id, err)
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(actor.ID), Before: auditedToken{ID: id, Name: name}})
	})
}
