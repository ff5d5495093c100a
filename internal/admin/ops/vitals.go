package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth-gpu/berth/db/opsdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// Vitals are what a monitor asks for, often. None reads a past booking.
type Vitals struct {
	Bookings []LiveBookings
	Findings []OpenFindings
	Nodes    []fleet.Node
	// Sweeps say that a round failed, and not why.
	Sweeps          []SweepStatus
	Queues          []Queue
	FailingChannels int64
}

type (
	// LiveBookings are those of one pool in one state.
	LiveBookings = opsdb.LiveBookingsRow
	// OpenFindings are those of one kind.
	OpenFindings = opsdb.OpenFindingsRow
)

// Vitals has no error's text and no person's name, so a monitor needs no admin's token.
func (o *Ops) Vitals(ctx context.Context, actor access.Actor) (Vitals, error) {
	if err := o.db.Check(ctx, actor, "vitals.read", actor.RequireViewer()); err != nil {
		return Vitals{}, err
	}
	var v Vitals
	var errs [6]error
	var queues []opsdb.Queue
	q := opsdb.New(o.db)
	v.Bookings, errs[0] = q.LiveBookings(ctx)
	v.Findings, errs[1] = q.OpenFindings(ctx)
	v.Nodes, errs[2] = fleet.New(o.db).Nodes(ctx, actor)
	v.Sweeps, errs[3] = o.SweepStatuses(ctx, access.AsSystem())
	queues, errs[4] = q.Queues(ctx)
	v.FailingChannels, errs[5] = q.CountFailingChannels(ctx)
	if err := errors.Join(errs[:]...); err != nil {
		return Vitals{}, fmt.Errorf("read the vitals: %w", err)
	}
	for i := range v.Sweeps {
		if v.Sweeps[i].Failure != "" {
			v.Sweeps[i].Failure = "failed"
		}
	}
	v.Queues = o.judge(queues)
	return v, nil
}
