package api

import (
	"context"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// ByID is the part of a path that names one thing.
type ByID struct {
	ID string `path:"id"`
}

func (b ByID) parse(what string) (int64, error) {
	id, err := strconv.ParseInt(b.ID, 10, 64)
	if err != nil || id <= 0 {
		return 0, problem.New(problem.NotFound, "There is no %s %q.", what, b.ID)
	}
	return id, nil
}

// onID is the handler of an operation that takes the path's id, and has nothing to tell.
func onID(what string, operation func(context.Context, access.Actor, int64) error) func(context.Context, access.Actor, *ByID) (Done, error) {
	return func(ctx context.Context, actor access.Actor, in *ByID) (Done, error) {
		id, err := in.parse(what)
		if err != nil {
			return Done{}, err
		}
		return Done{}, operation(ctx, actor, id)
	}
}

// onThing is the handler of an operation that takes the path's id, and returns something to present.
func onThing[From, To any](
	what string, operation func(context.Context, access.Actor, int64) (From, error), present func(From) To,
) func(context.Context, access.Actor, *ByID) (To, error) {
	return func(ctx context.Context, actor access.Actor, in *ByID) (none To, _ error) {
		id, err := in.parse(what)
		if err != nil {
			return none, err
		}
		thing, err := operation(ctx, actor, id)
		return present(thing), err
	}
}

// given is nil for a time that the query left out.
func given(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}
