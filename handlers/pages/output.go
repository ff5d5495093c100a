package pages

import (
	"cmp"
	"strconv"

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
