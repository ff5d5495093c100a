package api

import (
	"context"
	"strconv"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Paging is the part of a query that pages through a list.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor string `query:"cursor" doc:"The next of the page before."`
}

// position is the number in the cursor, or zero for the first page.
func (p Paging) position() (int64, error) {
	if p.Cursor == "" {
		return 0, nil
	}
	position, err := strconv.ParseInt(p.Cursor, 10, 64)
	if err != nil || position < 0 {
		return 0, problem.Field("cursor", "must be the next of an earlier page")
	}
	return position, nil
}

// listOf presents one page. A zero next says that it is the last.
func listOf[From, To any](items []From, next int64, present func(From) To) wire.List[To] {
	return wire.List[To]{Items: eachOut(items, present), Next: idOrNull(next)}
}

// pageOf presents one page of a list that an operation returns whole.
func pageOf[From, To any](all []From, paging Paging, present func(From) To) (wire.List[To], error) {
	offset, err := paging.position()
	rest := all[min(offset, int64(len(all))):]
	if len(rest) <= paging.Limit {
		return listOf(rest, 0, present), err
	}
	return listOf(rest[:paging.Limit], offset+int64(paging.Limit), present), err
}

// onList is the handler of an operation that takes nothing, and returns a list whole.
func onList[All ~[]From, From, To any](
	operation func(context.Context, access.Actor) (All, error), present func(From) To,
) func(context.Context, access.Actor, *Paging) (wire.List[To], error) {
	return func(ctx context.Context, actor access.Actor, in *Paging) (wire.List[To], error) {
		all, err := operation(ctx, actor)
		if err != nil {
			return wire.List[To]{}, err
		}
		return pageOf(all, *in, present)
	}
}
