package pages

import (
	"cmp"
	"slices"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/views"
)

func (p *portal) chargeback(v *visit) error {
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	page := views.ChargebackPage{Present: period.MonthOf(v.Now, settings.Zone), Zone: settings.Zone.String(), Team: v.Param("team")}
	if page.Paging.Page, err = v.pageNumber(); err != nil {
		return err
	}
	month, err := period.ParseMonth(cmp.Or(v.Param("month"), page.Present.String()))
	if err != nil {
		return problem.Field("month", "%v", err)
	}
	if page.Report, err = p.Chargeback.Report(v.ctx, v.Actor, chargeback.Query{From: month.String(), Team: page.Team}); err != nil {
		return err
	}
	// A list of one team would say nothing, so it opens by itself.
	if len(page.Teams) == 1 {
		page.Team = page.Teams[0].Team
		page.Lines, page.Paging.More = largestLines(page.Teams[0].Lines, page.Paging.Page)
	}
	return v.show(views.Chargeback(v.Frame, page))
}

func largestLines(lines []ledger.Line, page int) (shown []ledger.Line, more bool) {
	slices.SortStableFunc(lines, func(a, b ledger.Line) int {
		return cmp.Or(b.Amount.Cmp(a.Amount), cmp.Compare(b.GPUSeconds, a.GPUSeconds))
	})
	end := min(page*pageSize, len(lines))
	return lines[min((page-1)*pageSize, end):end], end < len(lines)
}
