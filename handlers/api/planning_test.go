package api_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestOnlyAdminsPlanMaintenanceAndOnlyOwnersChangeASeriesAndDenialsAreAudited(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	owner, stranger := p.member("vision"), p.member("language")
	require.Equal(t, http.StatusCreated, try(owner, "POST /series").status)
	require.Equal(t, http.StatusCreated, try(p.admin, "POST /maintenance").status)

	for route, action := range map[string]string{
		"POST /maintenance": "maintenance.plan", "DELETE /maintenance/{id}": "maintenance.end", "POST /series": "series.create",
		"POST /series/{id}/cancel": "series.cancel", "POST /bookings/{id}/replace": "booking.replace", "POST /offers": "booking.quote",
	} {
		try(stranger, route).problem(http.StatusForbidden, "forbidden")
		assert.Equal(t, 1, p.Count("audit_events WHERE denied AND action = '"+action+"'"), route)
	}
	stranger.post("/maintenance?dry_run=true", `{"kind": "cordon", "node": "n1"}`).problem(http.StatusForbidden, "forbidden")
	for _, route := range []string{"GET /maintenance", "GET /series/{id}", "GET /classes", "GET /demand", "GET /inbox", "POST /inbox/{id}/read-through"} {
		assert.Equal(t, http.StatusOK, try(stranger, route).status, route)
	}
	assert.Equal(t, http.StatusOK, try(owner, "POST /series/{id}/cancel").status)
	assert.Equal(t, 2, p.Count("audit_events WHERE NOT denied AND subject = 'series/1' AND actor_name = 'bot-vision'"))
	for _, route := range []string{"GET /series/9", "POST /series/9/cancel", "GET /series/x", "POST /bookings/9/replace", "DELETE /maintenance/0"} {
		try(p.admin, route).problem(http.StatusNotFound, "not_found")
	}
}

func TestASeriesListsItsClashesWhichCountAsUnmetDemand(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	bot := p.member("vision")
	bot.post("/bookings", twoGPUs+`, "start": "2026-03-04T09:00:00Z"}`)
	const series = twoGPUs + `, "start": "2026-03-03T09:00:00Z", "repeat": {"every": "day", "until": "2026-03-05", "skip_clashes": %t}}`

	clashes := bot.post("/series", series, false).problem(http.StatusConflict, "capacity").Clashes

	require.Len(t, clashes, 1)
	bot.key = "nightly"
	made := decode[wire.Series](bot.post("/series", series, true), http.StatusCreated)
	assert.Equal(t, clashes, made.Skipped)
	require.Len(t, made.Bookings, 2)
	assert.Equal(t, made.ID, made.Bookings[1].SeriesID)
	assert.Equal(t, made.Bookings, decode[wire.Series](bot.post("/series", series, true), http.StatusOK).Bookings)
	bot.get("/demand?from=2026-03-01T00:00:00Z&to=2026-04-01T00:00:00Z").is(http.StatusOK,
		`{"items": [{"pool": "h100", "outcome": "refused", "cause": "capacity", "requests": 1, "gpu_hours": "4.0000", "mean_wait_s": 0}], "next": null}`)
}

func TestOffersAndARefusalsEditsCanBeSentAsTheyAre(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	bot := p.member("vision")
	offers := decode[struct {
		Items []struct{ Request json.RawMessage }
	}](bot.post("/offers", `{"team": "vision", "gpus": 2, "duration": "2h", "min_memory_gb": 80, "nodes": ["n1"]}`), http.StatusOK).Items
	require.Len(t, offers, 1)
	b := decode[wire.Booking](bot.post("/bookings", "%s", offers[0].Request), http.StatusCreated)
	assert.Equal(t, []string{"n1"}, b.Nodes)
	bot.post("/bookings", twoGPUs+`, "start": "2026-03-02T11:00:00Z"}`)

	bot.send(http.MethodPatch, "/bookings/"+b.ID, `{"extend_by": "1m"}`).blames("extend_by")
	assert.Contains(t, bot.get("/bookings/"+b.ID+"/headroom").body, `"duration":"3h"`)

	edits := decode[struct{ Edits []json.RawMessage }](bot.send(http.MethodPatch, "/bookings/"+b.ID, `{"duration": "6h"}`), http.StatusConflict).Edits

	require.Len(t, edits, 2)
	for _, edit := range append(edits, edits[1]) {
		b = decode[wire.Booking](bot.send(http.MethodPatch, "/bookings/"+b.ID, string(edit)), http.StatusOK)
	}
	assert.Equal(t, []any{"6h", true}, []any{b.Duration, b.Overtime})
}

func TestTheClassesOfANewPortal(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []wire.Class{
		{Name: "urgent", Rank: 40, PriceFactor: "1", Promise: true, Overtakes: true, Restricted: true},
		{Name: "production", Rank: 30, PriceFactor: "1", Promise: true, OpenEnded: true, Exempt: true, Restricted: true},
		{Name: "standard", Rank: 20, PriceFactor: "1", Promise: true},
		{Name: "spot", Rank: 10, PriceFactor: "0.5"},
	}, all[wire.Class](newPortal(t).admin, "/classes?limit=3"))
}
