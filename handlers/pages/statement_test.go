package pages_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const march = "/chargeback/2026-03/vision"

// aprilPortal has a March in which Rita held 4 GPU-hours, a quarter of them busy, and Leo 1.
func aprilPortal(t *testing.T) *portal {
	t.Helper()
	p, node := newPortal(t)
	p.as("rita").post("/book", request("name", "sweep", "project", "frames"))
	p.as("leo").post("/book", request("name", markup, "gpus", "1", "duration", "1h"))
	node.Start(0, "root")
	p.Pass(time.Hour)
	node.Stop(0)
	p.Pass(time.Hour)
	p.Clock.Advance(31 * 24 * time.Hour)
	p.Sweep()
	return p
}

func TestALeadGetsFromTheTotalToTheMinuteInThreeClicks(t *testing.T) {
	t.Parallel()
	leo := aprilPortal(t).as("leo")

	statement := leo.get("/chargeback?month=2026-03")
	require.Equal(t, march, statement.URL.Path)
	assert.Contains(t, statement.Text, "Total €10.00 5.00 GPU-hours Of that, busy €2.00 1.00 GPU-hours Of that, idle €8.00 4.00 GPU-hours")
	assert.Contains(t, statement.Text, "Rita h100 frames +€8.00 Leo h100 – +€2.00")
	assert.NotContains(t, statement.HTML, markup)

	hers := leo.get(statement.find(`(?s)id="drivers".*?href="([^"]*)"`))
	assert.Contains(t, hers.Text, "Lines: frames, Rita, h100 €8.00 for 4.00 GPU-hours.")
	line := leo.get(hers.find(`href="([^"]*/lines/[^"]*)"`))
	assert.Contains(t, line.Text, "GPU-hours 4.0000 Price of each €2.00 Amount €8.00")
	assert.Contains(t, line.Text, "n1 GPU 0 Mon 2 Mar 08:00 UTC Mon 2 Mar 10:00 UTC 50% busy 2.00")
	assert.Contains(t, leo.get(line.find(`href="(/fleet/n1/[^"]*)"`)).Text, "Mon 2 Mar 08:00 to Mon 2 Mar 10:00 UTC")
}

func TestBusyAndIdleSayHowMuchOfAStatementWasMeasured(t *testing.T) {
	t.Parallel()
	p := aprilPortal(t)
	p.ImportMonths(1)

	assert.Contains(t, p.as("leo").get(march).Text, "Of that, busy €2.00 1.00 of 5.00 hours measured Of that, idle €8.00 4.00 of 5.00 hours measured")
}

func TestALeadFindsLastMonthsLargestWasteOnItsStatement(t *testing.T) {
	t.Parallel()
	leo := aprilPortal(t).as("leo")

	statement := leo.get(march)

	assert.Contains(t, statement.Text, "Idle GPU-hours Idle cost sweep 75% 3.00 €6.00 "+markup+" 100% 1.00 €2.00 By")
	causes := leo.get(statement.find(`(?s)id="wastes".*?href="([^"]*)"`))
	assert.Equal(t, "from=2026-03-01&team=vision&to=2026-03-31", causes.URL.RawQuery)
	assert.Contains(t, causes.Text, "Idle 4.00 GPU-hours")
}

func TestEachGroupingOpensOntoItsLines(t *testing.T) {
	t.Parallel()
	leo := aprilPortal(t).as("leo")

	byProject := leo.get(march)
	assert.Contains(t, byProject.Text, "frames 4.00 €2.00 €6.00 €8.00 No project 1.00 €0.00 €2.00 €2.00")
	assert.Contains(t, leo.get(byProject.find(`href="([^"]*)">No project`)).Text, "Lines: no project €2.00 for 1.00 GPU-hours.")
	assert.Contains(t, leo.get(march+"?by=class").Text, "standard 5.00 €2.00 €8.00 €10.00")
	assert.Contains(t, leo.get(march+"?person=nobody").Text, "No such lines")
	assert.Regexp(t, "By project .* By person .* By pool .* By class .* By booking .* Lines", leo.get(march+"?print=1").Text)
}

func TestADraftIsMendedSignedAndClosed(t *testing.T) {
	t.Parallel()
	p := aprilPortal(t)
	leo, ada := p.as("leo"), p.as("ada")
	largest := func() string { return leo.get(march).find(`(?s)id="charges".*?href="([^"]*/lines/[^"]*)"`) }

	assert.Contains(t, leo.post(largest()+"/move", form("project", "depth")).Text, "sweep Rita depth h100")
	assert.Equal(t, "Reason to dispute it is required.", leo.post(largest()+"/dispute", form("reason", " ")).errorOf("reason"))
	assert.Contains(t, leo.post(largest()+"/dispute", form("reason", "The disk was full")).Text, "Waits for an admin’s answer")

	assert.Contains(t, ada.get("/chargeback").Text, "Leo disputes a line of vision for March 2026.")
	answer := ada.get(march).find(`action="([^"]*/answer)"`)
	refused := ada.post(answer, form("dispute", "1", "credit", "9", "answer", "Sorry"))
	assert.Contains(t, refused.errorOf("credit-1"), "at most €8.00")
	assert.Equal(t, "Sorry", refused.value("answer"))
	assert.Contains(t, ada.post(answer, form("dispute", "1", "credit", "3", "answer", "Sorry")).Text, "€3.00 credited. Sorry")

	stale := leo.post(march+"/sign", form("amount", "10.00"))
	assert.Equal(t, http.StatusConflict, stale.Status)
	assert.Contains(t, stale.Text, "now comes to €7.00")
	assert.Contains(t, leo.post(march+"/sign", stale.hidden(march + "/sign")[0]).Text, "Signed By Leo")

	assert.Contains(t, ada.get("/chargeback/2026-03").Text, "Signed off 1 of 1")
	assert.Contains(t, ada.post("/chargeback/2026-04/close", form()).Text, "April 2026 is not over yet")
	assert.Contains(t, ada.post("/chargeback/2026-03/close", form()).Text, "2026-03-0001 €7.00")
	assert.Contains(t, leo.get(march).Text, "No. 2026-03-0001")
	assert.NotContains(t, leo.get(largest()).Text, "Move the cost")
}

func TestOnlyALeadActsOnAStatementAndOnlyTheTeamSeesIt(t *testing.T) {
	t.Parallel()
	p := aprilPortal(t)
	rita, leo, omar := p.as("rita"), p.as("leo"), p.as("omar")
	line := rita.get(march).find(`href="([^"]*/lines/[^"]*)"`)

	assert.NotContains(t, rita.get(march).Text+rita.get(line).Text, "Sign off")
	for _, path := range []string{march + "/sign", line + "/move", line + "/dispute"} {
		assert.Equal(t, http.StatusForbidden, rita.post(path, form("project", "x", "reason", "x")).Status, path)
	}
	for _, path := range []string{march, line, "/chargeback/2026-03"} {
		assert.Equal(t, http.StatusForbidden, omar.get(path).Status, path)
	}
	for _, path := range []string{"/chargeback/2026-03/close", march + "/disputes/1/answer"} {
		assert.Equal(t, http.StatusForbidden, leo.post(path, form("credit", "1")).Status, path)
	}
	assert.Equal(t, http.StatusNotFound, leo.get(march+"/lines/gone").Status)
}
