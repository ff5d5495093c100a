package pages_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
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
	p.Apply(`{settings: {billing_from: 2026-01-01}, teams: [{name: vision, oidc_groups: [vision], cost_center: CC-1, monthly_budget: 9, hard_budget: true}]}`)
	rita := p.as("rita")
	rita.post("/book", request("pool", "h100-80gb-hbm3", "duration", "1h"))
	p.Pass(2 * time.Hour)
	assert.Contains(t, rita.get("/book").Text, "Cost to vision Unpriced")
	assert.Contains(t, rita.get("/chargeback").Text, "Of that, idle – 2.00 GPU-hours")

	ada := p.as("ada")
	ada.post("/admin/without-rates", nil)
	for _, path := range []string{"/", "/book", "/bookings/1", "/teams/vision", "/chargeback", "/efficiency"} {
		assert.NotRegexp(t, moneyWords, rita.get(path).Text, path)
	}
	assert.Contains(t, rita.get("/chargeback").Text, "0.00 2.00 2.00")
	assert.Regexp(t, `<tr hidden><th scope="row">Budget.*<tr hidden><th scope="row">Statement`, rita.get("/preferences/messages").HTML)
	usageIsExportedInHours(t, rita)
	adminsMeetNoMoney(t, ada, rita)

	rates := ada.get(ada.get("/admin").find(`href="([^"]*)"><b>Rates<`))
	ada.post(rates.find(`href="(/admin/rates/[^"#]*)"`), form("from", "2026-01-01", "per_gpu_hour", "1"))
	assert.Contains(t, rita.get("/book?duration=1h").Text, "Cost to vision $1.00")
}

const moneyWords = `(?i)\$|USD|\bcosts?\b|price|\bpays?\b|charge|budget|\bbill|money|currency|tiers`

func usageIsExportedInHours(t *testing.T, rita *visitor) {
	t.Helper()
	file := rita.get(rita.get("/chargeback").find(`href="([^"]*)">Export to Excel`))
	assert.Contains(t, file.Header.Get("Content-Disposition"), "usage-2026-03.xlsx")
	book, err := excelize.OpenReader(strings.NewReader(file.HTML))
	require.NoError(t, err)
	teams, err := book.GetRows("Teams")
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"Month", "Team", "GPU-hours", "Busy hours", "Idle hours"}, {"Mar 2026", "vision", "2.0000", "0.0000", "2.0000"}}, teams)
	lines, err := book.GetRows("Lines")
	require.NoError(t, err)
	require.Len(t, lines, 2)
	assert.NotRegexp(t, moneyWords+"|amount", strings.Join(lines[0], " "))
}

func adminsMeetNoMoney(t *testing.T, ada, rita *visitor) {
	t.Helper()
	ada.post("/admin/approvals", form("name", "all", "gpus_over", "1"))
	assert.NotRegexp(t, moneyWords, rita.post("/book", request("pool", "h100-80gb-hbm3")).Text)
	for _, path := range []string{
		"/admin", "/admin/pools", "/admin/classes", "/admin/classes/spot", "/admin/approvals", "/admin/teams", "/admin/teams/vision", "/admin/import",
		"/approvals", "/approvals/1", "/timeline", "/planning", "/planning/levels", "/planning/output", "/planning/forecast", "/planning/what-if",
	} {
		got := ada.get(path)
		assert.Equal(t, http.StatusOK, got.Status, path)
		assert.NotRegexp(t, moneyWords, got.Text, path)
	}
	assert.NotRegexp(t, "Currency|Billing", ada.get("/admin/settings").Text)

	// What a form leaves out stays as it is.
	before := ada.get("/admin/organisation.yaml").HTML
	assert.Contains(t, ada.post("/admin/teams/vision", form("weight", "1", "oidc_groups", "vision")).Text, "Saved.")
	assert.Contains(t, ada.post("/admin/classes/spot", form("rank", ada.get("/admin/classes/spot").value("rank"))).Text, "is saved.")
	settings, shown := form("without_rates", "on"), ada.get("/admin/settings")
	for _, name := range []string{"timezone", "waiting_promises", "horizon", "notice", "fair_share_half_life", "borrow_ban", "working_percent", "keep_readings"} {
		settings.Set(name, shown.value(name))
	}
	assert.Contains(t, ada.post("/admin/settings", settings).Text, "are saved.")
	assert.Equal(t, before, ada.get("/admin/organisation.yaml").HTML)
}

func TestALeadIsOfferedMoreQuotaOnlyIfTheTeamHasOne(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo := p.as("leo")
	assert.NotRegexp(t, "Ask for quota|Quotas", leo.get("/teams/vision").Text)

	p.Apply(`pools: [{name: h100, default_quota: 2}]`)

	assert.Regexp(t, "Ask for quota .* Quotas", leo.get("/teams/vision").Text)
}
