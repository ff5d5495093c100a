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
	list := wire.List[To]{Items: make([]To, len(items))}
	for i, item := range items {
		list.Items[i] = present(item)
	}
	if next != 0 {
		list.Next = new(idOut(next))
	}
	return list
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

func idOut(id int64) string { return strconv.FormatInt(id, 10) }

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
