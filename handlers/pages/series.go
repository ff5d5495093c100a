package pages

import (
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) series(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	series, err := p.Bookings.Series(v.ctx, v.Actor, id)
	if err != nil {
		return err
	}
	return v.show(views.Series(v.Frame, series))
}

func (p *portal) cancelSeries(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if _, err := p.Bookings.CancelSeries(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(ui.SeriesURL(id), "The occurrences that had not started are cancelled.")
}
