package pages

import (
	"cmp"
	"context"
	"strconv"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

const (
	findingsPerPage = 50
	// mostOpenFindings bounds what other pages read to pick theirs from.
	mostOpenFindings = 2000
)

func (p *portal) openFindings(v *visit, filter finding.Filter) ([]finding.Finding, error) {
	filter.Open = new(true)
	found, _, err := p.Findings.List(v.ctx, v.Actor, filter, 0, mostOpenFindings)
	return found, err
}

func (p *portal) findings(v *visit) error {
	open, known := map[string]*bool{"": new(true), "closed": new(false), "all": nil}[v.Param("state")]
	if !known {
		return problem.Field("state", "must be closed or all, or be left out for those that are open")
	}
	before, err := strconv.ParseInt(cmp.Or(v.Param("before"), "0"), 10, 64)
	if err != nil {
		return problem.Field("before", "must be the number of a finding")
	}
	var page views.FindingsPage
	filter := finding.Filter{Open: open, Kind: finding.Kind(v.Param("kind")), Node: v.Param("node")}
	if page.Findings, page.Next, err = p.Findings.List(v.ctx, v.Actor, filter, before, findingsPerPage); err != nil {
		return err
	}
	nodes, err := p.Fleet.NodeNames(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		page.Nodes = append(page.Nodes, ui.Option{Value: node, Label: node})
	}
	return v.show(views.Findings(v.Frame, page))
}

func (p *portal) bookFinding(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	made, err := p.Findings.Book(v.ctx, v.Actor, id, finding.BookInput{})
	if err != nil {
		return err
	}
	if made.AwaitsApproval() {
		return v.redirect(ui.BookingURL(made.ID), "This needs approval. Until then, your use still counts as unbooked.")
	}
	return v.redirect(ui.BookingURL(made.ID), "Booked. Your process stays where it is.")
}

// answerFinding does something about a finding, and leads on to its booking.
func answerFinding(act func(context.Context, access.Actor, int64) error, flash string) handler {
	return func(v *visit) error {
		id, err := v.id()
		if err != nil {
			return err
		}
		if err := act(v.ctx, v.Actor, id); err != nil {
			return err
		}
		target := views.FindingsPath
		if bookingID, err := booking.ParseID(v.field("booking")); err == nil {
			target = ui.BookingURL(bookingID)
		}
		return v.redirect(target, flash)
	}
}
