package pages_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const smallQuota = `teams: [{name: vision, quotas: [{pool: h100, gpus: 1, borrow_limit: 4, boosts: [{gpus: 1, from: 2026-03-01, until: 2026-03-09}]}]}]`

func TestTheFormOffersOnlyTheClassesThatAreOpenToTheTeam(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(`classes: [{name: production, teams: [vision], price_factor: "1.5"}]`)
	rita, omar := p.as("rita"), p.as("omar")

	plain := rita.get("/book")
	assert.NotContains(t, plain.HTML, `class="fold" open`)
	assert.Regexp(t, `production Gets a promised start. For services.* Price × 1.5 standard .* spot No promise.* Price × 0.5`, plain.Text)
	assert.NotContains(t, plain.Text, "urgent")
	assert.NotContains(t, omar.get("/book?class=production").HTML, `value="production"`)
	assert.Equal(t, http.StatusForbidden, omar.post("/book", request("team", "language", "class", "production")).Status)

	service := request("class", "production", "duration", "open")
	assert.Contains(t, rita.get("/book/quote?"+service.Encode()).Text, "€4,320.00 For the first 30 days.")
	assert.Contains(t, rita.post("/book", service).Text, "Class production")
	assert.Regexp(t, `production 30 .* vision × 1.5`, p.as("ada").get("/admin/classes").Text)
}

func TestABorrowerIsOfferedTheChanceAndToldOfEachStep(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(smallQuota)
	rita := p.as("rita")

	refused := rita.post("/book", request("gpus", "4", "name", "sweep"))
	require.Contains(t, refused.Text, "Book as interruptible Starts now on borrowed GPUs.")
	booked := rita.post("/book", refused.hidden("/book")[1])
	assert.NotContains(t, booked.Text, "Save your work: it")
	assert.Contains(t, booked.Text, "Borrowed 2 h left, until today 10:00 UTC. Its GPUs are borrowed. If they are needed, it gets 5 min of notice")

	p.Pass(25 * time.Minute)
	queue := rita.get("/queue").Text
	assert.Contains(t, queue, "quota 2 4 2 1 by boost 4 of 4 0 1.7")
	assert.Contains(t, queue, "Team’s quota h100 Refused 1 8.00")

	p.as("omar").post("/book", request("team", "language", "gpus", "4"))
	assert.Contains(t, rita.get(booked.URL.Path).Text, "Save your work: it is interrupted in 5 min These GPUs are needed from today 08:30 UTC.")

	p.Pass(5 * time.Minute)
	waiting := rita.get(booked.URL.Path).Text
	assert.Contains(t, waiting, "Queued Interrupted, with 1 h 30 min left.")
	assert.NotContains(t, waiting, "Save your work: it")
	assert.Contains(t, rita.get("/queue").Text, "sweep Interrupted")
}

func TestAQuoteThatWaitsSaysWhatBorrowingWouldGain(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(smallQuota)
	rita := p.as("rita")
	quote := "/book/quote?" + request().Encode()
	assert.NotContains(t, rita.get(quote).Text, "interruptible")

	rita.post("/book", request())
	assert.Regexp(t, "^Starts by today 10:00 UTC .* Quota left after this 0 of 2 GPUs .* Book as interruptible Starts now on borrowed GPUs.* saves 2 h of waiting", rita.get(quote).Text)

	p.as("omar").post("/book", request("team", "language"))
	full := rita.get(quote).Text
	assert.NotContains(t, full, "Book as interruptible")
	assert.Contains(t, full, "Being interruptible would not start it now")
}

func TestWishesNarrowWhereABookingRuns(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Node("n2", 4)
	p.Apply(`nodes: [{name: n2, labels: {net: fast}}]`)
	rita := p.as("rita")
	for field, value := range map[string]string{"labels": "fast", "nodes": "n1, n9", "gpu_uuids": "GPU-n1-0", "min_cuda": "new"} {
		got := rita.post("/book", request(field, value))
		assert.NotEmpty(t, got.errorOf(field))
		assert.Equal(t, value, got.value(field))
		assert.Contains(t, got.HTML, `class="fold" open`)
	}

	booked := rita.post("/book", request("gpus", "4", "labels", " net = fast", "whole_nodes", "on", "nodes", "n1 n2"))
	assert.Contains(t, booked.Text, "Shape Whole nodes Only on n1, n2 Node labels net=fast")
	require.Len(t, p.all(), 1)
	assert.Equal(t, "n2", p.all()[0].Placement[0].Node)
	assert.Equal(t, planner.Labels{"net": "fast"}, p.all()[0].Wish.Labels)
	assert.Contains(t, rita.get("/fleet").Text, "n2 h100 · net=fast")
}

func TestAskingByNeedOffersEachPoolThatWouldDo(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.NodeOf("n2", 4, "NVIDIA L40S", 46068)
	rita := p.as("rita")
	rita.post("/book", request("gpus", "4"))
	need := func(gb string) page { return rita.get("/book?" + request("pool", "*", "min_memory_gb", gb).Encode()) }

	assert.Contains(t, need("40").Text, "Book 2 × l40s Starts now · 45 GiB each Unpriced Book 2 × h100 Starts by today 10:00 UTC · 80 GiB each €8.00")
	assert.NotContains(t, need("80").Text, "2 × l40s")
	assert.Contains(t, need("200").Text, "None has that much memory")
	assert.Contains(t, rita.post("/book", request("pool", "*")).errorOf("pool"), "picked from the offers")

	rita.post("/book", need("40").hidden("/book")[1])
	assert.Equal(t, "l40s", p.all()[0].Pool)
}

func TestASeriesListsItsClashesBooksTheRestAndIsCancelled(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita, omar := p.as("rita"), p.as("omar")
	omar.post("/book", request("team", "language", "gpus", "4", "when", "fixed", "start", "2026-03-09T12:00"))
	weekly := request("when", "fixed", "start", "2026-03-02T12:00", "repeat.every", "week", "repeat.until", "2026-03-01", "name", markup)
	assert.Contains(t, rita.post("/book", weekly).errorOf("repeat.until"), "Until must not be before the first start")

	refused := rita.post("/book", with(weekly, "repeat.until", "2026-03-23"))
	assert.Equal(t, http.StatusConflict, refused.Status)
	assert.Regexp(t, "1 of 4 occurrences cannot be booked Mon 9 Mar 12:00 UTC Needs 2 h100.* Book the other 3 .* €8.00", refused.Text)
	require.Len(t, p.all(), 1)

	series := rita.post("/book", refused.hidden("/book")[1])
	assert.Contains(t, series.Text, "Booked. Left out: 1 occurrence")
	assert.NotContains(t, series.HTML, "<img src=x")
	path := series.URL.Path
	assert.Equal(t, path, rita.get(series.find(`href="(/bookings/\d+)"`)).find(`href="([^"]*)">See the series`))
	assert.NotContains(t, omar.get(path).Text, "Cancel")
	assert.Equal(t, http.StatusForbidden, omar.post(path+"/cancel", nil).Status)

	one := rita.post(series.find(`16 Mar.*? action="([^"]*)"`), nil)
	assert.Regexp(t, "Today 12:00 UTC Scheduled .* Mon 16 Mar 12:00 UTC Cancelled .* Mon 23 Mar 12:00 UTC Scheduled", one.Text)
	assert.NotContains(t, rita.post(path+"/cancel", nil).Text, "Scheduled")
	assert.Equal(t, http.StatusNotFound, rita.get("/series/99").Status)
}

func TestARefusedExtensionOffersTheLongestThatFitsAndBorrowing(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(smallQuota)
	rita := p.as("rita")
	rita.post("/book", request())
	p.as("leo").post("/book", request("when", "fixed", "start", "2026-03-02T11:00"))
	const extend = "/bookings/1/extend"

	refused := rita.post(extend, form("extend_by", "4h"))
	require.Contains(t, refused.Text, "Extend by 1 h The longest that can be promised. €4.00 Go on as a borrower For up to 4 h more")
	assert.Contains(t, rita.post(extend, refused.hidden(extend)[1]).Text, "Extended to 3 h in all.")

	refused = rita.post(extend, form("extend_by", "3h"))
	overtime := rita.post(extend, refused.hidden(extend)[1]).Text
	assert.Contains(t, overtime, "When its promise ends, it goes on as a borrower")
	assert.NotContains(t, overtime, "Save your work: it")
	assert.Equal(t, 6*time.Hour, p.all()[1].Duration)
}

func TestABookingOnAFailedGPUIsOfferedAReplacement(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	rita, omar := p.as("rita"), p.as("omar")
	assert.NotContains(t, rita.post("/book", request("gpus", "1")).Text, "Move to other GPUs")
	failed := p.all()[0].Placement[0].GPUs[0]
	node.GPUs[failed.Index].Health = wire.HealthFailed
	p.Pass(time.Minute)

	assert.Contains(t, rita.get("/bookings/1").Text, "Move to other GPUs")
	assert.NotContains(t, omar.get("/bookings/1").Text, "Move to other GPUs")
	assert.Equal(t, http.StatusForbidden, omar.post("/bookings/1/replace", nil).Status)

	assert.NotRegexp(t, "Move to other GPUs|Save your work: it", rita.post("/bookings/1/replace", nil).Text)
	p.Pass(time.Minute)
	assert.Equal(t, schedule.Active, p.all()[0].State)
	assert.NotEqual(t, failed.UUID, p.all()[0].Placement[0].GPUs[0].UUID)
}

func TestTheInboxCountsWhatIsUnreadAndIsItsOwnersAlone(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita, omar := p.as("rita"), p.as("omar")
	rita.post("/book", request("name", markup, "when", "fixed", "start", "2026-03-02T09:00"))
	p.PassTo("09:00")

	assert.Contains(t, rita.get("/").Text, "Inbox 1 unread")
	inbox := rita.get("/inbox")
	assert.Equal(t, markup, inbox.find(`action="/inbox/1/open"><button>([^<]*)<`))
	assert.Contains(t, inbox.Text, "New just now Started.")
	assert.Contains(t, omar.post("/inbox/read", inbox.hidden("/inbox/read")[0]).Text, "No messages")

	p.PassTo("11:00")
	assert.Contains(t, rita.get("/").Text, "Inbox 2 unread")
	assert.Contains(t, rita.post("/inbox/read", inbox.hidden("/inbox/read")[0]).Text, "Inbox 1 unread", "what came since stays unread")
}
