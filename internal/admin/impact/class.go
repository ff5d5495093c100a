package impact

import (
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// PutClass creates or updates a class. Bookings that it would now refuse stand.
func (i *Impact) PutClass(ctx context.Context, actor access.Actor, in policy.ClassInput) (created bool, err error) {
	err = i.db.Do(ctx, actor, "class.put", func(tx *change.Tx) error {
		if err := lockAsAdmin(ctx, tx); err != nil {
			return err
		}
		outcome, err := policy.PutClass(ctx, tx, in)
		created = outcome == change.Created
		return err
	})
	return created, err
}

// CreateClass is PutClass for a name that must be new.
func (i *Impact) CreateClass(ctx context.Context, actor access.Actor, in policy.ClassInput) error {
	return i.db.Do(ctx, actor, "class.put", func(tx *change.Tx) error {
		if err := lockAsAdmin(ctx, tx); err != nil {
			return err
		}
		outcome, err := policy.PutClass(ctx, tx, in)
		if err == nil && outcome != change.Created {
			return problem.Field("name", "there is already a class %s", in.Name)
		}
		return err
	})
}
