package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func sendReports(node caller, reports ...string) reply {
	node.t.Helper()
	return node.post("/agent/reports", `{"reports": [%s]}`, strings.Join(reports, ","))
}

func TestAReportShowsItsGPUsAndIsAnsweredWithTheirHolders(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	node := p.enrol("n1")
	report := p.report(15*time.Second, `{"uuid": "GPU-5f1c", "index": 0, "model": "NVIDIA H100 80GB HBM3", "memory_mib": 81559,
		"health": "ok", "utilization": 87, "memory_used_mib": 30112,
		"processes": [{"pid": 4242, "uid": 1003, "user": "u1003", "exe": "/usr/bin/python3"}]}`)

	sendReports(node, report).is(http.StatusOK, `{"node": "n1", "now": "2026-03-02T08:00:00Z", "holders": [], "orders": []}`)
	p.admin.get("/gpus").is(http.StatusOK, `{"next": null, "items": [{"uuid": "GPU-5f1c", "node": "n1", "index": 0, "pool": "h100",
		"model": "NVIDIA H100 80GB HBM3", "state": "unbooked", "cause": "no_booking", "memory_mib": 81559, "utilization": 87, "booking_id": null}]}`)

	for _, b := range []struct{ who, team string }{{"rita", "vision"}, {"omar", "language"}} {
		p.Book(p.Person(b.who, b.team), booking.Input{GPUs: 1, Duration: "1h"})
	}
	sendReports(node).is(http.StatusOK, `{"node": "n1", "now": "2026-03-02T08:00:00Z", "orders": [], "holders": [{"gpu_uuid": "GPU-5f1c",
		"holder": {"booking_id": "1", "owner": "rita", "team": "vision", "unix_users": ["rita"], "start": "2026-03-02T08:00:00Z", "end": "2026-03-02T09:00:00Z"},
		"next": {"booking_id": "2", "owner": "omar", "team": "language", "unix_users": ["omar"], "start": "2026-03-02T09:00:00Z", "end": "2026-03-02T10:00:00Z"}}]}`)
}

func TestUnknownFieldsAreIgnoredAndNullReadingsAreUnknown(t *testing.T) {
	t.Parallel()
	p := newPortal(t)
	answer := p.enrol("n1").post("/agent/reports", `{"schema": 9, "reports": [
		{"from": "2026-03-02T07:59:45.250Z", "to": "2026-03-02T09:00:00.250+01:00", "fans": [1], "agent_version": null, "driver": null, "gpus": [
			{"uuid": "a", "index": 0, "model": "MI300X", "health": "ok", "fault": null, "power_w": 612.5,
			 "memory_mib": null, "utilization": null, "memory_used_mib": null, "processes": null},
			{"uuid": "b", "index": 1, "model": "MI300X", "health": "warning", "memory_mib": 196608.0, "utilization": 12.5, "memory_used_mib": 1,
			 "processes": [{"pid": 7, "uid": null, "user": null, "exe": null, "cgroup": {"v": 2}}, {"pid": 8, "exe": "a\u0000b"}]}]}]}`)
	require.Equal(t, http.StatusOK, answer.status, answer.body)

	gpus := all[wire.GPU](p.admin, "/gpus?pool=mi300x")
	require.Len(t, gpus, 2)
	assert.Equal(t, wire.GPU{UUID: "a", Node: "n1", Pool: "mi300x", Model: "MI300X", State: "unknown", Cause: "no_report"}, gpus[0])
	assert.Equal(t, "unbooked", gpus[1].State)
}

func TestAListWithABadReportIsRefusedWholeWithItsIndex(t *testing.T) {
	t.Parallel()
	p := newPortal(t)
	p.Node("other", 1)
	node, gpu := p.enrol("n1"), idleGPU("n1", 0)
	good := p.report(time.Minute, gpu)
	spoilt := func(old, with string) string { return strings.Replace(good, old, with, 1) }
	for bad, field := range map[string]string{
		strings.ReplaceAll(good, "03-02", "02-22"):      "to",
		spoilt("T08:00:00", "T08:05:01"):                "to",
		p.report(61*time.Minute, gpu):                   "to",
		p.report(0, gpu):                                "to",
		spoilt("2026-03-02T07:59:00Z", "07:59"):         "from",
		spoilt(`"ok"`, `"fine"`):                        "gpus[0].health",
		spoilt(`"utilization": 0`, `"utilization": -1`): "gpus[0].utilization",
		spoilt(`"utilization": 0`, `"utilization": ""`): "gpus[0].utilization",
		spoilt(`81559`, `1e30`):                         "gpus[0].memory_mib",
		spoilt(`"uuid"`, `"id"`):                        "gpus[0].uuid",
		spoilt(`[]`, `[{"pid": "x"}]`):                  "gpus[0].processes[0].pid",
		p.report(time.Minute, gpu, gpu):                 "gpus[1].uuid",
		p.report(time.Minute, gpu, idleGPU("other", 0)): "gpus[1].uuid",
	} {
		refusal := sendReports(node, good, bad, good).blames("reports[1]." + field)
		assert.Equal(t, new(1), refusal.Index, field)
	}
	assert.Empty(t, all[wire.GPU](p.admin, "/gpus?node=n1"))

	tooMany := make([]string, wire.MaxReportsPerCall+1)
	for i := range tooMany {
		tooMany[i] = good
	}
	sendReports(node, tooMany...).problem(http.StatusRequestEntityTooLarge, "too_large")
	assert.Equal(t, http.StatusOK, sendReports(node, good).status)
	assert.Len(t, all[wire.GPU](p.admin, "/gpus?node=n1"), 1)
}

func TestSendingAReportAgainChangesNothing(t *testing.T) {
	t.Parallel()
	p := newPortal(t)
	node, report := p.enrol("n1"), p.report(time.Hour, idleGPU("n1", 0))
	first := sendReports(node, report)
	p.Sweep()
	rows := func() []int {
		return []int{p.Count("readings"), p.Count("dirty_gpus"), p.Count("audit_events"), p.Count("river_job")}
	}
	before := rows()

	sendReports(node, report, report).is(http.StatusOK, first.body)

	assert.Equal(t, before, rows())
}
