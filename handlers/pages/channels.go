package pages

import (
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/views"
)

// channelPages serve a person's own channels, or the shared ones. Both work alike.
type channelPages struct {
	*portal
	path string
}

func (p *portal) channelRoutes(r chi.Router) {
	for _, c := range []channelPages{{p, notify.MessagesPath}, {p, notify.ChannelsPath}} {
		r.Get(c.path, p.private(func(v *visit) error { return c.show(v, views.ChannelsPage{}) }))
		r.Post(c.path, p.private(c.add))
		r.Post(c.path+"/topics", p.private(c.choose))
		r.Post(c.path+"/address", p.private(c.readdress))
		r.Post(c.path+"/{id}/test", p.private(c.onChannel(c.test)))
		r.Post(c.path+"/{id}/secret", p.private(c.onChannel(c.renewSecret)))
		r.Post(c.path+"/{id}/remove", p.private(c.onChannel(c.remove)))
	}
	r.Post(notify.ChannelsPath+"/hosts", p.private(channelPages{p, notify.ChannelsPath}.setHosts))
}

func (c channelPages) shared() bool { return c.path == notify.ChannelsPath }

func (c channelPages) show(v *visit, page views.ChannelsPage) (err error) {
	v.standIn(c.path)
	page.Path, page.SendsMail = c.path, c.Channels.SendsMail()
	list, view := c.Channels.Mine, views.OwnChannels
	if c.shared() {
		list, view = c.Channels.Shared, views.SharedChannels
		if page.Teams, err = c.Org.Teams(v.ctx, v.Actor); err != nil {
			return err
		}
	}
	if page.Channels, err = list(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Hosts, err = c.Channels.Hosts(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.render(statusOf(page.Form, page.AddForm, page.AddressForm, page.HostsForm), view(v.Frame, page))
}

// answer leads back to the page, or shows it as rejected if other input would do.
func (c channelPages) answer(v *visit, err error, flash string, rejected views.ChannelsPage) error {
	switch {
	case err == nil:
		return v.redirect(c.path, flash)
	case mendable(err):
		return c.show(v, rejected)
	default:
		return err
	}
}

func (c channelPages) add(v *visit) error {
	made, err := c.Channels.Create(v.ctx, v.Actor, notify.ChannelInput{
		Shared: c.shared(), Team: v.field("team"), Name: v.field("name"), Kind: notify.ChannelKind(v.field("kind")), Address: v.field("address"),
	})
	if err == nil && made.Secret != "" {
		return c.show(v, views.ChannelsPage{Signed: &made})
	}
	return c.answer(v, err, "The channel is added. Choose its topics, and send it a test.", views.ChannelsPage{AddForm: v.rejected(err)})
}

// choose changes only the channels that the form showed, since an empty column posts no topic.
func (c channelPages) choose(v *visit) error {
	var edits []notify.Edit
	for _, text := range v.r.PostForm["channel"] {
		id, err := parseCount("channel", text)
		if err != nil {
			return err
		}
		edits = append(edits, notify.Edit{ID: int64(id), Topics: new(v.r.PostForm[views.TopicsOf+strconv.Itoa(id)])})
	}
	err := c.Channels.Update(v.ctx, v.Actor, edits...)
	return c.answer(v, err, "Your choices are saved.", views.ChannelsPage{Form: v.rejected(err)})
}

func (c channelPages) readdress(v *visit) error {
	id, err := parseCount("channel", v.field("channel"))
	if err == nil {
		err = c.Channels.SetAddress(v.ctx, v.Actor, int64(id), v.field("address"))
	}
	return c.answer(v, err, "The address is saved. Send it a test.", views.ChannelsPage{AddressForm: v.rejected(err)})
}

func (c channelPages) setHosts(v *visit) error {
	err := c.Channels.SetHosts(v.ctx, v.Actor, strings.Fields(strings.ReplaceAll(v.field("hosts"), ",", " ")))
	return c.answer(v, err, "The allowed hosts are saved.", views.ChannelsPage{HostsForm: v.rejected(err)})
}

func (channelPages) onChannel(serve func(*visit, int64) error) handler {
	return func(v *visit) error {
		id, err := v.id()
		if err != nil {
			return err
		}
		return serve(v, id)
	}
}

func (c channelPages) test(v *visit, id int64) error {
	err := c.Channels.Test(v.ctx, v.Actor, id)
	return c.answer(v, err, "The test went through.", views.ChannelsPage{Form: v.rejected(err)})
}

func (c channelPages) remove(v *visit, id int64) error {
	err := c.Channels.Remove(v.ctx, v.Actor, id)
	return c.answer(v, err, "The channel is removed.", views.ChannelsPage{Form: v.rejected(err)})
}

func (c channelPages) renewSecret(v *visit, id int64) error {
	renewed, err := c.Channels.RenewSecret(v.ctx, v.Actor, id)
	if err != nil {
		return err
	}
	return c.show(v, views.ChannelsPage{Signed: &renewed})
}
