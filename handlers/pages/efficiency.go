package pages

import (
	"cmp"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/views"
)

func (p *portal) efficiency(v *visit) error {
	v.acceptKept()
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	query := insight.EfficiencyQuery{Pool: v.Param("pool"), Team: v.Param("team")}
	if query.Interval, query.Last, err = v.daysOrRange(settings.Zone); err != nil {
		return err
	}
	var page views.EfficiencyPage
	if page.Efficiency, err = p.Insight.Efficiency(v.ctx, v.Actor, query); err != nil {
		return err
	}
	if page.AllPools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.AllTeams, err = p.Org.Teams(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.show(views.Efficiency(v.Frame, page))
}

// daysOrRange reads the dates from and to, both included, or else a range that ends now.
func (v *visit) daysOrRange(zone *time.Location) (during period.Interval, last time.Duration, err error) {
	if v.Param("range") != "" && v.Param("from")+v.Param("to") == "" {
		length, err := period.ParseDuration(v.Param("range"))
		if err != nil {
			return during, 0, problem.Field("range", "%v", err)
		}
		return during, length, nil
	}
	midnight := func(field string, daysOn int, into *time.Time) error {
		if v.Param(field) == "" {
			return nil
		}
		date, err := time.Parse(time.DateOnly, v.Param(field))
		if err != nil {
			return problem.Field(field, "must be a date such as 2026-03-02, not %.20q", v.Param(field))
		}
		*into = period.Midnight(date.AddDate(0, 0, daysOn), zone)
		return nil
	}
	err = cmp.Or(midnight("from", 0, &during.From), midnight("to", 1, &during.To))
	return during, 0, err
}
