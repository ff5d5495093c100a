package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/notify"
)

func (a *api) channelRoutes() {
	handle(a, route{method: http.MethodGet, path: "/channels", id: "list-channels", summary: "List the caller's channels, or the shared ones"}, a.listChannels)
	handle(a, route{method: http.MethodPost, path: "/channels", id: "create-channel", summary: "Add a channel", status: http.StatusCreated}, a.createChannel)
	handle(a, route{method: http.MethodGet, path: "/channels/topics", id: "list-topics", summary: "List the topics that a channel can take"}, listTopics)
	handle(a, route{method: http.MethodPatch, path: "/channels/{id}", id: "edit-channel", summary: "Change a channel's topics or address"}, a.editChannel)
	handle(a, route{method: http.MethodDelete, path: "/channels/{id}", id: "remove-channel", summary: "Remove a channel"}, onID("channel", a.Channels.Remove))
	handle(a, route{method: http.MethodPost, path: "/channels/{id}/test", id: "test-channel", summary: "Send a test at once; a 409 says why it failed"}, onID("channel", a.Channels.Test))
	handle(a, route{method: http.MethodPost, path: "/channels/{id}/secret", id: "renew-channel-secret", summary: "Give a signed webhook a new secret"}, onThing("channel", a.Channels.RenewSecret, channelOut))
	handle(a, route{method: http.MethodGet, path: "/webhook-hosts", id: "get-webhook-hosts", summary: "List the hosts on which people may have webhooks"}, a.webhookHosts)
	handle(a, route{method: http.MethodPut, path: "/webhook-hosts", id: "set-webhook-hosts", summary: "Replace the allowed hosts"}, a.setWebhookHosts)
	handle(a, route{method: http.MethodGet, path: "/calendar-feeds", id: "list-calendar-feeds", summary: "List the caller's calendar feeds"}, onList(a.Calendars.List, feedOut))
	handle(a, route{method: http.MethodPost, path: "/calendar-feeds", id: "create-calendar-feed", summary: "Make a calendar feed, in place of the one before", status: http.StatusCreated}, a.createFeed)
	handle(a, route{method: http.MethodDelete, path: "/calendar-feeds/{id}", id: "revoke-calendar-feed", summary: "Revoke a calendar feed"}, onID("calendar feed", a.Calendars.Revoke))
}

func channelOut(c notify.Channel) wire.Channel {
	return wire.Channel{
		ID: idOut(c.ID), Name: c.Name, Kind: string(c.Kind), Person: c.Person, Team: c.Team, Where: c.Where, Topics: c.Topics,
		TriedAt: c.TriedAt, Failure: c.Failure, Retrying: c.Retrying, Secret: c.Secret,
	}
}

func (a *api) listChannels(ctx context.Context, actor access.Actor, in *struct {
	Shared bool `query:"shared" doc:"For admins: those of the organisation and its teams, and people's own that fail."`
	Paging
},
) (wire.List[wire.Channel], error) {
	list := a.Channels.Mine
	if in.Shared {
		list = a.Channels.Shared
	}
	channels, err := list(ctx, actor)
	if err != nil {
		return wire.List[wire.Channel]{}, err
	}
	return pageOf(channels, in.Paging, channelOut)
}

func listTopics(_ context.Context, actor access.Actor, in *Paging) (wire.List[wire.Topic], error) {
	if err := actor.RequireViewer(); err != nil {
		return wire.List[wire.Topic]{}, err
	}
	return pageOf(notify.Topics, *in, func(t notify.Topic) wire.Topic { return wire.Topic{Name: t.Name, Label: t.Label, About: t.About} })
}

func (a *api) createChannel(ctx context.Context, actor access.Actor, in *struct{ Body wire.ChannelRequest }) (wire.Channel, error) {
	r := in.Body
	c, err := a.Channels.Create(ctx, actor, notify.ChannelInput{
		Shared: r.Shared, Team: r.Team, Name: r.Name, Kind: notify.ChannelKind(r.Kind), Address: r.Address, Topics: r.Topics,
	})
	return channelOut(c), err
}

func (a *api) editChannel(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body wire.ChannelEdit
},
) (Done, error) {
	id, err := in.parse("channel")
	if err != nil {
		return Done{}, err
	}
	return Done{}, a.Channels.Update(ctx, actor, notify.Edit{ID: id, Address: in.Body.Address, Topics: in.Body.Topics})
}

func (a *api) webhookHosts(ctx context.Context, actor access.Actor, _ *struct{}) (wire.WebhookHosts, error) {
	hosts, err := a.Channels.Hosts(ctx, actor)
	return wire.WebhookHosts{Hosts: append([]string{}, hosts...)}, err
}

func (a *api) setWebhookHosts(ctx context.Context, actor access.Actor, in *struct{ Body wire.WebhookHosts }) (wire.WebhookHosts, error) {
	if err := a.Channels.SetHosts(ctx, actor, in.Body.Hosts); err != nil {
		return wire.WebhookHosts{}, err
	}
	return a.webhookHosts(ctx, actor, nil)
}

func feedOut(f notify.Feed) wire.CalendarFeed {
	return wire.CalendarFeed{ID: idOut(f.ID), Team: f.Team, CreatedAt: f.CreatedAt, ReadAt: f.ReadAt, URL: f.URL}
}

func (a *api) createFeed(ctx context.Context, actor access.Actor, in *struct{ Body *wire.CalendarFeedRequest }) (wire.CalendarFeed, error) {
	feed, err := a.Calendars.Create(ctx, actor, cmp.Or(in.Body, &wire.CalendarFeedRequest{}).Team)
	return feedOut(feed), err
}
