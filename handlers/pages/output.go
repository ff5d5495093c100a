package pages

import (
	"cmp"
	"strconv"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/planning/output"
	"github.com/berth-gpu/berth/views"
)

func (p *portal) outputRoutes(r chi.Router) {
	r.Get(views.OutputPath, p.private(p.outputPage))
}

func (p *portal) outputPage(v *visit) error {
	v.acceptKept()
	days, err := parseCount("days", cmp.Or(v.Param("days"), strconv.Itoa(output.DefaultDays)))
	if err != nil {
		return err
	}
	report, err := p.Output.Summary(v.ctx, v.Actor, days)
	if err != nil {
		return err
	}
	return v.show(views.Output(v.Frame, report))
}

// outputInReview is the capacity review's section on the cost of finished work, or nil for a reader who may not see it.
func (p *portal) outputInReview(v *visit) (section templ.Component, err error) {
	if !v.Actor.Plans() {
		return section, nil
	}
	report, err := p.Output.Summary(v.ctx, v.Actor, output.DefaultDays)
	return views.OutputInReview(report), err
}
