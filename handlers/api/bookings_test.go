package api_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// twoGPUs is a request that lacks its closing brace, so that a test can add fields.
const twoGPUs = `{"team": "vision", "pool": "h100", "gpus": 2, "duration": "2h"`

func TestABookingIsQuotedMadeEditedReleasedAndCharged(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	node, bot := p.Node("n1", 2), p.member("vision")

	bot.post("/quotes", twoGPUs+"}").is(http.StatusOK, `{"start": "2026-03-02T08:00:00Z", "end": "2026-03-02T10:00:00Z",
		"promised_start": "2026-03-02T08:00:00Z", "borrowed": false, "cost": "8.00", "currency": "EUR", "gpu_hours": "4.0000",
		"cheaper": {"differs": "class",
			"request": {"team": "vision", "pool": "h100", "gpus": 2, "duration": "2h", "class": "spot", "interruptible": true, "start_early": "always"},
			"quote": {"start": "2026-03-02T08:00:00Z", "end": "2026-03-02T10:00:00Z", "promised_start": null, "borrowed": true,
				"cost": "4.00", "currency": "EUR", "gpu_hours": "4.0000"}}}`)
	made := bot.post("/bookings", twoGPUs+`, "name": "<b>tuning</b>", "project": "atlas"}`)
	made.is(http.StatusCreated, `{"id": "1", "state": "active", "name": "<b>tuning</b>", "team": "vision", "project": "atlas",
		"owner": "bot-vision", "pool": "h100", "gpus": 2, "duration": "2h", "class": "standard", "interruptible": false, "noticed": false, "overtime": false, "troubled": false,
		"start_early": "always", "start": "2026-03-02T08:00:00Z", "end": "2026-03-02T10:00:00Z",
		"promised_start": "2026-03-02T08:00:00Z", "expected_start": null, "borrowed": false, "created_at": "2026-03-02T08:00:00Z",
		"placement": [{"node": "n1", "gpu_uuids": ["GPU-n1-0", "GPU-n1-1"]}]}`)
	bot.get("/bookings/1").is(http.StatusOK, made.body)

	node.Run(1, "bot", 80)
	p.Pass(time.Hour)
	edited := decode[wire.Booking](bot.send(http.MethodPatch, "/bookings/1", `{"duration": "3h", "gpus": 1}`), http.StatusOK)
	assert.Equal(t, p.At("11:00"), edited.End)
	assert.Equal(t, []wire.Placement{{Node: "n1", GPUUUIDs: []string{"GPU-n1-1"}}}, edited.Placement)
	p.Pass(20 * time.Minute)
	released := decode[wire.Booking](bot.post("/bookings/1/release", ""), http.StatusOK)
	assert.Equal(t, "ended", released.State)
	assert.Equal(t, p.At("09:20"), released.End)
	p.Sweep()

	bot.get("/chargeback?from=2026-03&to=2026-03").is(http.StatusOK, `{"from": "2026-03", "to": "2026-03", "currency": "EUR",
		"gpu_hours": "2.3333", "unpriced_gpu_hours": "0.0000", "amount": "4.67", "busy_amount": "2.67", "idle_amount": "2.00",
		"teams": [{"team": "vision", "cost_center": "", "gpu_hours": "2.3333", "unpriced_gpu_hours": "0.0000", "amount": "4.67", "busy_amount": "2.67", "idle_amount": "2.00"}]}`)
	bot.get("/accounting?from=2026-03-02T08:00:00Z&to=2026-03-03T00:00:00Z&pool=H100&node=N1").is(http.StatusOK,
		`{"from": "2026-03-02T08:00:00Z", "to": "2026-03-02T09:20:00Z", "installed_seconds": 9600, "seconds":
		{"busy": 4800, "idle": 3600, "free": 1200, "unbooked": 0, "occupied": 0, "unknown": 0, "failed": 0, "maintenance": 0},
		"causes": {"idle": {"never_started": 3600}, "free": {"no_demand": 1200},
		"busy": {}, "unbooked": {}, "occupied": {}, "unknown": {}, "failed": {}, "maintenance": {}}}`)
}

func TestDurationsAndNamesAreReadAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 8)
	for typed, want := range map[string]time.Duration{
		"2d": 48 * time.Hour, "36h": 36 * time.Hour, "1h30m": 90 * time.Minute, "1.5h": 90 * time.Minute, "90 min": 90 * time.Minute,
	} {
		b := decode[wire.Booking](p.admin.post("/bookings", `{"team": "VISION", "pool": " H100", "gpus": 1, "duration": %q,
			"start": "2026-03-02T12:00:00+01:00", "class": null}`, typed), http.StatusCreated)
		assert.Equal(t, p.At("11:00"), b.Start)
		assert.Equal(t, want, b.End.Sub(*b.Start), typed)
		assert.Equal(t, "vision h100", b.Team+" "+b.Pool)
	}
	assert.Len(t, all[wire.Booking](p.admin, "/bookings?team=Vision&pool=H100&state=Scheduled"), 5)
}

func TestARepeatedIdempotencyKeyAnswers200OrAConflict(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 8)
	bot := p.member("vision")
	bot.key = "nightly-42"

	first := bot.post("/bookings", twoGPUs+"}")

	assert.Equal(t, http.StatusCreated, first.status)
	bot.post("/bookings", twoGPUs+"}").is(http.StatusOK, first.body)
	bot.post("/bookings", twoGPUs+`, "name": "other"}`).problem(http.StatusConflict, "conflict")
	assert.Equal(t, 1, p.Count("bookings"))
}

func TestARefusalHasItsCauseAndAlternativesThatCanBeSentAsTheyAre(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, "teams: [{name: language, quotas: [{pool: h100, gpus: 1}]}]")
	p.Node("n1", 3)
	p.Node("n2", 3)
	bot, request := p.member("vision"), twoGPUs+`, "start": "2026-03-02T10:00:00Z"}`
	for range 2 {
		decode[wire.Booking](bot.post("/bookings", "%s", request), http.StatusCreated)
	}

	bot.post("/bookings", "%s", strings.Replace(request, `"gpus": 2`, `"gpus": 3`, 1)).problem(http.StatusConflict, "capacity")
	p.admin.post("/bookings", "%s", strings.Replace(twoGPUs, "vision", "language", 1)+"}").problem(http.StatusConflict, "quota")
	refused := bot.post("/bookings", "%s", request)
	refused.problem(http.StatusConflict, "shape")
	bot.post("/quotes", "%s", request).is(http.StatusConflict, refused.body)

	alternatives := decode[struct{ Alternatives []json.RawMessage }](refused, http.StatusConflict).Alternatives
	require.Len(t, alternatives, 2)
	for _, alternative := range alternatives {
		decode[wire.Booking](bot.post("/bookings", "%s", alternative), http.StatusCreated)
	}
}

func TestAWaitingBookingHasAPromiseAndAReason(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	p.admin.post("/bookings", twoGPUs+"}")

	b := decode[wire.Booking](p.admin.post("/bookings", twoGPUs+"}"), http.StatusCreated)

	assert.Equal(t, "queued", b.State)
	assert.Equal(t, p.At("10:00"), b.PromisedStart)
	assert.Equal(t, &wire.Reason{Code: "capacity", Text: "Needs 2 h100; none is free for the whole time.", Short: 2, Until: p.At("10:00")}, b.Reason)
}

func TestABadRequestNamesItsFieldAndChangesNothing(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	for body, field := range map[string]string{
		`{"team": "vision", "pool": "h100", "duration": "1h"}`:                "gpus",
		`{"team": "vision", "pool": "h100", "gpus": "two", "duration": "1h"}`: "gpus",
		`{"team": "vision", "pool": "h100", "gpus": 1.5, "duration": "1h"}`:   "gpus",
		`{"team": "vision", "pool": "h100", "gpus": 1e30, "duration": "1h"}`:  "gpus",
		`{"team": "vision", "pool": "h100", "gpus": 0, "duration": "1h"}`:     "gpus",
		`{"team": "vision", "pool": "h100", "gpus": 1, "duration": 3600}`:     "duration",
		`{"team": "vision", "pool": "h100", "gpus": 1, "duration": "-1h"}`:    "duration",
		`{"team": "vision", "pool": "b200", "gpus": 1, "duration": "1h"}`:     "pool",
		`{"team": null, "pool": "h100", "gpus": 1, "duration": "1h"}`:         "team",
		twoGPUs + `, "start": "tomorrow"}`:                                    "start",
		twoGPUs + `, "start": "2026-03-02T10:00:00"}`:                         "start",
		twoGPUs + `, "strat": "2026-03-02T10:00:00Z"}`:                        "strat",
		twoGPUs + `, "name": "a\u0000b"}`:                                     "name",
		twoGPUs:                                                               "body",
		"[]":                                                                  "body",
		"":                                                                    "body",
	} {
		p.admin.post("/bookings", "%s", body).blames(field)
	}
	for path, field := range map[string]string{
		"/bookings?limit=1001": "limit", "/bookings?limit=0": "limit", "/bookings?cursor=x": "cursor", "/gpus?cursor=-1": "cursor",
		"/bookings?state=running": "state", "/bookings?team=nobody": "team", "/gpus?node=n9": "node", "/gpus?pool=%00": "pool",
		"/accounting?to=2026-03-02T08:00:00Z":                           "from",
		"/accounting?from=2026-03-02T08:00:00Z&to=2026-03-01T08:00:00Z": "to",
		"/chargeback?from=March":                                        "from", "/chargeback?to=2026-13": "to", "/chargeback?from=2026-03&to=2026-02": "to",
		"/audit?from=yesterday": "from",
	} {
		p.admin.get(path).blames(field)
	}
	p.admin.post("/bookings", twoGPUs+`, "name": %q}`, strings.Repeat("x", 1<<20)).problem(http.StatusRequestEntityTooLarge, "too_large")
	assert.Zero(t, p.Count("bookings"))
}

func TestListsArePagedWithoutGapsOrRepeats(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 5)
	p.admin.get("/bookings").is(http.StatusOK, `{"items": [], "next": null}`)
	for range 4 {
		p.admin.post("/bookings", twoGPUs+"}")
	}
	ids := func(query string) (ids []string) {
		for _, b := range all[wire.Booking](p.admin, "/bookings?"+query) {
			ids = append(ids, b.ID)
		}
		return ids
	}

	assert.Len(t, decode[wire.List[wire.Booking]](p.admin.get("/bookings?limit=3"), http.StatusOK).Items, 3)
	assert.Equal(t, []string{"4", "3", "2", "1"}, ids("limit=3"))
	assert.Equal(t, []string{"4", "3", "2", "1"}, ids("limit=2&state=active,queued"))
	assert.Equal(t, []string{"2", "1"}, ids("limit=1&state=active"))
	assert.Empty(t, ids("team=language"))
	gpus := all[wire.GPU](p.admin, "/gpus?limit=2")
	assert.Len(t, gpus, 5)
	assert.Equal(t, all[wire.GPU](p.admin, "/gpus?limit=1000"), gpus)
	assert.Len(t, all[wire.AuditEvent](p.admin, "/audit?limit=3&action=booking.create"), 4)
}
