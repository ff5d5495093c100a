package org

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// ActorOf is a principal with their teams as they are now. The oldest of those
// teams is their default. Whether they are an admin is as of their last request.
func ActorOf(ctx context.Context, q orgdb.DBTX, principalID int64) (access.Actor, error) {
	rows, err := orgdb.New(q).GetActor(ctx, principalID)
	if err != nil {
		return access.Actor{}, fmt.Errorf("load principal %d: %w", principalID, err)
	}
	if len(rows) == 0 {
		return access.Actor{}, problem.New(problem.NotFound, "There is no person or service account %d.", principalID)
	}
	actor := access.Actor{Kind: access.Kind(rows[0].Kind), ID: principalID, Name: rows[0].Name, Admin: rows[0].Admin}
	if actor.Zone, err = period.LoadZone(rows[0].Timezone); err != nil {
		return access.Actor{}, fmt.Errorf("the time zone of principal %d: %w", principalID, err)
	}
	for _, row := range rows {
		if row.TeamID != nil {
			actor.Teams = append(actor.Teams, access.Membership{TeamID: *row.TeamID, Team: *row.Team, Role: role(*row.Lead)})
		}
	}
	return actor, nil
}

// SetZone sets a person's own time zone. An empty name goes back to the organisation's.
func (o *Org) SetZone(ctx context.Context, actor access.Actor, name string) error {
	return o.db.Do(ctx, actor, "principal.set_zone", func(tx *change.Tx) error {
		if err := actor.RequireKind(access.Person); err != nil {
			return err
		}
		if _, err := period.LoadZone(name); err != nil && name != "" {
			return problem.Field("timezone", "%v", err)
		}
		was, err := orgdb.New(tx).GetPrincipal(ctx, actor.ID)
		if err != nil {
			return fmt.Errorf("load the time zone: %w", err)
		}
		changed, err := orgdb.New(tx).SetTimezone(ctx, name, actor.ID)
		if err != nil || changed == 0 {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: PrincipalSubject(actor.ID), Before: was.Timezone, After: name})
	})
}

// BootstrapActor is the one principal that the bootstrap token acts as. The
// first call makes it.
func BootstrapActor(ctx context.Context, db *change.DB) (access.Actor, error) {
	id, err := orgdb.New(db).GetBootstrap(ctx)
	if change.IsMissing(err) {
		err = db.Do(ctx, access.AsSystem(), "principal.create", func(tx *change.Tx) error {
			q := orgdb.New(tx)
			inserted, err := q.InsertBootstrap(ctx, tx.Now())
			if err != nil {
				return err
			}
			if id, err = q.GetBootstrap(ctx); err != nil || inserted == 0 {
				return err
			}
			return tx.Audit(ctx, change.Event{Subject: PrincipalSubject(id), After: access.Bootstrap})
		})
	}
	if err != nil {
		return access.Actor{}, fmt.Errorf("load the bootstrap principal: %w", err)
	}
	return ActorOf(ctx, db, id)
}
