package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestAScriptLearnsThatItNeedsApprovalAndWhyItWasRejected(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 4)
	bot, request := p.member("vision"), `{"team": "vision", "pool": "h100", "gpus": 4, "duration": "1h"}`
	bot.send(http.MethodPut, "/approval-rules", `{"name": "large"}`).problem(http.StatusForbidden, "forbidden")
	p.admin.send(http.MethodPut, "/approval-rules", `{"name": "large", "approver": "boss"}`).blames("approver")
	p.admin.send(http.MethodPut, "/approval-rules", `{"name": "large", "gpus_over": 2}`).is(http.StatusOK, `{"name": "large", "gpus_over": 2, "approver": "lead", "hold": "1d"}`)

	assert.Equal(t, "an admin", decode[wire.Quote](bot.post("/quotes", "%s", request), http.StatusOK).Approval.From)
	b := decode[wire.Booking](bot.post("/bookings", "%s", request), http.StatusCreated)
	assert.Equal(t, "pending_approval", b.State)
	assert.Len(t, all[wire.Approval](p.admin, "/approvals?limit=5"), 1)
	assert.Empty(t, all[wire.Approval](p.admin, "/approvals?open=false"))
	p.member("language").get("/approvals/"+b.Approval.ID).problem(http.StatusForbidden, "forbidden")
	p.admin.post("/approvals/"+b.Approval.ID+"/reject", "").blames("reason")
	decode[wire.Approval](p.admin.post("/approvals/"+b.Approval.ID+"/reject", `{"reason": "Not today"}`), http.StatusOK)

	b = decode[wire.Booking](bot.get("/bookings/"+b.ID), http.StatusOK)
	assert.Equal(t, "rejected: Not today", b.State+": "+b.Approval.Reason)
	decode[struct{}](p.admin.send(http.MethodDelete, "/approval-rules/large", ""), http.StatusOK)
	assert.Equal(t, "active", decode[wire.Booking](bot.post("/bookings", "%s", request), http.StatusCreated).State)
}
