package auth

import (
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

// FromBearer is the actor that a bearer token stands for: the bootstrap
// principal, a person, a service account, a join token or a node.
func (a *Auth) FromBearer(ctx context.Context, token string) (access.Actor, error) {
	// Comparing hashes gives away neither the token nor its length.
	bootstrap := a.config.BootstrapToken
	switch {
	case bootstrap != "" && subtle.ConstantTimeCompare(hash(token), hash(bootstrap)) == 1:
		return org.BootstrapActor(ctx, a.db)
	case strings.HasPrefix(token, serviceAccountPrefix):
		return a.fromServiceAccountToken(ctx, token)
	case strings.HasPrefix(token, personalPrefix):
		return a.fromPersonalToken(ctx, token)
	case strings.HasPrefix(token, joinPrefix):
		return a.fromJoinToken(ctx, token)
	case strings.HasPrefix(token, nodePrefix):
		return a.fromNodeToken(ctx, token)
	}
	return access.Actor{}, problem.New(problem.Unauthenticated, "This token is not known.")
}

func (a *Auth) fromServiceAccountToken(ctx context.Context, token string) (access.Actor, error) {
	row, err := authdb.New(a.db).GetToken(ctx, hash(token))
	switch {
	case err != nil:
		return access.Actor{}, lookupError(err, "This service account's token is not known.")
	case row.RevokedAt != nil:
		return access.Actor{}, problem.New(problem.Unauthenticated, "This service account was revoked.")
	}
	return org.ActorOf(ctx, a.db, row.PrincipalID)
}

func (a *Auth) fromJoinToken(ctx context.Context, token string) (access.Actor, error) {
	row, err := authdb.New(a.db).GetJoinToken(ctx, hash(token))
	if err != nil {
		return access.Actor{}, lookupError(err, "This join token is not known.")
	}
	if err := joinToken(row, a.db.Now()).requireUsable(); err != nil {
		return access.Actor{}, err
	}
	return access.Actor{Kind: access.JoinToken, ID: row.ID, Name: fmt.Sprintf("join token %d", row.ID), Zone: time.UTC}, nil
}

func (a *Auth) fromNodeToken(ctx context.Context, token string) (access.Actor, error) {
	node, err := authdb.New(a.db).GetNodeByToken(ctx, hash(token))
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
