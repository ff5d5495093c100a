package pages

import (
	"cmp"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/timeline"
)

func (p *portal) timeline(v *visit) error {
	window, err := readWindow(v)
	if err != nil {
		return err
	}
	query := insight.TimelineQuery{Interval: window.Interval, By: insight.Grouping(v.Param("by")), Pool: v.Param("pool"), Find: v.Param("q")}
	if query.Page, err = v.pageNumber(); err != nil {
		return err
	}
	t, err := p.Insight.Timeline(v.ctx, v.Actor, query)
	if err != nil {
		return err
	}
	return v.show(views.Timeline(v.Frame, window, t))
}

// readWindow is the day, week or month that has the query's date, or else today.
func readWindow(v *visit) (window timeline.Window, err error) {
	date := period.DateOf(v.Now, v.Actor.Zone)
	if text := v.Param("date"); text != "" {
		if date, err = time.Parse(time.DateOnly, text); err != nil || date.Year() < 2000 || date.Year() > 2200 {
			return window, problem.Field("date", "must be a date from 2000 to 2200, such as 2026-03-02, not %.20q", text)
		}
	}
	switch zoom := cmp.Or(timeline.Zoom(v.Param("zoom")), timeline.Day); zoom {
	case timeline.Day, timeline.Week, timeline.Month:
		return timeline.WindowAt(zoom, date, v.Actor.Zone), nil
	default:
		return window, problem.Field("zoom", "must be day, week or month, not %.20q", zoom)
	}
}
