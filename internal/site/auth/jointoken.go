package auth

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const (
	maxUses = 1_000_000
	// A token that no longer works is listed until it is this old.
	listedFor = 7 * 24 * time.Hour
)

// JoinTokenInput asks for a token with which nodes enrol.
type JoinTokenInput struct {
	// ExpiresIn is a duration, by default 24 hours.
	ExpiresIn string
	// Uses is nil for any number.
	Uses *int
}

// JoinTokenState says whether a join token works, or why not.
type JoinTokenState string

// The states, as people read them.
const (
	Usable  JoinTokenState = "usable"
	Revoked JoinTokenState = "revoked"
	UsedUp  JoinTokenState = "used up"
	Expired JoinTokenState = "expired"
)

// JoinToken lets nodes enrol, and nothing else.
type JoinToken struct {
	ID int64
	// Token is set by CreateJoinToken alone.
	Token                string
	State                JoinTokenState
	CreatedBy            string
	CreatedAt, ExpiresAt time.Time
	// Uses is nil for any number.
	Uses *int
	Used int
}

func joinToken(row authdb.JoinToken, now time.Time) JoinToken {
	token := JoinToken{
		ID: row.ID, State: Usable, CreatedBy: row.CreatedBy,
		CreatedAt: row.CreatedAt.UTC(), ExpiresAt: row.ExpiresAt.UTC(), Uses: row.Uses, Used: row.Used,
	}
	switch {
	case row.RevokedAt != nil:
		token.State = Revoked
	case row.Uses != nil && row.Used >= *row.Uses:
		token.State = UsedUp
	case !now.Before(row.ExpiresAt):
		token.State = Expired
	}
	return token
}

func (t JoinToken) requireUsable() error {
	if t.State != Usable {
		return problem.New(problem.Unauthenticated, "This join token is %s. An admin can create a new one.", t.State)
	}
	return nil
}

func joinTokenSubject(id int64) string { return fmt.Sprintf("join_token/%d", id) }

// CreateJoinToken makes a join token, for an admin.
func (a *Auth) CreateJoinToken(ctx context.Context, actor access.Actor, in JoinTokenInput) (JoinToken, error) {
	type audited struct {
		ExpiresAt time.Time `json:"expires_at"`
		Uses      *int      `json:"uses"`
	}
	secret := newSecret(joinPrefix)
	var token JoinToken
	err := a.db.Do(ctx, actor, "join_token.create", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		lifetime, err := in.check()
		if err != nil {
			return err
		}
		row, err := authdb.New(tx).InsertJoinToken(ctx, authdb.InsertJoinTokenParams{
			Hash: Hash(secret), CreatedBy: actor.Name, CreatedAt: tx.Now(), ExpiresAt: tx.Now().Add(lifetime), Uses: in.Uses,
		})
		if err != nil {
			return fmt.Errorf("store a join token: %w", err)
		}
		token = joinToken(row, tx.Now())
		return tx.Audit(ctx, change.Event{Subject: joinTokenSubject(row.ID), After: audited{token.ExpiresAt, token.Uses}})
	})
	if err != nil {
		return JoinToken{}, err
	}
	token.Token = secret
	return token, nil
}

func (in JoinTokenInput) check() (lifetime time.Duration, err error) {
	lifetime, err = period.ParseDuration(cmp.Or(in.ExpiresIn, "24h"))
	switch {
	case err != nil:
		return 0, problem.Field("expires_in", "%v", err)
	case lifetime == period.Open:
		return 0, problem.Field("expires_in", "a join token must expire: write it like 24h or 30d")
	case in.Uses != nil && (*in.Uses < 1 || *in.Uses > maxUses):
		return 0, problem.Field("uses", "must be from 1 to %d; leave it out for any number", maxUses)
	}
	return lifetime, nil
}

// JoinTokens lists those that work, and the others of the last week, the newest first.
func (a *Auth) JoinTokens(ctx context.Context, actor access.Actor) ([]JoinToken, error) {
	if err := actor.RequireOverseer(); err != nil {
		return nil, err
	}
	now := a.db.Now()
	rows, err := authdb.New(a.db).ListJoinTokens(ctx, now, now.Add(-listedFor))
	if err != nil {
		return nil, fmt.Errorf("list join tokens: %w", err)
	}
	tokens := make([]JoinToken, len(rows))
	for i, row := range rows {
		tokens[i] = joinToken(row, now)
	}
	return tokens, nil
}

// RevokeJoinToken stops further enrolments, for an admin. Nodes that have enrolled stay.
func (a *Auth) RevokeJoinToken(ctx context.Context, actor access.Actor, id int64) error {
	return a.db.Do(ctx, actor, "join_token.revoke", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		q := authdb.New(tx)
		row, err := q.LockJoinToken(ctx, id)
		if change.IsMissing(err) {
			return problem.New(problem.NotFound, "There is no join token %d.", id)
		}
		if err != nil || row.RevokedAt != nil {
			return err
		}
		if err := q.RevokeJoinToken(ctx, tx.Now(), id); err != nil {
			return fmt.Errorf("revoke join token %d: %w", id, err)
		}
		return tx.Audit(ctx, change.Event{Subject: joinTokenSubject(id), Before: "valid", After: "revoked"})
	})
}

// Enroll spends one use of the join token that is the transaction's actor, and
// gives a node its token. Any token that the node had stops working.
func Enroll(ctx context.Context, tx *change.Tx, nodeID int64) (token string, err error) {
	if err := tx.Actor.RequireKind(access.JoinToken); err != nil {
		return "", err
	}
	q := authdb.New(tx)
	// Checked again under the lock: another node may have taken the last use.
	row, err := q.LockJoinToken(ctx, tx.Actor.ID)
	if err != nil {
		return "", lookupError(err, "This join token is not known.")
	}
	if err := joinToken(row, tx.Now()).requireUsable(); err != nil {
		return "", err
	}
	if err := q.SpendJoinToken(ctx, row.ID); err != nil {
		return "", fmt.Errorf("spend join token %d: %w", row.ID, err)
	}
	token = newSecret(nodePrefix)
	node, err := q.PutNodeToken(ctx, nodeID, Hash(token))
	if err != nil {
		return "", fmt.Errorf("store the token of node %d: %w", nodeID, err)
	}
	return token, tx.Audit(ctx, change.Event{Action: "node.issue_token", Subject: "node/" + node})
}
