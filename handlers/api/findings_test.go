package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestUnbookedUseIsListedAndBookedWithoutABody(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2).Start(1, "u1003")
	p.PassTo("09:00")
	bot := p.member("vision")
	bot.get("/findings?open=true&kind=unbooked&node=N1").is(http.StatusOK, `{"next": null, "items": [{"id": "1", "kind": "unbooked",
		"node": "n1", "gpu_uuid": "GPU-n1-1", "booking_id": null, "since": "2026-03-02T08:00:00Z", "closed_at": null}]}`)
	assert.Equal(t, "u1003", all[wire.Finding](p.admin, "/findings?open=true")[0].Who)
	bot.get("/findings?kind=odd").blames("kind")
	bot.post("/findings/1/keep", "").problem(http.StatusConflict, "conflict")
	bot.post("/findings/1/claim", "").problem(http.StatusConflict, "conflict")
	bot.post("/findings/2/book", "").problem(http.StatusNotFound, "not_found")
	bot.post("/findings/1/book", `{"team": "language"}`).problem(http.StatusForbidden, "forbidden")

	assert.Equal(t, "active", decode[wire.Booking](bot.post("/findings/1/book", ""), http.StatusCreated).State)

	assert.Empty(t, all[wire.Finding](bot, "/findings?open=true"))
	assert.Len(t, all[wire.Finding](bot, "/findings?open=false"), 1)
}

func TestAnAdminMapsAndUnmapsUnixNamesAndAMemberCannot(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 1).Start(0, "u1003")
	p.PassTo("09:30")
	p.admin.get("/unix-users/unmapped").is(http.StatusOK,
		`{"next": null, "items": [{"unix_user": "u1003", "gpu_hours": "1.5000", "last_seen_at": "2026-03-02T09:30:00Z"}]}`)
	p.admin.post("/unix-users", `{"mappings": [{"unix_user": "u1003", "email": "lena"}]}`).blames("mappings[0].email")

	require.Equal(t, http.StatusOK, p.admin.post("/unix-users", `{"mappings": [{"unix_user": "u1003", "email": "lena@example.org", "team": "vision"}]}`).status)

	assert.Empty(t, all[wire.UnmappedUser](p.admin, "/unix-users/unmapped?limit=9"))
	p.member("vision").send(http.MethodDelete, "/unix-users/u1003", "").problem(http.StatusForbidden, "forbidden")
	assert.Equal(t, http.StatusOK, p.admin.send(http.MethodDelete, "/unix-users/u1003", "").status)
	p.admin.send(http.MethodDelete, "/unix-users/u1003", "").problem(http.StatusNotFound, "not_found")
}

func TestAClockThatIsOffIsShownAndACallWithoutReportsIsNotBeingHeard(t *testing.T) {
	t.Parallel()
	p := newPortal(t)
	node := p.Node("n1", 1)
	p.Clock.Advance(10 * time.Minute)

	require.Equal(t, http.StatusOK, p.admin.as(node.Token).post("/agent/reports", `{"reports": [], "sent_at": "2026-03-02T09:10:03Z"}`).status)

	nodes, err := p.Fleet.Nodes(t.Context(), p.Admin)
	require.NoError(t, err)
	assert.Equal(t, time.Hour, nodes[0].ClockAhead)
	assert.Equal(t, p.At("08:00"), nodes[0].HeardAt)
}
