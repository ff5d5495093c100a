package pages_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARequestGoesFromTheQuoteToALeadAndItsRejectionStaysInSight(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita, leo, ada := p.as("rita"), p.as("leo"), p.as("ada")
	assert.NotContains(t, rita.get("/").HTML, `href="/approvals"`)

	assert.Contains(t, ada.post("/admin/approvals", form("name", "large", "gpus_over", "two")).errorOf("gpus_over"), "whole number")
	assert.Contains(t, ada.post("/admin/approvals", form("name", "large", "gpus_over", "2")).HTML, "Bookings of more than 2 GPUs")
	assert.NotContains(t, p.as("finn").get("/admin/approvals").HTML, `action="/admin/approvals`)

	large := request("gpus", "4")
	assert.Contains(t, rita.get("/book?"+large.Encode()).HTML, "Needs approval from Leo")
	sent := rita.post("/book", large).HTML
	assert.Contains(t, sent, "Sent for approval.")
	assert.Contains(t, sent, "waits for approval by a lead of vision")
	assert.Contains(t, rita.get("/queue").HTML, "Waiting for approval")
	assert.Contains(t, rita.get("/timeline?pool=h100").HTML, `href="/bookings/1"`)
	assert.NotContains(t, rita.get("/approvals/1").HTML, "/approve")
	assert.NotContains(t, p.as("omar").get("/approvals").HTML, "/approvals/1")
	assert.Equal(t, "1", leo.get("/").find(`id="to-decide-count"[^>]*>(\d+)`))

	assert.Contains(t, leo.post("/approvals/1/reject", form("reason", "")).errorOf("reason"), "is required")
	leo.post("/approvals/1/reject", form("reason", "Too much "+markup))
	for _, path := range []string{"/bookings/1", "/approvals", "/approvals/1"} {
		html := rita.get(path).HTML
		assert.Contains(t, html, "Rejected by Leo: “Too much", path)
		assert.NotContains(t, html, markup, path)
	}
}

func TestALeadAsksForQuotaAndAnAdminApproves(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply("teams: [{name: vision, quotas: [{pool: h100, gpus: 2}]}]")
	leo, ask := p.as("leo"), form("team", "vision", "pool", "h100", "gpus", "3", "reason", "A deadline")
	assert.Contains(t, leo.post("/approvals/quota", with(ask, "gpus", "many")).errorOf("gpus"), "whole number")
	assert.Contains(t, leo.post("/approvals/quota", with(ask, "gpus", "3")).HTML, "The quota goes from 2 to 5")
	p.as("ada").post("/approvals/1/approve", form())
	assert.Equal(t, 1, p.Count("quotas WHERE gpus = 5"))
}
