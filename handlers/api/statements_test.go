package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestAMonthIsMovedDisputedSignedClosedAndCorrected(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, "teams: [{name: vision, cost_center: CC-1}]")
	p.Node("n1", 2)
	p.Book(p.Person("rita", "vision"), booking.Input{GPUs: 2, Duration: "3h", Project: "atlas"})
	p.Pass(3 * time.Hour)
	const march = "/statements/2026-03/vision"
	member := p.member("vision")
	p.admin.post(march+"/sign", "").problem(http.StatusConflict, "conflict")
	p.admin.post("/periods/2026-03/close", "").problem(http.StatusConflict, "conflict")
	p.Clock.Advance(30 * 24 * time.Hour)

	p.admin.post(march+"/moves", `{"booking_id": "one", "project": "birch"}`).blames("booking_id")
	moved := decode[wire.Statement](p.admin.post(march+"/moves", `{"booking_id": "1", "project": "birch"}`), http.StatusOK)
	require.Len(t, moved.Lines, 1)
	assert.Equal(t, []string{"draft", "birch", "12.00"}, []string{moved.Status, moved.ByProject[0].Name, moved.Amount})

	dispute := decode[wire.Dispute](p.admin.post(march+"/disputes", `{"line": %q, "reason": "The disk was full"}`, moved.Lines[0].Key), http.StatusCreated)
	assert.Len(t, all[wire.Dispute](member, "/disputes?open=true"), 1)
	p.admin.post("/disputes/"+dispute.ID+"/answer", `{"credit": "13"}`).blames("credit")
	assert.Equal(t, "2.50", decode[wire.Dispute](p.admin.post("/disputes/"+dispute.ID+"/answer", `{"credit": "2.5"}`), http.StatusOK).Credit)
	assert.Empty(t, all[wire.Dispute](member, "/disputes?open=true"))

	p.admin.post(march+"/sign", `{"amount": "12.00"}`).problem(http.StatusConflict, "conflict")
	assert.Equal(t, "signed", decode[wire.Statement](p.admin.post(march+"/sign", `{"amount": "9.50"}`), http.StatusOK).Status)
	assert.Equal(t, "signed", decode[wire.Period](p.admin.get("/periods/2026-03"), http.StatusOK).Statements[0].Status)
	closed := decode[wire.Period](p.admin.post("/periods/2026-03/close", ""), http.StatusOK)
	assert.Equal(t, []string{"closed", "2026-03-0001", "9.50"}, []string{closed.Status, closed.Statements[0].Number, closed.Amount})
	frozen := member.get(march).body

	p.admin.send(http.MethodPut, "/pools/h100/rates", `{"from": "2026-03-01", "per_gpu_hour": "3"}`).is(http.StatusOK, "{}")
	p.Sweep()

	member.get(march).is(http.StatusOK, frozen)
	april := decode[wire.Statement](member.get("/statements/2026-04/vision"), http.StatusOK)
	assert.Equal(t, []string{"6.00", "9.50", "2026-03"}, []string{april.Amount, april.PreviousAmount, april.Lines[0].Corrects})
	overview := decode[wire.Overview](member.get("/chargeback/overview"), http.StatusOK)
	assert.Equal(t, []string{"CC-1", "9.50", "6.00"}, []string{overview.CostCenters[0].Name, overview.Trend[10].Amount, overview.Trend[11].Amount})
}

func TestAMemberOnlyReadsTheirOwnTeamsStatements(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	member := p.member("vision")
	member.get("/statements/2026-02/language").problem(http.StatusForbidden, "forbidden")
	member.get("/chargeback/overview?team=language").problem(http.StatusForbidden, "forbidden")
	assert.Equal(t, "0.00", decode[wire.Statement](member.get("/statements/2026-02/vision"), http.StatusOK).Amount)
	member.get("/statements/2026-02/nobody").problem(http.StatusNotFound, "not_found")
	member.get("/statements/soon/vision").blames("month")
}
