package pages

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/views"
)

// earlierFindings is how many closed findings the page of a node or a GPU shows.
const earlierFindings = 5

func (p *portal) node(v *visit) error {
	page, err := p.nodeInPath(v)
	if err != nil {
		return err
	}
	if err := p.addPast(v, &page, insight.Subject{Node: page.Node.Name}); err != nil {
		return err
	}
	return v.show(views.Node(v.Frame, page))
}

func (p *portal) gpu(v *visit) error {
	page, err := p.nodeInPath(v)
	if err != nil {
		return err
	}
	uuid := v.segment("uuid")
	if page.GPUs = slices.DeleteFunc(page.GPUs, func(gpu span.GPU) bool { return gpu.UUID != uuid }); len(page.GPUs) == 0 {
		return problem.New(problem.NotFound, "%s has no GPU %.64q at present.", page.Node.Name, uuid)
	}
	if err := p.addPast(v, &page, insight.Subject{GPUUUID: uuid}); err != nil {
		return err
	}
	return v.show(views.GPU(v.Frame, page))
}

func (p *portal) nodeInPath(v *visit) (page views.NodePage, err error) {
	if page.Node, err = p.Fleet.Node(v.ctx, v.Actor, v.segment("node")); err != nil {
		return page, err
	}
	page.GPUs, err = p.Spans.Now(v.ctx, v.Actor, span.Where{Node: page.Node.Name})
	return page, err
}

// addPast adds findings, and the history over the URL's range.
func (p *portal) addPast(v *visit, page *views.NodePage, of insight.Subject) (err error) {
	elsewhere := func(f finding.Finding) bool { return of.GPUUUID != "" && f.GPUUUID != "" && f.GPUUUID != of.GPUUUID }
	if page.Open, err = p.openFindings(v, finding.Filter{Node: page.Node.Name}); err != nil {
		return err
	}
	if page.Open = slices.DeleteFunc(page.Open, elsewhere); v.fromHTMX() {
		return nil
	}
	closed, _, err := p.Findings.List(v.ctx, v.Actor, finding.Filter{Node: page.Node.Name, Open: new(false)}, 0, findingsPerPage)
	if err != nil {
		return err
	}
	closed = slices.DeleteFunc(closed, elsewhere)
	page.Closed = closed[:min(len(closed), earlierFindings)]

	during, err := chartInterval(v)
	if err != nil {
		return err
	}
	page.History, err = p.Insight.History(v.ctx, v.Actor, of, during)
	return err
}

// chartInterval is the URL's range back from now, or else its two instants, as a statement's line gives them.
func chartInterval(v *visit) (during period.Interval, err error) {
	if v.Param("range") == "" && v.Param("from") != "" {
		if during.From, err = time.Parse(time.RFC3339, v.Param("from")); err != nil {
			return during, problem.Field("from", "must be a time, such as 2026-03-02T10:00:00Z")
		}
		if during.To, err = time.Parse(time.RFC3339, v.Param("to")); err != nil {
			return during, problem.Field("to", "must be a time, such as 2026-03-02T12:00:00Z")
		}
		return during, nil
	}
	length, err := period.ParseDuration(cmp.Or(v.Param("range"), views.DefaultChartRange))
	if err != nil || length <= 0 || length >= period.Open {
		return during, problem.Field("range", "must be a duration, such as 6h or 7d")
	}
	return period.Interval{From: v.Now.Add(-length)}, nil
}
