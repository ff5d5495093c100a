package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (p portal) gpuStates() (states []string) {
	for _, gpu := range all[wire.GPU](p.admin, "/gpus?limit=100") {
		states = append(states, gpu.State)
	}
	return states
}

// hours is the first day's GPU-hours by state, for those that have any.
func (p portal) hours() map[string]float64 {
	hours := map[string]float64{}
	const day = "/accounting?from=2026-03-02T08:00:00Z&to=2026-03-03T00:00:00Z"
	for state, seconds := range decode[struct{ Seconds map[string]int64 }](p.admin.get(day), http.StatusOK).Seconds {
		if seconds > 0 {
			hours[state] = float64(seconds) / 3600
		}
	}
	return hours
}

func effectsOf(m wire.Maintenance) (lines []string) {
	for _, e := range m.Effects {
		lines = append(lines, e.BookingID+" "+e.Kind+": "+e.Text)
	}
	return lines
}

func TestUnderACordonARunGoesOnAndIsChargedButNothingStarts(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	rita := p.Person("rita", "vision")
	p.Book(rita, booking.Input{GPUs: 1, Duration: "2h"})
	later := p.Book(rita, booking.Input{GPUs: 1, Duration: "1h", Start: p.At("10:30")})

	cordon := decode[wire.Maintenance](p.admin.post("/maintenance", `{"kind": "cordon", "node": "N1", "reason": "fans"}`), http.StatusCreated)

	assert.Equal(t, []string{
		"2 at_risk: No equal GPUs are free Mon 10:30 UTC; it will be late if the cordon still stands then.", "1 runs_on: Runs on to its end.",
	}, effectsOf(cordon))
	p.PassTo("09:00")
	assert.Equal(t, []string{"idle", "maintenance"}, p.gpuStates())
	p.PassTo("11:00")
	assert.Equal(t, map[string]float64{"idle": 2, "maintenance": 4}, p.hours())
	assert.Equal(t, "4.00", decode[wire.Chargeback](p.admin.get("/chargeback"), http.StatusOK).Amount)

	p.admin.send(http.MethodDelete, "/maintenance/"+cordon.ID, "").is(http.StatusOK, "{}")

	assert.Equal(t, []string{"idle", "free"}, p.gpuStates())
	assert.Equal(t, *p.At("11:00"), p.Reload(later).Start.UTC())
	p.admin.get("/maintenance").is(http.StatusOK, `{"items": [], "next": null}`)
	assert.Equal(t, 2, p.Count("audit_events WHERE subject = 'maintenance/"+cordon.ID+"' AND action IN ('maintenance.plan', 'maintenance.end')"))
}

func TestAWindowsPreviewChangesNothingAndIsWhatThenHappens(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	rita := p.Person("rita", "vision")
	running := p.Book(rita, booking.Input{GPUs: 1, Duration: "3h"})
	p.Book(rita, booking.Input{GPUs: 1, Duration: "30m", Start: p.At("09:00")})
	p.Book(rita, booking.Input{GPUs: 2, Duration: "1h", Start: p.At("20:00")})
	afterAll := p.admin.post("/maintenance?dry_run=true", `{"kind": "window", "pool": "h100", "start": "2026-03-02T11:00:00Z", "duration": "1h"}`)
	assert.Empty(t, effectsOf(decode[wire.Maintenance](afterAll, http.StatusOK)), "the run ends as this window begins")
	const window = `{"kind": "window", "pool": "h100", "start": "2026-03-02T09:00:00Z", "duration": "1h"}`
	everything := func() []any {
		return []any{p.admin.get("/bookings").body, p.admin.get("/maintenance").body, p.Count("audit_events"), p.Count("booking_events"), p.Count("messages")}
	}
	before := everything()

	preview := decode[wire.Maintenance](p.admin.post("/maintenance?dry_run=true", window), http.StatusOK)

	assert.Equal(t, before, everything())
	assert.Equal(t, []string{
		"1 stopped: Stops Mon 09:00 UTC; the rest is promised Mon 10:00 UTC.", "2 delayed: Was promised Mon 09:00 UTC, and now is promised Mon 10:00 UTC.",
	}, effectsOf(preview))
	planned := decode[wire.Maintenance](p.admin.post("/maintenance", window), http.StatusCreated)
	preview.ID = planned.ID
	assert.Equal(t, preview, planned)

	p.PassTo("08:55")
	assert.Equal(t, 1, p.Count("messages WHERE kind = 'noticed'"))
	assert.Equal(t, 2, p.Count("messages WHERE body LIKE '%due for maintenance%'"))
	p.PassTo("09:30")
	assert.Equal(t, []string{"maintenance", "maintenance"}, p.gpuStates())
	p.PassTo("13:00")
	assert.Equal(t, *p.At("12:00"), p.Reload(running).End.UTC())
	assert.Equal(t, map[string]float64{"idle": 3.5, "maintenance": 2, "free": 4.5}, p.hours())
}

func TestAWindowLeavesARunItsNoticeAndCanBeCalledOff(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	running := p.Book(p.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "3h"})
	const window = `{"kind": "window", "gpu_uuid": %q, "duration": "1h"}`

	onFree := decode[wire.Maintenance](p.admin.post("/maintenance", window, "GPU-n1-1"), http.StatusCreated)
	onHeld := decode[wire.Maintenance](p.admin.post("/maintenance", window, "GPU-n1-0"), http.StatusCreated)

	assert.Equal(t, *p.At("08:00"), onFree.Start.UTC())
	assert.Equal(t, *p.At("08:05"), onHeld.Start.UTC())
	assert.Equal(t, *p.At("08:05"), p.Reload(running).End.UTC())
	p.admin.send(http.MethodDelete, "/maintenance/"+onHeld.ID, "").is(http.StatusOK, "{}")
	p.admin.send(http.MethodDelete, "/maintenance/"+onHeld.ID, "").problem(http.StatusNotFound, "not_found")
	p.PassTo("08:30")
	assert.Equal(t, *p.At("11:00"), p.Reload(running).End.UTC())
	assert.Equal(t, 1, p.Count("runs"))
	assert.Equal(t, 1, p.Count("messages WHERE kind = 'reprieved'"))
}

func TestBeforeAWindowAServiceGetsItsReplacementAndPromisesMove(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, "classes: [{name: production, teams: [vision]}]", "teams: [{name: vision, quotas: [{pool: h100, gpus: 1}]}]")
	p.Node("n1", 2)
	service := p.Book(p.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "open", Class: "production"})
	p.Book(p.Person("omar", "language"), booking.Input{GPUs: 1, Duration: "1h", Start: p.At("12:00")})
	p.Node("n2", 2)

	window := p.admin.post("/maintenance", `{"kind": "window", "node": "n1", "start": "2026-03-02T12:00:00Z", "duration": "1h"}`)

	assert.Equal(t, []string{
		"1 replaced: Ends Mon 12:00 UTC, after a replacement has started.", "2 moved: Keeps its start, on other GPUs.",
	}, effectsOf(decode[wire.Maintenance](window, http.StatusCreated)))
	p.PassTo("11:50")
	old := decode[wire.Booking](p.admin.get("/bookings/1"), http.StatusOK)
	next := decode[wire.Booking](p.admin.get("/bookings/"+old.ReplacedBy), http.StatusOK)
	assert.Equal(t, []string{"active", "active", "open", "1", "n2"}, []string{old.State, next.State, next.Duration, next.Replaces, next.Placement[0].Node})
	p.PassTo("14:00")
	assert.EqualValues(t, "ended", p.Reload(service).State)
}

func TestBadMaintenanceNamesItsField(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 1)
	for body, field := range map[string]string{
		`"kind": "nap", "node": "n1"`:                                                       "kind",
		`"kind": "cordon"`:                                                                  "node",
		`"kind": "cordon", "node": "n9"`:                                                    "node",
		`"kind": "cordon", "node": "n1", "pool": "h100"`:                                    "node",
		`"kind": "cordon", "pool": "b200"`:                                                  "pool",
		`"kind": "cordon", "gpu_uuid": "GPU-9"`:                                             "gpu_uuid",
		`"kind": "cordon", "node": "n1", "duration": "1h"`:                                  "kind",
		`"kind": "cordon", "node": "n1", "reason": "\u0000"`:                                "reason",
		`"kind": "window", "node": "n1"`:                                                    "duration",
		`"kind": "window", "node": "n1", "duration": "open"`:                                "duration",
		`"kind": "window", "node": "n1", "duration": "1h", "start": "2026-03-01T08:00:00Z"`: "start",
	} {
		p.admin.post("/maintenance", "{%s}", body).blames(field)
	}
	require.Zero(t, p.Count("maintenance"))
}
