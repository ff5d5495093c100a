package pages

import (
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/views"
)

func (v *visit) custodyQuery() (query insight.CustodyQuery, err error) {
	query = insight.CustodyQuery{GPUUUID: v.searched("gpu_uuid"), Node: v.searched("node"), Person: v.searched("person"), Team: v.searched("team")}
	query.From, query.To, err = v.searchedTimes()
	return query, err
}

func (p *portal) whoHad(v *visit) error {
	var page views.WhoHadPage
	query, err := v.custodyQuery()
	if err == nil && !query.Empty() {
		page.Custody, err = p.Insight.WhoHad(v.ctx, v.Actor, query, views.MostCustodyRows)
		page.Answered = err == nil
	}
	if page.Form, err = v.searchForm(err); err != nil {
		return err
	}
	if page.Teams, err = p.Org.Teams(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Nodes, err = p.Fleet.NodeNames(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.render(statusOf(page.Form), views.WhoHad(v.Frame, page))
}

func (p *portal) exportWhoHad(v *visit) error {
	query, err := v.custodyQuery()
	if err != nil {
		return err
	}
	file, err := p.Insight.ExportWhoHad(v.ctx, v.Actor, query)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", insight.CustodyContentType)
	v.w.Header().Set("Content-Disposition", insight.CustodyDisposition)
	_, _ = v.w.Write(file) // Nothing can be told to a browser that has gone.
	return nil
}
