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

// PersonalToken acts as the person who approved it.
type PersonalToken struct {
	ID        int64
	Name      string
	CreatedAt time.Time
	// Token is set only when it is made.
	Token string
}

type auditedToken struct {
	ID   int64  `json:"id,omitempty"`
	Name string `json:"name"`
}

func insertPersonalToken(ctx context.Context, tx *change.Tx, personID int64, name string) (PersonalToken, error) {
	person, err := org.ActorOf(ctx, tx, personID)
	if err != nil {
		return PersonalToken{}, err
	}
	token := PersonalToken{Name: name, CreatedAt: tx.Now(), Token: newSecret(personalPrefix)}
	token.ID, err = authdb.New(tx).InsertPersonalToken(ctx, authdb.InsertPersonalTokenParams{
		Hash: hash(token.Token), PrincipalID: personID, Name: name, CreatedAt: token.CreatedAt,
	})
	if err != nil {
		return PersonalToken{}, fmt.Errorf("store a token: %w", err)
	}
	return token, tx.AuditAs(ctx, person, change.Event{Subject: org.PrincipalSubject(personID), After: auditedToken{token.ID, name}})
}

func (a *Auth) fromPersonalToken(ctx context.Context, token string) (access.Actor, error) {
	row, err := authdb.New(a.db).GetPersonalToken(ctx, hash(token))
	switch {
	case err != nil:
		return access.Actor{}, lookupError(err, "This personal token is not known.")
	case row.RevokedAt != nil:
		return access.Actor{}, problem.New(problem.Unauthenticated, "This personal token was revoked.")
	}
	return a.person(ctx, row.ID, a.config.rightsOf(row.Groups, row.Email, row.EmailUnverified))
}

// PersonalTokens lists a person's own tokens that are not revoked, newest first.
func (a *Auth) PersonalTokens(ctx context.Context, actor access.Actor) ([]PersonalToken, error) {
	if err := a.db.Check(ctx, actor, "token.list", actor.RequireKind(access.Person)); err != nil {
		return nil, err
	}
	rows, err := authdb.New(a.db).ListPersonalTokens(ctx, actor.ID)
	if err != nil {
		return nil, fmt.Errorf("list personal tokens: %w", err)
	}
	tokens := make([]PersonalToken, len(rows))
	for i, row := range rows {
		tokens[i] = PersonalToken{ID: row.ID, Name: row.Name, CreatedAt: row.CreatedAt}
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
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(actor.ID), Before: auditedToken{id, name}})
	})
}
