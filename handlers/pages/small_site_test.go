package pages_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOneClickPutsAllWhoSignInInOneTeam(t *testing.T) {
	t.Parallel()
	p := emptyPortal(t, "http")
	p.Node("n1", 2)
	nia, ada := p.as("nia"), p.as("ada")

	ada.post("/admin/one-team", nil)

	assert.Regexp(t, "Ada Lead .* Nia Member .* Rita Member", p.as("rita").get("/teams/everyone").Text)
	assert.Equal(t, http.StatusOK, nia.post("/book", request("team", "everyone", "pool", "h100-80gb-hbm3")).Status)
	assert.Equal(t, http.StatusConflict, ada.post("/admin/one-team", nil).Status)
}

func TestMoneyIsLeftOutOnlyWhileASiteNeitherChargesNorHasARate(t *testing.T) {
	t.Parallel()
	p := emptyPortal(t, "http")
	p.Node("n1", 2)
	p.Apply(`teams: [{name: vision, oidc_groups: [vision]}]`)
	rita := p.as("rita")
	rita.post("/book", request("pool", "h100-80gb-hbm3", "duration", "1h"))
	p.Pass(2 * time.Hour)
	assert.Contains(t, rita.get("/book").Text, "Cost to vision Unpriced")
	assert.Contains(t, rita.get("/chargeback").Text, "Of that, idle – 2.00 GPU-hours")

	p.as("ada").post("/admin/without-rates", nil)
	for _, path := range []string{"/", "/book", "/bookings/1", "/teams/vision", "/chargeback", "/efficiency"} {
		assert.NotRegexp(t, `Unpriced|\$|Cost|Chargeback|Budget`, rita.get(path).Text, path)
	}
	assert.Contains(t, rita.get("/chargeback").Text, "0.00 2.00 2.00")

	p.Apply(`pools: [{name: h100-80gb-hbm3, rates: [{from: 2026-01-01, per_gpu_hour: 1}]}]`)
	assert.Contains(t, rita.get("/book").Text, "Cost to vision $1.00")
}

func TestALeadIsOfferedMoreQuotaOnlyIfTheTeamHasOne(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo := p.as("leo")
	assert.NotRegexp(t, "Ask for quota|Quotas", leo.get("/teams/vision").Text)

	p.Apply(`pools: [{name: h100, default_quota: 2}]`)

	assert.Regexp(t, "Ask for quota .* Quotas", leo.get("/teams/vision").Text)
}
