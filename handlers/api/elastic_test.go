package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// autoscaler stands in for a site's own. It knows the portal only through the API.
type autoscaler struct {
	portal
	t *testing.T
	// booting has the times at which the nodes that it has ordered will report.
	booting          []time.Time
	running          map[string]*sitetest.Node
	started, stopped int
}

const bootTime = 5 * time.Minute

// tick lets a minute pass, and then acts on what the portal says.
func (a *autoscaler) tick() wire.ElasticPool {
	a.Pass(time.Minute)
	for len(a.booting) > 0 && !a.booting[0].After(a.Clock.Now()) {
		a.booting, a.started = a.booting[1:], a.started+1
		name := fmt.Sprint("cloud-", a.started)
		a.running[name] = a.Node(name, 4)
		a.Sweep()
	}
	require.NoError(a.t, a.Elastic.Review(a.t.Context(), access.AsSystem()))
	pool := decode[wire.ElasticPool](a.admin.get("/elastic/h100"), http.StatusOK)
	for pool.Serving+len(a.booting) < pool.Wanted {
		a.booting = append(a.booting, a.Clock.Now().Add(bootTime))
	}
	for _, name := range pool.Removable {
		const on = " JOIN gpus g ON g.id = gpu_id JOIN nodes n ON n.id = g.node_id WHERE n.name = '%s'"
		require.Zero(a.t, a.Count("promises"+fmt.Sprintf(on, name)), name)
		require.Zero(a.t, a.Count("runs"+fmt.Sprintf(on, name)+" AND NOT finished"), name)
		decode[struct{}](a.admin.post("/elastic/h100/nodes/"+name+"/remove", ""), http.StatusOK)
		a.running[name].Down = true
		a.stopped++
	}
	return pool
}

func TestAnAutoscalerServesABurstAndThePoolShrinksAgainWithoutFlappingOrABrokenPromise(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, `nodes: [{name: owned, labels: {elastic: keep}}]`)
	p.Node("owned", 4)
	decode[wire.ElasticPool](p.admin.send(http.MethodPut, "/elastic/h100", `{"min_nodes": 1, "max_nodes": 4, "lead_time": "5m", "cool_down": "10m"}`), http.StatusOK)
	a := &autoscaler{portal: p, t: t, running: map[string]*sitetest.Node{}}
	rita := p.Person("rita", "vision")

	var bookings []booking.Booking
	promised := map[int64]time.Time{}
	book := func(in booking.Input) {
		b := p.Book(rita, in)
		bookings, promised[b.ID] = append(bookings, b), *b.PromisedStart
	}
	for range 8 {
		book(booking.Input{GPUs: 2, Duration: "20m"})
	}
	assert.Equal(t, *p.At("09:00"), promised[bookings[7].ID], "promises count only on the node that exists")

	var wanted []int
	for minute := range 50 {
		switch minute {
		case 10:
			// A promise that falls due while the pool is shrinking.
			book(booking.Input{GPUs: 4, Duration: "3m", Start: p.At("08:46")})
		case 29:
			// An echo of the burst, which finds its nodes still there.
			book(booking.Input{GPUs: 12, Duration: "3m"})
		}
		wanted = append(wanted, a.tick().Wanted)
	}
	for range 12 {
		wanted = append(wanted, a.tick().Wanted)
	}

	changes := slices.Compact(wanted)
	assert.Equal(t, []int{4, 1}, []int{changes[0], changes[len(changes)-1]})
	assert.IsDecreasing(t, changes, "it rises once, and from then on only falls")
	assert.Equal(t, []int{3, 3}, []int{a.started, a.stopped})
	for i, b := range bookings {
		b = p.Reload(b)
		assert.EqualValues(t, "ended", b.State)
		assert.False(t, b.Start.After(promised[b.ID]), "booking %d started at %v", b.ID, b.Start)
		if i < 8 {
			assert.False(t, b.Start.After(*p.At("08:06")), "booking %d started at %v", b.ID, b.Start)
		}
	}
	assert.Zero(t, p.Count("booking_events WHERE kind IN ('promise_broken', 'interrupted')"))
	assert.Zero(t, p.Count("findings WHERE kind = 'silent_node'")+p.Count("audit_events WHERE action = 'node.silent'"))
	assert.Equal(t, 4, p.Count("gpus WHERE retired_at IS NULL"))
	assert.Empty(t, all[wire.Maintenance](p.admin, "/maintenance?limit=100"))
	assert.Equal(t, []wire.ElasticNode{{Node: "owned", State: "in_service"}}, a.tick().Nodes)

	decisions := all[wire.ElasticDecision](p.admin, "/elastic/h100/decisions?limit=2")
	assert.Equal(t, len(decisions), p.Count("audit_events WHERE action = 'elastic.decide' AND after ? 'demand'"))
	assert.Equal(t, wire.ElasticDemand{Running: 1, ForQueue: 3, Waiting: 6, Counted: 6, CountedGPUs: 12, OldestWait: 60}, decisions[len(decisions)-2].Demand)
	accounts := decode[struct {
		Installed int64 `json:"installed_seconds"`
		Seconds   map[string]int64
	}](p.admin.get("/accounting?from=2026-03-02T08:00:00Z&to=2026-03-03T00:00:00Z"), http.StatusOK)
	for _, seconds := range accounts.Seconds {
		accounts.Installed -= seconds
	}
	assert.Zero(t, accounts.Installed, "the states add up to the time installed")
	assert.Zero(t, accounts.Seconds["unknown"])
}

func TestAnElasticPolicyThatCannotHoldNamesItsField(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	for body, field := range map[string]string{
		`{"min_nodes": -1, "max_nodes": 2}`: "min_nodes", `{"min_nodes": 3, "max_nodes": 2}`: "max_nodes", `{"max_nodes": 0}`: "max_nodes",
		`{"max_nodes": 2, "warm_reserve": 3}`: "warm_reserve", `{"max_nodes": 2, "lead_time": "soon"}`: "lead_time", `{"max_nodes": 2, "cool_down": "open"}`: "cool_down",
	} {
		p.admin.send(http.MethodPut, "/elastic/h100", body).blames(field)
	}
	p.admin.get("/elastic/h100").problem(http.StatusNotFound, "not_found")
}
