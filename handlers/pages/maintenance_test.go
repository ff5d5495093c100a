package pages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const maintenance = "/admin/maintenance"

func TestAWindowIsPreviewedPlannedShownToAllAndCalledOff(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita, ada := p.as("rita"), p.as("ada")
	rita.post("/book", request("name", "training", "duration", "4h"))
	window := form("kind", "window", "on", "node", "node", "n1", "pool", "h100", "start", "2026-03-02T10:00", "duration", "1h", "reason", markup)

	preview := ada.get(maintenance + "?" + window.Encode())
	assert.Contains(t, preview.Text, "Window on node n1 4 GPUs. From today 10:00 UTC, for 1 h. training Stopped Rita")
	assert.Zero(t, p.Count("maintenance"))
	assert.Equal(t, http.StatusForbidden, rita.get(maintenance).Status)
	assert.Equal(t, http.StatusForbidden, rita.post(maintenance, window).Status)

	end := ada.post(maintenance, preview.hidden(maintenance)[1]).find(`action="([^"]*/end)"`)
	fleet := rita.get("/fleet")
	assert.Contains(t, fleet.Text, "Coming window From today 10:00 UTC, for 1 h "+markup)
	assert.NotRegexp(t, "<img src=x|"+maintenance, fleet.HTML)
	assert.Contains(t, rita.get("/bookings/1").Text, "it is interrupted in 2 h")
	assert.Equal(t, http.StatusForbidden, rita.post(end, nil).Status)

	assert.Contains(t, ada.post(end, nil).Text, "All clear")
	assert.NotContains(t, rita.get("/fleet").Text, "Coming window")
	assert.NotContains(t, rita.get("/bookings/1").Text, "it is interrupted in")
}

func TestAGPUIsCordonedByItsIndex(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada := p.as("ada")
	cordon := form("kind", "cordon", "on", "gpu", "node", "n1", "gpu", "9", "duration", "2h")
	assert.Contains(t, ada.post(maintenance, cordon).errorOf("gpu"), `there is no GPU "9" on n1`)
	assert.Contains(t, ada.get(maintenance+"?kind=window&on=pool&pool=h100&duration=open").errorOf("duration"), "must have an end")

	assert.Regexp(t, "GPU 2 of node n1 is cordoned. .* Lift", ada.post(maintenance, with(cordon, "gpu", "2")).Text)
	assert.Contains(t, ada.get("/fleet").Text, "Free Free Maintenance Free")
}

func TestAServiceAndItsReplacementLeadToEachOther(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(`classes: [{name: production, teams: [vision]}]`)
	rita := p.as("rita")
	rita.post("/book", request("class", "production", "duration", "open"))
	p.Node("n2", 4)

	p.as("ada").post(maintenance, form("kind", "window", "on", "node", "node", "n1", "duration", "1h"))

	require.Len(t, p.all(), 2)
	assert.Equal(t, "/bookings/2", rita.get("/bookings/1").find(`replaced by <a href="([^"]*)"`))
	assert.Contains(t, rita.get("/bookings/2").Text, "Replaces Booking 1")
}

func TestPlanningMaintenanceFromANodesPageOpensOnThatNode(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Node("n2", 1)
	ada := p.as("ada")

	opened := ada.get(ada.get("/fleet/n2").find(`href="(/admin/maintenance[^"]*)"`))

	assert.Contains(t, opened.HTML, `value="n2" selected`)
}
