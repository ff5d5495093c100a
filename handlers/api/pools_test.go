package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestNarrowingAPoolNamesTheBookingsThatItTouchesAndTheyStand(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 8)
	p.Book(p.Admin, booking.Input{Team: "vision", GPUs: 2, Duration: "2h"})
	overlapping := p.Book(p.Admin, booking.Input{Team: "vision", GPUs: 2, Duration: "2h", Start: p.At("09:00")})
	p.Book(p.Admin, booking.Input{Team: "vision", GPUs: 3, Duration: "1h", Start: p.At("11:00")})
	p.Book(p.Admin, booking.Input{Team: "language", GPUs: 1, Duration: "2h", Class: "spot"})
	events := p.Count("audit_events")

	for body, want := range map[string][]string{
		`{"teams": ["vision"]}`:    {"4 runs_on"},
		`{"classes": ["spot"]}`:    {"1 runs_on", "2 stands", "3 stands"},
		`{"walk_up": true}`:        {"1 runs_on", "2 stands", "3 stands", "4 runs_on"},
		`{"default_quota": 3}`:     {"1 runs_on", "2 stands"},
		`{"default_quota": 4}`:     nil,
		`{"name": "another-name"}`: nil,
	} {
		var touched []string
		for _, e := range decode[wire.PoolTerms](p.admin.send(http.MethodPatch, "/pools/h100?dry_run=true", body), http.StatusOK).Effects {
			touched = append(touched, e.BookingID+" "+e.Kind)
		}
		assert.ElementsMatch(t, want, touched, body)
	}
	assert.Equal(t, events, p.Count("audit_events"))

	require.Equal(t, http.StatusOK, p.admin.send(http.MethodPatch, "/pools/h100", `{"name": "hopper", "teams": ["language"], "default_quota": 1}`).status)
	p.PassTo("09:00")
	assert.EqualValues(t, "active", p.Reload(overlapping).State)
	p.admin.post("/bookings", `{"team": "vision", "pool": "hopper", "gpus": 1, "duration": "1h"}`).problem(http.StatusForbidden, "forbidden")
	p.admin.get("/pools/h100").problem(http.StatusNotFound, "not_found")
	assert.Equal(t, 1, p.Count("audit_events WHERE action = 'pool.rename' AND before->>'name' = 'h100' AND after->>'name' = 'hopper'"))
}

func TestAPoolIsFlaggedWhileItsQuotasAddUpToMoreThanItHas(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, `teams: [{name: vision, quotas: [{pool: h100, gpus: 3}]}]`)
	p.Node("n1", 4)
	for _, step := range []struct {
		body   string
		quotas int
	}{{`{}`, 3}, {`{"default_quota": 1}`, 4}, {`{"default_quota": 2}`, 5}, {`{"teams": ["language"]}`, 2}, {`{"teams": [], "whole_pool": true}`, 3}} {
		pool := decode[wire.PoolTerms](p.admin.send(http.MethodPatch, "/pools/h100", step.body), http.StatusOK)
		assert.Equal(t, step.quotas, pool.Quotas, step.body)
		assert.Equal(t, step.quotas > 4, pool.Oversold, step.body)
	}
}

func TestLabelsSplitAPoolUnlessItsGPUsAreBooked(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 4)
	const lab, labels = `{"name": "lab", "match": {"model": "*H100*", "labels": {"site": "lab"}}}`, `{"labels": {"site": "lab"}}`
	require.Equal(t, http.StatusCreated, p.admin.post("/pools", lab).status)
	p.admin.post("/pools", lab).blames("name")
	p.admin.send(http.MethodPatch, "/pools/lab", `{"name": "H100"}`).blames("name")
	held := p.Book(p.Admin, booking.Input{Team: "vision", Pool: "h100", GPUs: 1, Duration: "1h"})

	p.admin.send(http.MethodPut, "/nodes/n1/labels", labels).problem(http.StatusConflict, "conflict")
	p.Release(held)
	p.admin.send(http.MethodPut, "/nodes/n1/labels", labels).is(http.StatusOK, `{}`)

	assert.Equal(t, 4, decode[wire.PoolTerms](p.admin.get("/pools/lab"), http.StatusOK).GPUs)
}

func TestOnlyAnAdminSetsTheSiteUpThroughTheAPI(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, `idle_policies: [{pool: h100, action: observe}]`)
	bot := p.member("vision")
	for _, c := range []struct {
		method, path, body, action string
		status                     int
	}{
		{http.MethodPatch, "/settings", `{"notice": "9m"}`, "settings.update", http.StatusOK},
		{http.MethodPut, "/classes/course", `{"rank": 25, "teams": ["vision"]}`, "class.put", http.StatusCreated},
		{http.MethodPut, "/classes/course", `{"rank": 26}`, "class.put", http.StatusOK},
		{http.MethodPut, "/nodes/later/labels", `{"labels": {"a": "b"}}`, "node.label", http.StatusOK},
		{http.MethodPatch, "/pools/h100", `{"walk_up": true}`, "pool.put", http.StatusOK},
		{http.MethodDelete, "/idle-policies?pool=h100", "", "idle_policy.remove", http.StatusOK},
	} {
		audited := "audit_events WHERE NOT denied AND action = '" + c.action + "'"
		before := p.Count(audited)
		bot.send(c.method, c.path, c.body).problem(http.StatusForbidden, "forbidden")
		assert.Equal(t, c.status, p.admin.send(c.method, c.path, c.body).status, c.path)
		assert.Equal(t, before+1, p.Count(audited), c.path)
	}
	p.admin.send(http.MethodDelete, "/idle-policies?pool=h100", "").problem(http.StatusNotFound, "not_found")
	p.admin.send(http.MethodPatch, "/settings", `{"timezone": "Mars"}`).blames("timezone")
	assert.Equal(t, "9m", *decode[wire.Settings](bot.get("/settings"), http.StatusOK).Notice)
	p.admin.get("/first-start").is(http.StatusOK, `{"signed_in": false, "has_node": false, "has_team": true, "has_rate": true, "without_rates": false, "done": false}`)
}
