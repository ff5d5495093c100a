package pages

import (
	"cmp"

	"github.com/berth-gpu/berth/views"
)

func (p *portal) inbox(v *visit) error {
	before, err := parseCount("before", cmp.Or(v.Param("before"), "0"))
	if err != nil {
		return err
	}
	messages, next, err := p.Inbox.List(v.ctx, v.Actor, int64(before), pageSize)
	if err != nil {
		return err
	}
	return v.show(views.Inbox(v.Frame, messages, next))
}

func (p *portal) openMessage(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	link, err := p.Inbox.Open(v.ctx, v.Actor, id)
	if err != nil {
		return err
	}
	return v.redirect(cmp.Or(link, "/inbox"), "")
}

func (p *portal) markRead(v *visit) error {
	upTo, err := parseCount("up_to", v.field("up_to"))
	if err != nil {
		return err
	}
	if err := p.Inbox.MarkRead(v.ctx, v.Actor, int64(upTo)); err != nil {
		return err
	}
	return v.redirect("/inbox", "")
}
