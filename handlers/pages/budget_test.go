package pages_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const budgetPath = "/teams/vision/budget"

func TestALeadSetsChangesAndRemovesAGrant(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo := p.as("leo")
	assert.Contains(t, leo.get("/teams/vision").Text, "No budget")
	require.Equal(t, http.StatusOK, leo.post("/book", request("project", markup)).Status)
	p.Pass(30 * time.Minute)

	team := leo.post(budgetPath, form("project", markup, "period", "grant", "from", "2026-03-01", "until", "2026-12-31", "amount", "100", "hard", "on"))
	assert.Contains(t, team.Text, "Hard 1 Mar 2026 to 31 Dec 2026")
	assert.Contains(t, team.Text, "On track €2.00 of €100.00 spent, €6.00 committed, €8.00 projected")
	assert.Contains(t, team.Text, "€92.00 of €100.00")
	assert.NotContains(t, team.HTML, "<img src=x")

	change := team.find(`class="change" href="([^"]*)"`)
	editing := leo.get(change)
	assert.Equal(t, "100", editing.value("amount"))
	assert.NotContains(t, editing.HTML, "<img src=x")
	team = leo.post(change, form("project", markup, "period", "grant", "from", "2026-03-01", "until", "2026-11-30", "amount", "5"))
	assert.Contains(t, team.Text, "30 Nov 2026 · Change Will not last")
	assert.NotContains(t, team.Text, "Hard")

	assert.Contains(t, leo.post(editing.find(`action="([^"]*/remove[^"]*)"`), nil).Text, "No budget")
	assert.Equal(t, http.StatusNotFound, leo.get(change).Status)
}

func TestABadBudgetFormKeepsItsInputAndRemovesNothing(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo := p.as("leo")
	assert.Contains(t, leo.post(budgetPath, form("period", "month", "from", "2026-01-01", "amount", "70")).Text, "Whole team March 2026")

	got := leo.post(budgetPath, form("period", "month", "amount", ""))
	assert.Equal(t, http.StatusUnprocessableEntity, got.Status)
	assert.Equal(t, "Amount is required.", got.errorOf("amount"))
	got = leo.post(budgetPath, form("period", "grant", "from", "", "until", "", "amount", "5"))
	assert.Equal(t, "First day is required.", got.errorOf("from"))
	got = leo.post(budgetPath, form("period", "grant", "from", "2026-05-01", "until", "2026-04-01", "amount", "5"))
	assert.Equal(t, "Last day must not be before the first day.", got.errorOf("until"))
	assert.Equal(t, "5", got.value("amount"))
	assert.Contains(t, leo.get("/teams/vision").Text, "€70.00 of €70.00")
}

func TestBudgetsAreShownToTheTeamAndOfferedToThoseWhoMayChangeThem(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	assert.Contains(t, p.as("ada").post(budgetPath, form("amount", "777", "hard", "on")).HTML, `class="change"`)
	assert.NotContains(t, p.as("leo").get("/teams/vision").HTML, `class="change"`)
	assert.NotContains(t, p.as("omar").get("/teams/vision").Text, "€777")

	rita := p.as("rita")
	team := rita.get("/teams/vision")
	assert.Contains(t, team.Text, "€777.00 of €777.00")
	assert.NotContains(t, team.HTML, budgetPath)
	assert.Equal(t, http.StatusForbidden, rita.get(budgetPath).Status)
	assert.Equal(t, http.StatusForbidden, rita.post(budgetPath, form("amount", "1")).Status)
	assert.Equal(t, http.StatusForbidden, rita.post(budgetPath+"/remove", nil).Status)
}

func TestTheBookingFormShowsWhatIsLeftAndExplainsARefusal(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	quote := func(pairs ...string) string { return rita.get("/book/quote?" + request(pairs...).Encode()).Text }
	p.Apply(`teams: [{name: vision, monthly_budget: "30"}]`)
	assert.Contains(t, quote(), "Budget left after this €22.00")
	assert.Contains(t, quote("when", "fixed", "start", "2026-03-03T12:00", "repeat.every", "day", "repeat.until", "2026-03-05"), "Budget left after this €6.00")
	assert.Contains(t, quote("duration", "10h"), "Over budget by €10.00")

	p.Apply(`teams: [{name: vision, hard_budget: true}]`)
	refused := rita.post("/book", request("duration", "10h"))
	assert.Equal(t, http.StatusConflict, refused.Status)
	for _, text := range []string{"would pass the monthly budget of vision, which is €30.00, by €10.00", "ask an admin to raise", "Book 1 × h100"} {
		assert.Contains(t, refused.Text, text)
	}
	assert.Empty(t, p.all())
}
