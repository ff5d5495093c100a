package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/notify"
)

func (a *api) inboxRoutes() {
	handle(a, route{method: http.MethodGet, path: "/inbox", id: "list-messages", summary: "List the caller's messages, newest first"}, a.listMessages)
	handle(a, route{method: http.MethodPost, path: "/inbox/{id}/read-through", id: "mark-read-through", summary: "Mark a message, and all before it, as read"}, onID("message", a.Inbox.MarkRead))
	handle(a, route{method: http.MethodPost, path: "/inbox/{id}/read", id: "mark-read", summary: "Mark one message as read"},
		onID("message", func(ctx context.Context, actor access.Actor, id int64) error {
			_, err := a.Inbox.Open(ctx, actor, id)
			return err
		}))
}

func (a *api) listMessages(ctx context.Context, actor access.Actor, in *Paging) (wire.List[wire.Message], error) {
	before, err := in.position()
	if err != nil {
		return wire.List[wire.Message]{}, err
	}
	messages, next, err := a.Inbox.List(ctx, actor, before, in.Limit)
	return listOf(messages, next, func(m notify.Message) wire.Message {
		return wire.Message{ID: idOut(m.ID), At: m.At, Kind: m.Kind, Title: m.Title, Body: m.Body, Link: m.Link, Read: m.Read}
	}), err
}
