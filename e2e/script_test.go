package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/e2e/browser"
)

func TestTheScriptOffersTheZoneAppliesFiltersAndAdmitsToBeingStale(t *testing.T) {
	t.Parallel()
	s, page := serve(t, false), openBrowser(t)
	s.signIn(page, admin, "/preferences")
	// No machine that runs the tests is likely to be in this zone.
	page.Fill("label=Time zone", "Pacific/Chatham")
	page.Follow("text=Save the zone")
	page.Go(s.url + "/bookings")
	page.Follow(".zone-offer button")
	assert.Equal(t, s.url+"/bookings", page.URL())
	assert.Equal(t, browser.Eval[string](page, "Intl.DateTimeFormat().resolvedOptions().timeZone"), page.Text(".zone"))
	assert.NotContains(t, page.Text(".side"), "Use ")

	page.Fill("label=State", "queued")
	page.WaitText("No booking fits these filters")
	assert.Contains(t, page.URL(), "state=queued")
	assert.Empty(t, page.TakeErrors())

	s.portal.stop()
	page.WaitText("This page cannot be refreshed")
	assert.Contains(t, page.Text("main"), "No booking fits these filters")
	browser.Eval[bool](page, `document.querySelector("[data-live]").remove(), true`) // No more requests.
	assert.NotEmpty(t, page.TakeErrors())
}
