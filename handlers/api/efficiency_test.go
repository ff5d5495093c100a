package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestEfficiencyWithholdsOthersMoneyAndAPolicyIsTriedAndSet(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	p.admin.post("/bookings", twoGPUs+"}")
	p.PassTo("09:00")
	outsider := p.admin.as(tokenOf(p.admin.post("/service-accounts", `{"name": "ci", "team": "language"}`)))

	for who, amount := range map[*caller]*string{&p.admin: new("4.00"), &outsider: nil} {
		e := decode[wire.Efficiency](who.get("/efficiency?team=vision"), http.StatusOK)
		assert.Equal(t, []wire.CauseTime{{Cause: "never_started", Worth: wire.Worth{GPUSeconds: 7200, Amount: amount}}}, e.IdleByCause)
		assert.Equal(t, []wire.HourTime{{Weekday: 1, Hour: 8, HeldSeconds: 7200, IdleSeconds: 7200}}, e.IdleByHour)
	}

	const policy = `{"pool": "h100", "action": "reclaim", "after": "10m"}`
	assert.Equal(t, 1, decode[wire.IdleTrial](p.admin.post("/idle-policies/preview", policy), http.StatusOK).Warnings)
	p.admin.send(http.MethodPut, "/idle-policies", policy).is(http.StatusOK, "{}")
	policies := decode[wire.List[wire.IdlePolicy]](outsider.get("/idle-policies"), http.StatusOK).Items
	require.Len(t, policies, 2)
	assert.Equal(t, wire.IdlePolicy{Pool: "h100", Action: "reclaim", After: new("10m"), Grace: new("30m"), Keeps: new(2)}, policies[1])
}
