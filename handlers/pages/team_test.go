package pages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheBookingFormOffersTheProjectsThatALeadLists(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo, rita := p.as("leo"), p.as("rita")
	require.Equal(t, http.StatusOK, rita.post("/book", request("gpus", "1", "project", "anything")).Status)

	assert.Equal(t, http.StatusForbidden, rita.post("/teams/vision/projects", form("project", "mine")).Status)
	assert.Contains(t, leo.post("/teams/vision/projects", form("project", " ")).errorOf("project"), "is required")
	leo.post("/teams/vision/projects", form("project", "Frames"))
	assert.NotContains(t, leo.post("/teams/vision/projects", form("project", markup, "closed", "on")).HTML, markup)

	fresh := rita.get("/book")
	assert.Contains(t, fresh.HTML, `<option value="Frames"`)
	assert.NotContains(t, fresh.Text, "anything", "her last project is no longer offered")
	assert.NotContains(t, fresh.Text, "On behalf of")
	assert.Contains(t, rita.post("/book", request("project", "anything")).errorOf("project"), "try Frames")
	assert.Contains(t, rita.post("/book", request("project", markup)).errorOf("project"), "is closed")
	rita.post("/book", request("gpus", "1", "project", "frames"))
	assert.Equal(t, "Frames", p.all()[0].Project)

	made := leo.post("/book", request("owner", leo.get("/book").find(`<option value="(\d+)">Rita<`)))
	assert.Contains(t, made.Text, "Booked by Leo for Rita.")
}

func TestALeadSetsACapAndAddsSomeoneByEmail(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo := p.as("leo")
	assert.Equal(t, http.StatusUnprocessableEntity, leo.post("/teams/vision/person-cap", form("pool", "h100", "person_cap", "0")).Status)
	assert.Equal(t, http.StatusForbidden, leo.post("/teams/language/person-cap", form("pool", "h100", "person_cap", "1")).Status)
	leo.post("/teams/vision/person-cap", form("pool", "h100", "person_cap", "1"))
	assert.Equal(t, 1, p.Count("person_caps WHERE gpus = 1"))
	leo.post("/teams/vision/person-cap", form("pool", "h100", "person_cap", ""))
	assert.Zero(t, p.Count("person_caps"))

	assert.Contains(t, leo.post("/teams/vision/members", form("email", "new")).errorOf("email"), "must be an email address")
	assert.Contains(t, leo.post("/teams/vision/members", form("email", "new@example.org")).Text, "new@example.org")
}

func TestAnAdminPreviewsAQuotaAndAnAuditorOnlyReads(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(`teams: [{name: vision, monthly_budget: "900", quotas: [{pool: h100, gpus: 4, borrow_limit: 3, boosts: [{gpus: 2, from: 2026-04-01, until: 2026-04-02}]}]}]`)
	const quota = "/admin/teams/vision/quotas/h100"
	ada, finn, leo := p.as("ada"), p.as("finn"), p.as("leo")
	leo.post("/book", request())
	review := ada.get("/admin/quotas")
	assert.Contains(t, review.Text, "The quotas in h100 add up to 6, and the pool has 4 GPUs.")
	assert.Contains(t, review.Text, "Too little history")

	preview := ada.get(quota + "?gpus=1")
	assert.Contains(t, preview.Text, "the team has 2 promised, against a quota of 1")
	assert.Equal(t, 1, p.Count("quotas WHERE gpus = 4"))
	sent := preview.hidden(quota)[1]
	assert.Equal(t, http.StatusForbidden, finn.post(quota, sent).Status)
	assert.Contains(t, ada.post(quota, sent).Text, "+2 from 1 Apr 2026")
	assert.Equal(t, 1, p.Count("quotas WHERE gpus = 1 AND borrow_limit = 3"))
	assert.Contains(t, ada.post(quota, with(sent, "boost-0-until", "2026-03-01")).errorOf("boost-0-until"), "must not be before")
	ada.post(quota, ada.get(quota + "?remove=on").hidden(quota)[1])
	assert.Zero(t, p.Count("quotas"))

	for _, path := range []string{"/admin/quotas", "/admin/teams/vision", quota, "/teams/vision"} {
		seen := finn.get(path)
		assert.Equal(t, http.StatusOK, seen.Status, path)
		assert.NotRegexp(t, `<form[^>]* action="(/admin)?/teams`, seen.HTML, path)
	}
	assert.Regexp(t, "Budgets.*900.*Service accounts", finn.get("/teams/vision").Text)
	assert.Equal(t, http.StatusForbidden, leo.get("/admin/teams/vision").Status)

	settings := form("weight", "much", "oidc_groups", "CN=a,DC=b\r\n\r\nvision")
	assert.Equal(t, "much", ada.post("/admin/teams/vision", settings).value("weight"))
	ada.post("/admin/teams/vision", with(settings, "weight", "2"))
	assert.Equal(t, 1, p.Count(`teams WHERE weight = 2 AND oidc_groups = '{"CN=a,DC=b",vision}'`))
}
