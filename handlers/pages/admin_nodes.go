package pages

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) adminNodes(v *visit) error { return p.showNodes(v, views.AdminNodesPage{}) }

// showNodes completes a page that has only its form. Its first operation refuses all but admins and auditors.
func (p *portal) showNodes(v *visit, page views.AdminNodesPage) (err error) {
	if v.URL.Path != views.AdminNodesPath {
		v.standIn(views.AdminNodesPath)
	}
	page.PublicURL = p.PublicURL
	if page.Tokens, err = p.Auth.JoinTokens(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Nodes, err = p.Fleet.Nodes(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Number, err = v.pageNumber(); err != nil {
		return err
	}
	page.TokensNumber, err = parseCount("tokens", cmp.Or(v.Param("tokens"), "1"))
	if err := cmp.Or(err, problem.CheckCount("tokens", page.TokensNumber, 1)); err != nil {
		return err
	}
	return v.render(statusOf(page.TokenForm), views.AdminNodes(v.Frame, page))
}

// createJoinToken answers with the page itself, as the token is kept nowhere.
func (p *portal) createJoinToken(v *visit) error {
	in := auth.JoinTokenInput{ExpiresIn: v.field("expires_in")}
	if v.field("uses") != "" {
		uses, err := parseCount("uses", v.field("uses"))
		if err != nil {
			return p.showNodes(v, views.AdminNodesPage{TokenForm: v.rejected(err)})
		}
		in.Uses = &uses
	}
	switch token, err := p.Auth.CreateJoinToken(v.ctx, v.Actor, in); {
	case err == nil:
		return p.showNodes(v, views.AdminNodesPage{NewToken: &token})
	case mendable(err):
		return p.showNodes(v, views.AdminNodesPage{TokenForm: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) revokeJoinToken(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Auth.RevokeJoinToken(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(views.JoinURL, "The join token is revoked.")
}

func (p *portal) labelsForm(v *visit) error {
	node, err := p.nodeToLabel(v)
	if err != nil {
		return err
	}
	return v.show(views.NodeLabels(v.Frame, node.Name, ui.Form{Values: url.Values{"labels": {views.LabelLines(node.Labels)}}}))
}

func (p *portal) setLabels(v *visit) error {
	node, err := p.nodeToLabel(v)
	if err != nil {
		return err
	}
	labels, err := parseLabelLines(v.field("labels"))
	if err == nil {
		err = p.Impact.SetLabels(v.ctx, v.Actor, node.Name, labels)
	}
	switch {
	case err == nil:
		return v.redirect(views.AdminNodesPath, "The labels of "+node.Name+" are saved.")
	case mendable(err):
		return v.render(statusOf(v.rejected(err)), views.NodeLabels(v.Frame, node.Name, v.rejected(err)))
	default:
		return err
	}
}

func (p *portal) nodeToLabel(v *visit) (fleet.Node, error) {
	if err := v.Actor.RequireAdmin(); err != nil {
		return fleet.Node{}, err
	}
	return p.Fleet.Node(v.ctx, v.Actor, v.segment("node"))
}

// parseLabelLines reads the field "labels". It goes by lines, since a value may have commas.
func parseLabelLines(text string) (planner.Labels, error) {
	labels := planner.Labels{}
	for line := range strings.Lines(text) {
		key, value, found := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		switch _, twice := labels[key]; {
		case found && twice:
			return nil, problem.Field("labels", "%.40q is given twice", key)
		case found:
			labels[key] = strings.TrimSpace(value)
		case key != "":
			return nil, problem.Field("labels", "must each be like site=berlin, not %.40q", key)
		}
	}
	return labels, fleet.CheckLabels("labels", labels)
}
