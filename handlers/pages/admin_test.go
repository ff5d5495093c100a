package pages_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheChecklistTicksItselfAndGoesWhenDone(t *testing.T) {
	t.Parallel()
	for name, lastStep := range map[string]func(*visitor){
		"with a rate": func(ada *visitor) {
			ada.Apply(`pools: [{name: h100-80gb-hbm3, rates: [{from: 2026-01-01, per_gpu_hour: 1}]}]`)
		},
		"without": func(ada *visitor) { ada.post("/admin/without-rates", nil) },
	} {
		p := emptyPortal(t, "http")
		ada := p.as("ada")
		assert.Regexp(t, `Done Sign-in works .* To do Add a node .* To do Make a team .* To do Set a rate`, ada.get("/").Text)
		assert.NotContains(t, p.as("nia").get("/").Text, "Set up Berth")
		assert.Contains(t, ada.post("/admin/join-tokens", nil).Text, "BERTH_JOIN_TOKEN=berth_join_")

		p.Node("n1", 1)
		ada.post("/admin/teams", form("name", "vision"))
		assert.Regexp(t, `Done Add a node .* Done Make a team .* To do Set a rate`, ada.get("/admin").Text)

		lastStep(ada)
		assert.NotContains(t, ada.get("/").Text+ada.get("/admin").Text, "Set up Berth", name)
	}
}

func TestClosingAPoolIsPreviewedBeforeItIsSaved(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(`teams: [{name: robotics}]`)
	ada, rita := p.as("ada"), p.as("rita")
	rita.post("/book", request("name", "training"))
	const path = "/admin/pools/h100"
	closed := url.Values{"name": {"h100"}, "match": {"*H100*"}, "teams": {"language", "robotics"}}

	preview := ada.post(path, closed)
	assert.Regexp(t, `It closes to these teams: vision\. It touches 1 booking\..* training Runs on`, preview.Text)
	assert.Contains(t, ada.get("/admin/pools").Text, "Every team")

	assert.Contains(t, preview.HTML, `type="hidden" name="teams" value="language"`)
	assert.Contains(t, preview.HTML, `type="hidden" name="teams" value="robotics"`)
	assert.Contains(t, ada.post(path, with(closed, "confirmed", "on")).Text, "language, robotics")
	assert.Equal(t, http.StatusForbidden, rita.post("/book", request()).Status)

	// Opening it again takes nothing away.
	assert.Contains(t, ada.post(path, form("name", "hopper", "match", "*H100*")).Text, "The pool hopper is saved. It has 4 GPUs.")
}

func TestTheHubFlagsAPoolWithMoreQuotaThanGPUs(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada := p.as("ada")
	assert.NotContains(t, ada.get("/admin").Text, "Needs attention")

	p.Apply(`pools: [{name: h100, default_quota: 3}]`)

	for _, path := range []string{"/admin", "/admin/pools"} {
		assert.Contains(t, ada.get(path).Text, "Its quotas add up to 6 GPUs, and it has 4.", path)
	}
}

func settingsForm(pairs ...string) url.Values {
	return with(form("currency", "EUR", "timezone", "UTC", "waiting_promises", "10", "working_percent", "5", "notice", "5m",
		"fair_share_half_life", "7d", "keep_readings", "14d"), pairs...)
}

func TestWhatThePagesSetIsInTheOrganisationFile(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(`idle_policies: [{pool: h100, action: observe}]`)
	ada := p.as("ada")

	assert.Equal(t, "90d", ada.post("/admin/settings", settingsForm("horizon", "90d")).value("horizon"))
	ada.post("/admin/nodes/n1", form("labels", "site = lab, east\r\n\r\nrack=7"))
	ada.post("/admin/new-pool", form("name", "desks", "match", "*RTX*", "walk_up", "on"))
	ada.post("/admin/new-class", form("name", "course", "rank", "25", "price_factor", "0", "promise", "on", "restricted", "on", "teams", "vision"))
	ada.post("/admin/classes/spot", form("rank", "11", "price_factor", "0.5", "longest_duration", "4h"))
	assert.NotContains(t, ada.post(ada.get("/admin/idle").find(`action="(/admin/idle/remove[^"]*)"`), nil).Text, "Remove")

	file := ada.get("/admin/organisation.yaml").HTML
	for _, part := range []string{"horizon: 90d", "borrow_ban: none", "lab, east", "walk_up: true", "name: course", "teams: [vision]", "rank: 11", "longest_duration: 4h"} {
		assert.Contains(t, file, part)
	}
	assert.NotContains(t, file, "idle_policies")
	assert.Contains(t, ada.get("/admin/classes/course").HTML, `value="vision" checked`)
}

func TestTheSetUpFormsNameTheirBadFieldsAndKeepWhatWasTyped(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada := p.as("ada")
	for _, c := range []struct {
		path, field string
		sent        url.Values
	}{
		{"/admin/settings", "timezone", settingsForm("timezone", "Mars")},
		{"/admin/settings", "working_percent", settingsForm("working_percent", "half")},
		{"/admin/nodes/n1", "labels", form("labels", "nonsense")},
		{"/admin/new-pool", "name", form("name", "H100", "match", "*")},
		{"/admin/pools/h100", "default_quota", form("name", "h100", "match", "*", "default_quota", "-1")},
		{"/admin/new-class", "name", form("name", "SPOT", "rank", "1", "price_factor", "1")},
		{"/admin/classes/urgent", "promise", form("rank", "1", "price_factor", "1", "overtakes", "on")},
	} {
		got := ada.post(c.path, c.sent)
		require.Equal(t, http.StatusUnprocessableEntity, got.Status, c.path)
		assert.NotEmpty(t, got.errorOf(c.field))
		assert.Contains(t, got.HTML, c.sent.Get(c.field))
	}
	for _, path := range []string{"/admin/pools/none", "/admin/classes/none", "/admin/nodes/none"} {
		assert.Equal(t, http.StatusNotFound, ada.get(path).Status, path)
	}
}

func TestAnAuditorReadsTheAdminPagesAndIsShownNoForm(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(`{idle_policies: [{action: observe}], pools: [{name: h100, costs: {purchase_price: 100, lifetime_years: 1}}]}`)
	finn, rita := p.as("finn"), p.as("rita")
	for _, path := range []string{
		"/admin", "/admin/nodes", "/admin/pools", "/admin/classes", "/admin/settings", "/admin/sign-in", "/admin/idle", "/admin/maintenance",
		"/admin/rates", "/admin/rates/h100", "/admin/unix-users", "/admin/organisation.yaml",
	} {
		got := finn.get(path)
		assert.Equal(t, http.StatusOK, got.Status, path)
		assert.NotContains(t, got.HTML, `action="/admin`, path)
		assert.Equal(t, http.StatusForbidden, rita.get(path).Status, path)
	}
	for _, path := range []string{
		"/admin/settings", "/admin/one-team", "/admin/without-rates", "/admin/nodes/n1", "/admin/new-pool", "/admin/pools/h100", "/admin/new-class", "/admin/classes/spot", "/admin/idle/remove",
	} {
		assert.Equal(t, http.StatusForbidden, finn.post(path, nil).Status, path)
	}
}
