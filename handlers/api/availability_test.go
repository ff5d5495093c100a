package api_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (c caller) book(t *testing.T, request wire.BookingRequest) wire.Booking {
	t.Helper()
	body, err := json.Marshal(request)
	require.NoError(t, err)
	return decode[wire.Booking](c.post("/bookings", "%s", body), http.StatusCreated)
}

func TestAvailabilityGivesRequestsThatStartWhenItSays(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 4)
	bot := p.member("vision")
	bot.post("/bookings", twoGPUs+"}")

	got := decode[wire.Availability](bot.get("/availability"), http.StatusOK)
	assert.Equal(t, []string{"vision", "2h"}, []string{got.Team, got.Duration})
	require.Len(t, got.Pools, 1)
	pool := got.Pools[0]
	assert.Equal(t, 2, pool.Free)
	assert.Nil(t, pool.Prospects[1].Reason)
	assert.Nil(t, pool.Prospects[3].Start)
	assert.Equal(t, p.At("10:00"), pool.Prospects[2].Start)
	assert.Equal(t, p.At("10:00"), bot.book(t, pool.Prospects[2].Request).PromisedStart)

	bot.get("/availability?duration=soon").blames("duration")
	bot.get("/availability?team=nobody").blames("team")
	bot.get("/availability?team=language").problem(http.StatusForbidden, "forbidden")

	p.Apply(`pools: [{name: h100, teams: [language]}]`)
	kept := decode[wire.Availability](bot.get("/availability"), http.StatusOK).Pools[0]
	assert.Equal(t, "The pool h100 is kept for other teams than vision.", kept.Closed)
	assert.Empty(t, kept.Prospects)
}

func TestAQuoteHasTheQuotaLeftAndChoicesThatCanBeSent(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, `teams: [{name: vision, quotas: [{pool: h100, gpus: 3}]}]`)
	p.Node("n1", 4)
	bot := p.member("vision")
	bot.post("/bookings", twoGPUs+"}")

	advice := decode[wire.Advice](bot.post("/quotes", twoGPUs+`, "workload": "Batch inference"}`), http.StatusOK)
	assert.Equal(t, p.At("10:00"), advice.Start)
	assert.Equal(t, &wire.Allowance{GPUs: 3, Left: 1}, advice.Quota)
	assert.Equal(t, 1, advice.Sooner.Request.GPUs)
	assert.Equal(t, "4.00", *advice.Cheaper.Quote.Cost)
	made := bot.book(t, advice.Interruptible.Request)
	assert.True(t, made.Borrowed)
	assert.Equal(t, "batch_inference", made.Workload)

	bot.send(http.MethodPatch, "/bookings/1", `{"workload": "mining"}`).blames("workload")
	series := decode[wire.Series](bot.post("/series", twoGPUs+`, "workload": "evaluation", "start": "2026-03-03T08:00:00Z",
		"repeat": {"every": "day", "until": "2026-03-04"}}`), http.StatusCreated)
	assert.Equal(t, "evaluation", series.Bookings[1].Workload)
}

func TestDataNodesAreEachCallersOwn(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	bot := p.member("vision")

	bot.send(http.MethodPut, "/data-nodes", `{"data_nodes": ["N1", "n1"]}`).is(http.StatusOK, `{"data_nodes": ["n1"]}`)
	bot.send(http.MethodPut, "/data-nodes", `{"data_nodes": ["n9"]}`).blames("data_nodes")
	bot.get("/data-nodes").is(http.StatusOK, `{"data_nodes": ["n1"]}`)
	p.member("language").get("/data-nodes").is(http.StatusOK, `{"data_nodes": []}`)
	bot.send(http.MethodPut, "/data-nodes", `{"data_nodes": []}`).is(http.StatusOK, `{"data_nodes": []}`)
	assert.Len(t, all[wire.AuditEvent](p.admin, "/audit?action=principal.set_data_nodes"), 2)
}
