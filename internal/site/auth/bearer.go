package auth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// usePrecision is how stale a last use may be, so that few requests write one.
const usePrecision = 5 * time.Minute

func (a *Auth) stale(usedAt *time.Time) bool {
	return usedAt == nil || a.db.Now().Sub(*usedAt) >= usePrecision
}

// FromBearer is the actor that a bearer token stands for: the bootstrap
// principal, a person, a service account, a join token or a node. A good token
// works however many bad ones come from its address, which a whole fleet may share.
func (a *Auth) FromBearer(ctx context.Context, token string) (access.Actor, error) {
	actor, err := a.identify(ctx, token)
	switch {
	case err == nil:
		err = a.admit(actor)
	case problem.Is(err, problem.Unauthenticated):
		err = cmp.Or(a.admitAddress(ctx, failedTokens), err)
	}
	if err != nil {
		return access.Actor{}, err
	}
	return actor, nil
}

func (a *Auth) identify(ctx context.Context, token string) (access.Actor, error) {
	// Comparing hashes gives away neither the token nor its length.
	bootstrap := a.config.BootstrapToken
	switch {
	case bootstrap != "" && subtle.ConstantTimeCompare(Hash(token), Hash(bootstrap)) == 1:
		return org.BootstrapActor(ctx, a.db)
	case strings.HasPrefix(token, serviceAccountPrefix):
		return a.fromServiceAccountToken(ctx, token)
	case strings.HasPrefix(token, personalPrefix):
		return a.fromPersonalToken(ctx, token)
	case strings.HasPrefix(token, joinPrefix):
		return a.fromJoinToken(ctx, token)
	case strings.HasPrefix(token, nodePrefix):
		return a.fromNodeToken(ctx, token)
	case strings.Count(token, ".") == 2:
		return a.fromJWT(ctx, token)
	}
	return access.Actor{}, problem.New(problem.Unauthenticated, "This token is not known.")
}

func (a *Auth) fromServiceAccountToken(ctx context.Context, token string) (access.Actor, error) {
	row, err := authdb.New(a.db).GetAccountToken(ctx, Hash(token))
	switch {
	case err != nil:
		return access.Actor{}, lookupError(err, "This service account's token is not known.")
	case row.RevokedAt != nil:
		return access.Actor{}, problem.New(problem.Unauthenticated, "This service account's token was revoked or replaced.")
	}
	return a.serviceAccount(ctx, row.PrincipalID)
}

// serviceAccount is the actor of an account that has proved itself, by a token or a JWT.
func (a *Auth) serviceAccount(ctx context.Context, id int64) (access.Actor, error) {
	q := authdb.New(a.db)
	row, err := q.GetAccountStanding(ctx, id)
	switch {
	case err != nil:
		return access.Actor{}, fmt.Errorf("load service account %d: %w", id, err)
	case row.RevokedAt != nil:
		return access.Actor{}, problem.New(problem.Unauthenticated, "This service account was revoked.")
	case !a.db.Now().Before(row.ExpiresAt):
		return access.Actor{}, problem.New(problem.Unauthenticated,
			"This service account expired at %s. A lead of its team can extend it.", row.ExpiresAt.UTC().Format(time.RFC3339))
	}
	if row.MaxRequestsPerMinute > 0 {
		if err := a.callers.admit(limit{row.MaxRequestsPerMinute, "requests by this service account"}, fmt.Sprint(id)); err != nil {
			return access.Actor{}, err
		}
	}
	if a.stale(row.UsedAt) {
		if err := q.TouchAccount(ctx, id, a.db.Now()); err != nil {
			return access.Actor{}, fmt.Errorf("note a service account's use: %w", err)
		}
	}
	actor, err := org.ActorOf(ctx, a.db, id)
	actor.Scope = access.Scope(row.Scope)
	return actor, err
}

func (a *Auth) fromJoinToken(ctx context.Context, token string) (access.Actor, error) {
	row, err := authdb.New(a.db).GetJoinToken(ctx, Hash(token))
	if err != nil {
		return access.Actor{}, lookupError(err, "This join token is not known.")
	}
	if err := joinToken(row, a.db.Now()).requireUsable(); err != nil {
		return access.Actor{}, err
	}
	return access.Actor{Kind: access.JoinToken, ID: row.ID, Name: fmt.Sprintf("join token %d", row.ID), Zone: time.UTC}, nil
}

func (a *Auth) fromNodeToken(ctx context.Context, token string) (access.Actor, error) {
	node, err := authdb.New(a.db).GetNodeByToken(ctx, Hash(token))
	if err != nil {
		return access.Actor{}, lookupError(err, "This node's token is not known, or a later enrolment replaced it. Enrol again with a join token.")
	}
	return access.Actor{Kind: access.Node, ID: node.ID, Name: node.Name, Zone: time.UTC}, nil
}

// lookupError keeps a database fault apart from a wrong token, which a client would give up on.
func lookupError(err error, unknown string) error {
	if change.IsMissing(err) {
		return problem.New(problem.Unauthenticated, "%s", unknown)
	}
	return fmt.Errorf("look a token up: %w", err)
}
