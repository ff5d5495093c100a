// Package views renders the portal's pages, a file for each. A view gets all
// that it shows as a value, and does no I/O.
package views

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views/chart"
	"github.com/berth-gpu/berth/views/ui"
)

// link is a path with a query, given as names and values in turn.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return ui.Link(path, query)
}

func nodeURL(name string) string { return "/fleet/" + url.PathEscape(name) }

func poolUse(p insight.Pool) chart.Use {
	return chart.Use{Capacity: int64(p.GPUs), Held: int64(p.Held), Busy: int64(p.Busy)}
}

func shareUse(p insight.Pool, s insight.Share) chart.Use {
	use := chart.Use{Capacity: int64(p.GPUs), Held: int64(s.Held), Busy: int64(s.Busy)}
	if s.Limited {
		use.Quota = &s.Quota
	}
	return use
}

// hardware says what a pool is made of.
func hardware(p fleet.Stock) string {
	switch len(p.Models) {
	case 0:
		return "No GPUs yet"
	case 1:
		return strings.TrimPrefix(p.Models[0], "NVIDIA ")
	default:
		return ui.Count(len(p.Models), "model")
	}
}

func poolOptions(all string, pools []fleet.Stock) []ui.Option {
	options := []ui.Option{{Label: all}}
	for _, pool := range pools {
		options = append(options, ui.Option{Value: pool.Name, Label: pool.Name})
	}
	return options
}

func teamOptions(teams []org.Team) []ui.Option {
	options := make([]ui.Option, len(teams))
	for i, team := range teams {
		options[i] = ui.Option{Value: team.Name, Label: team.Name}
	}
	return options
}

func size(gpus int, pool string) string { return fmt.Sprintf("%d × %s", gpus, pool) }

// nodesOf names a booking's first node, and counts the others.
func nodesOf(b booking.Booking) string {
	switch len(b.Placement) {
	case 0:
		return ui.Dash
	case 1:
		return b.Placement[0].Node
	default:
		return fmt.Sprintf("%s +%d", b.Placement[0].Node, len(b.Placement)-1)
	}
}

// amount is a total's money. Time that has no price at all is not shown as free.
func amount(currency money.Currency, total ledger.Total) string {
	if total.GPUSeconds > 0 && total.UnpricedSeconds == total.GPUSeconds {
		return "Unpriced"
	}
	return currency.Format(total.Amount)
}

func calendarDate(date time.Time) string { return date.Format("2 Jan 2006") }

func hoursNote(total ledger.Total) string {
	note := ui.Hours(total.GPUSeconds) + " GPU-hours"
	if total.UnpricedSeconds > 0 && total.UnpricedSeconds < total.GPUSeconds {
		note += ", " + ui.Hours(total.UnpricedSeconds) + " unpriced"
	}
	return note
}

var postingNote = fmt.Sprintf("Running bookings are posted at least every %.0f minutes, and when they end.", ledger.PostEvery.Minutes())
