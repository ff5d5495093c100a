package pages

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/pricing"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// prices loads what both pages of rates show. Its first operation refuses all but admins.
func (p *portal) prices(v *visit) (page views.RatesPage, err error) {
	costs, err := p.Pricing.Costs(v.ctx, v.Actor)
	if err != nil {
		return page, err
	}
	if page.Settings, err = p.Org.Settings(v.ctx, v.Actor); err != nil {
		return page, err
	}
	page.Today = period.DateOf(v.Now, page.Settings.Zone)
	pools, err := p.Fleet.Pools(v.ctx, v.Actor)
	if err != nil {
		return page, err
	}
	for _, pool := range pools {
		priced := views.PricedPool{Stock: pool}
		if priced.Rates, err = p.Pricing.Rates(v.ctx, v.Actor, pool.Name); err != nil {
			return page, err
		}
		if saved, has := costs[pool.ID]; has {
			built, err := saved.Build()
			if err != nil {
				return page, err
			}
			priced.Costs, priced.Built = saved, &built
		}
		page.Pools = append(page.Pools, priced)
	}
	return page, nil
}

func (p *portal) rates(v *visit) error { return p.showRates(v, ui.Form{}) }

func (p *portal) showRates(v *visit, form ui.Form) error {
	page, err := p.prices(v)
	if err != nil {
		return err
	}
	if page.Form = form; form.Values == nil {
		page.Form.Values = url.Values{"currency": {page.Settings.Currency.Code}}
		if from := page.Settings.BillingFrom; !from.IsZero() {
			page.Form.Values.Set("billing_from", from.Format(time.DateOnly))
		}
	}
	return v.render(statusOf(form), views.Rates(v.Frame, page))
}

func (p *portal) setBilling(v *visit) error {
	switch err := p.OrgFile.SetBilling(v.ctx, v.Actor, v.field("currency"), v.field("billing_from")); {
	case err == nil:
		return v.redirect(views.RatesPath, "Billing is set.")
	case mendable(err):
		return p.showRates(v, v.rejected(err))
	default:
		return err
	}
}

func (p *portal) poolRates(v *visit) error { return p.showPoolRates(v, views.PoolRatesPage{}) }

// showPoolRates completes a page that has only the form that was rejected, if any.
func (p *portal) showPoolRates(v *visit, page views.PoolRatesPage) error {
	all, err := p.prices(v)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all.Pools, func(pool views.PricedPool) bool { return strings.EqualFold(pool.Name, v.segment("pool")) })
	if i < 0 {
		return problem.New(problem.NotFound, "There is no pool named %.63q.", v.segment("pool"))
	}
	page.PricedPool, page.Settings, page.Today = all.Pools[i], all.Settings, all.Today

	// A rate is set as a whole, so each form starts from the factors in force.
	var current pricing.RateInput
	if rate := page.Rates.InForce(page.Today); rate != nil {
		current = rate.Input()
	}
	current.From = page.Today.Format(time.DateOnly)
	if page.RateForm.Values == nil {
		page.RateForm.Values = rateFields(&current).values()
	}
	if page.CostsForm.Values == nil {
		page.CostsForm.Values = costFields(&page.Costs).values()
	}
	if page.Built != nil {
		current.PerGPUHour = page.Built.PerGPUHour.String()
		page.UseBuilt = rateFields(&current).values()
	}
	v.standIn(views.RatesPath + "/" + page.Name)
	return v.render(statusOf(page.RateForm, page.CostsForm), views.PoolRates(v.Frame, page))
}

func (p *portal) setRate(v *visit) error {
	var in pricing.RateInput
	rateFields(&in).read(v)
	switch err := p.Pricing.SetRate(v.ctx, v.Actor, v.segment("pool"), in); {
	case err == nil:
		return v.redirect(views.PoolRatesURL(v.segment("pool")), "The rate is set.")
	case mendable(err):
		return p.showPoolRates(v, views.PoolRatesPage{RateForm: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) removeRate(v *visit) error {
	if err := p.Pricing.RemoveRate(v.ctx, v.Actor, v.segment("pool"), v.segment("from")); err != nil {
		return err
	}
	return v.redirect(views.PoolRatesURL(v.segment("pool")), "The rate is removed.")
}

func (p *portal) saveCosts(v *visit) error {
	var costs pricing.Costs
	costFields(&costs).read(v)
	switch err := p.Pricing.SaveCosts(v.ctx, v.Actor, v.segment("pool"), costs); {
	case err == nil:
		return v.redirect(views.PoolRatesURL(v.segment("pool"))+"#builder", "The costs are saved. The rate stays as it is.")
	case mendable(err):
		return p.showPoolRates(v, views.PoolRatesPage{CostsForm: v.rejected(err)})
	default:
		return err
	}
}

// boundFields ties the names in a form to the fields of an input.
type boundFields map[string]*string

func (fields boundFields) read(v *visit) {
	for name, field := range fields {
		*field = v.field(name)
	}
}

func (fields boundFields) values() url.Values {
	values := url.Values{}
	for name, field := range fields {
		values.Set(name, *field)
	}
	return values
}

func rateFields(in *pricing.RateInput) boundFields {
	return boundFields{
		"from": &in.From, "per_gpu_hour": &in.PerGPUHour, "borrowing_factor": &in.BorrowingFactor,
		"unbooked_factor": &in.UnbookedFactor, "off_peak_factor": &in.OffPeakFactor, "peak_hours": &in.PeakHours,
	}
}

func costFields(c *pricing.Costs) boundFields {
	return boundFields{
		"purchase_price": &c.PurchasePrice, "lifetime_years": &c.LifetimeYears, "power_w": &c.PowerW, "price_per_kwh": &c.PricePerKWh,
		"cooling_percent": &c.CoolingPercent, "rack_per_month": &c.RackPerMonth, "staff_per_year": &c.StaffPerYear,
		"licences_per_year": &c.LicencesPerYear, "occupancy_percent": &c.OccupancyPercent,
	}
}
