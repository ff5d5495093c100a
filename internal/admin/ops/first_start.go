package ops

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/opsdb"
	"github.com/berth-gpu/berth/internal/core/access"
)

// FirstStart is how far a new site has come. It follows from what the site has, so nobody ticks it.
type FirstStart struct {
	// HasNode waits for a node's first GPU, as enrolling alone gives nothing to book.
	SignedIn, HasNode, HasTeam, HasRate bool
	// WithoutRates says that the site means to set none.
	WithoutRates bool
}

// Done reports whether no step is left.
func (s FirstStart) Done() bool {
	return s.SignedIn && s.HasNode && s.HasTeam && (s.HasRate || s.WithoutRates)
}

// FirstStart says which steps of setting a site up are done.
func (o *Ops) FirstStart(ctx context.Context, actor access.Actor) (FirstStart, error) {
	if err := o.db.Check(ctx, actor, "first_start.read", actor.RequireOverseer()); err != nil {
		return FirstStart{}, err
	}
	row, err := opsdb.New(o.db).FirstStart(ctx)
	if err != nil {
		return FirstStart{}, fmt.Errorf("see what is set up: %w", err)
	}
	return FirstStart(row), nil
}
