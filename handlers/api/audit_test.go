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

func TestEachDenialIsAuditedOnceWithItsPathAndCanBeExported(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	member := p.member("vision")
	paths := []string{"/audit", "/audit/export", "/who-had", "/who-had/export", "/system"}
	for _, path := range paths {
		member.get(path).problem(http.StatusForbidden, "forbidden")
	}
	// No operation stands behind this route.
	p.enrol("n1").get("/me").problem(http.StatusForbidden, "forbidden")
	for _, path := range append(paths, "/me") {
		assert.Equal(t, 1, p.Count("audit_events WHERE denied AND subject = '/api/v1"+path+"'"), path)
	}

	file := p.admin.get("/audit/export?outcome=denied&actor_kind=service_account")
	require.Equal(t, http.StatusOK, file.status)
	assert.Equal(t, "application/jsonl; charset=utf-8", file.header.Get("Content-Type"))
	assert.Equal(t, len(paths), strings.Count(file.body, "\n"))
	assert.Len(t, all[wire.AuditEvent](p.admin, "/audit?limit=2&q=AUDITOR+may"), len(paths))
	p.admin.get("/audit/export?outcome=maybe").blames("outcome")
}

func TestWhoHadAndTheSystemAreToldAsJSON(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	node := p.Node("n1", 1)
	p.Book(p.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	node.Run(0, "rita", 90)
	p.Pass(10 * time.Minute)

	had := decode[wire.WhoHad](p.admin.get("/who-had?gpu_uuid=GPU-n1-0"), http.StatusOK)
	require.Len(t, had.Runs, 1)
	require.Len(t, had.Processes, 1)
	assert.Equal(t, "rita", had.Runs[0].Owner)
	assert.Equal(t, new("1"), had.Processes[0].BookingID)
	assert.EqualValues(t, 600, had.Users[0].Seconds)
	assert.Contains(t, p.admin.get("/who-had/export?team=vision").body, "\nrun,2026-03-02T08:00:00Z,2026-03-02T08:10:00Z,n1,0,GPU-n1-0,")
	p.admin.get("/who-had").blames("gpu_uuid")

	p.enrol("mute")
	system := decode[wire.System](p.admin.get("/system"), http.StatusOK)
	assert.Equal(t, []wire.SilentNode{{Node: "mute"}}, system.SilentNodes)
	assert.True(t, system.Sweeps[0].Stalled)
	assert.Greater(t, system.DatabaseBytes, system.Tables[0].Bytes)
	assert.Positive(t, system.Tables[0].Bytes)
}

func TestEventsWithinATimeArePagedNewestFirstEvenIfStoredOutOfOrder(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	_, err := p.DB.Exec(t.Context(), `INSERT INTO audit_events (at, actor_kind, actor_id, actor_name, action, subject, denied, request_id)
		SELECT '2026-01-01Z'::timestamptz + second * interval '1 second', 'system', 0, 'Berth', 'plan.advance', subject, false, ''
		FROM (VALUES (1, 'a'), (3, 'd'), (2, 'b'), (2, 'c'), (3, 'e'), (4, 'late')) events (second, subject)`)
	require.NoError(t, err)
	var subjects string
	for _, event := range all[wire.AuditEvent](p.admin, "/audit?limit=1&to=2026-01-01T00:00:04Z") {
		subjects += event.Subject
	}
	assert.Equal(t, "edcba", subjects)
}
