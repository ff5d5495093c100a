package pages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/booking"
)

func TestAnAdminSetsATargetAndALeadSeesItMissedAndWhy(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada, leo := p.as("ada"), p.as("leo")
	assert.Contains(t, leo.get("/planning/levels").Text, "No target is set")
	assert.Contains(t, leo.get("/planning/constraint").Text, "Nobody waited")

	target := form("name", "quick", "pool", "h100", "measure", "start", "within", "10m", "percent", "most")
	refused := ada.post("/planning/levels", target)
	assert.Contains(t, refused.errorOf("percent"), "must be a number")
	assert.Equal(t, "quick", refused.value("name"))
	ada.post("/planning/levels", with(target, "percent", "99.5"))
	assert.Equal(t, "99.5", ada.get("/planning/levels?change=quick").value("percent"))

	yuki := p.Person("yuki", "vision")
	p.Book(yuki, booking.Input{GPUs: 4, Duration: "8h"})
	for range 9 {
		p.Book(yuki, booking.Input{GPUs: 1, Duration: "1h", Name: markup})
	}
	p.PassTo("09:00")
	levels := leo.get("/planning/levels")
	assert.Contains(t, levels.Text, "99.5% of bookings in h100 start within 10 min Missed 10% 1 of 10")
	assert.NotContains(t, levels.Text, "Set a target")
	why := leo.get("/planning/constraint?pool=h100")
	assert.Contains(t, why.Text, "Buy or rent GPUs first, mostly in h100: it would end up to 56%")
	assert.NotContains(t, why.HTML, "<img src=x")
	assert.Equal(t, http.StatusUnprocessableEntity, leo.get("/planning/levels?range=open").Status)

	assert.Contains(t, ada.post("/planning/levels/quick/remove", nil).Text, "No target is set")
}
