package pages

import (
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) showTiers(v *visit, form ui.Form) error {
	v.acceptKept()
	months, err := v.forecastMonths()
	if err != nil {
		return err
	}
	page := views.TiersPage{Form: form}
	if page.Pools, err = p.Capacity.AllTiers(v.ctx, v.Actor, months); err != nil {
		return err
	}
	if page.Chosen, err = outlookOfPool(v, views.TiersPath, page.Pools, func(t capacity.Tiers) string { return t.Pool.Name }); err != nil {
		return err
	}
	if form.Values == nil {
		page.Form.Values = rentFields(&page.Chosen.Rents).values()
	}
	return v.render(statusOf(form), views.Tiers(v.Frame, page))
}

func (p *portal) setRents(v *visit) error {
	var rents capacity.Rents
	rentFields(&rents).read(v)
	switch err := p.Capacity.SetRents(v.ctx, v.Actor, v.field("pool"), rents); {
	case err == nil:
		return v.redirect(views.TiersURL(v.field("pool")), "The prices are saved.")
	case mendable(err):
		return p.showTiers(v, v.rejected(err))
	default:
		return err
	}
}

func rentFields(r *capacity.Rents) boundFields {
	return boundFields{
		"source": &r.Source, "on_demand": &r.OnDemand, "committed": &r.Committed, "spot": &r.Spot, "transfer": &r.Transfer,
		"storage_per_month": &r.StoragePerMonth, "interruptions_per_day": &r.InterruptionsPerDay, "minutes_lost": &r.MinutesLost,
		"imported_percent": &r.ImportedPercent,
	}
}
