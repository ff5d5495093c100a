package ops_test

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func search(t *testing.T, s *sitetest.Site, filter ops.AuditFilter) []ops.AuditEvent {
	t.Helper()
	events, _, err := s.Ops.Audit(t.Context(), s.Admin, filter, 0, 100)
	require.NoError(t, err)
	return events
}

func TestTheDatabaseRefusesToChangeTheLog(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	was := search(t, s, ops.AuditFilter{})
	require.NotEmpty(t, was)
	for _, statement := range []string{
		"UPDATE audit_events SET actor_name = 'somebody else'", "DELETE FROM audit_events WHERE id = 1", "TRUNCATE audit_events",
		"INSERT INTO audit_events OVERRIDING SYSTEM VALUE SELECT * FROM audit_events ON CONFLICT (id) DO UPDATE SET after = NULL",
		"MERGE INTO audit_events USING settings ON true WHEN MATCHED THEN DELETE",
	} {
		_, err := s.DB.Exec(t.Context(), statement)
		assert.ErrorContains(t, err, "audit_events only grows", statement)
	}
	assert.Equal(t, was, search(t, s, ops.AuditFilter{}))
}

func TestEachFilterPicksItsEvents(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 2)
	rita := s.Person("rita", "vision")
	s.Clock.Advance(time.Minute)
	b := s.Book(rita, booking.Input{GPUs: 1, Duration: "1h", Name: `The "100%" run`})
	s.Clock.Advance(time.Minute)
	_, err := s.Bookings.Release(change.WithRequestID(t.Context(), "R1"), s.Person("omar", "language"), b.ID)
	sitetest.RequireProblem(t, err, problem.Forbidden)

	for want, filters := range map[string][]ops.AuditFilter{
		"booking.create": {
			{Actor: "RITA"}, {Text: `the "100%"`}, {Action: "booking", Outcome: ops.Done, ActorKind: access.Person},
			{Subject: "booking", ActorKind: access.Person}, {From: s.At("08:01"), To: s.At("08:02"), ActorKind: access.Person},
		},
		"booking.release": {{Outcome: ops.Denied}, {RequestID: "R1"}, {Text: "only its owner"}},
		"":                {{Text: "1_0%"}, {Action: "book"}, {Subject: "booking/"}},
	} {
		for _, filter := range filters {
			var actions []string
			for _, e := range search(t, s, filter) {
				actions = append(actions, e.Action)
			}
			assert.Equal(t, want, strings.Join(actions, " "), "%+v", filter)
		}
	}
	for field, filter := range map[string]ops.AuditFilter{
		"outcome": {Outcome: "maybe"}, "actor_kind": {ActorKind: "cat"}, "q": {Text: "\x00"}, "to": {From: s.At("09:00"), To: s.At("08:00")},
	} {
		_, _, err := s.Ops.Audit(t.Context(), s.Admin, filter, 0, 1)
		assert.Equal(t, field, sitetest.RequireProblem(t, err, problem.Invalid).Field)
	}
}

func TestAnExportHasEveryEventOnceAcrossItsBatches(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	const events = 2001
	_, err := s.DB.Exec(t.Context(), `INSERT INTO audit_events (at, actor_kind, actor_id, actor_name, action, subject, denied, after, request_id)
		SELECT $1, 'person', 1, E'two\nlines', 'many', n::text, false, '{"a": [1]}', '' FROM generate_series(1, $2::integer) n`, s.DB.Now(), events)
	require.NoError(t, err)

	write, err := s.Ops.ExportAudit(t.Context(), s.Admin, ops.AuditFilter{Action: "many"})
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, write(&file))
	left := events
	for line := range bytes.Lines(file.Bytes()) {
		var e wire.AuditEvent
		require.NoError(t, json.Unmarshal(line, &e))
		require.Equal(t, strconv.Itoa(left), e.Subject)
		left--
	}
	assert.Zero(t, left)
}

func TestADifferenceNamesWhatChangedCameAndWent(t *testing.T) {
	t.Parallel()
	changed, same := ops.AuditEvent{
		Before: []byte(`{"gpus": 8, "big": 9007199254740993, "labels": {"rack": "a"}, "groups": ["x"], "none": null}`),
		After:  []byte(`{"gpus": 4, "big": 9007199254740993, "labels": {}, "groups": ["x", "y"], "boosts": [{"gpus": 2}]}`),
	}.Difference()
	assert.Equal(t, []ops.Value{
		{Name: "boosts.1.gpus", After: "2"}, {Name: "gpus", Before: "8", After: "4"}, {Name: "groups", Before: "x", After: "x, y"}, {Name: "labels.rack", Before: "a"},
	}, changed)
	assert.Equal(t, []ops.Value{{Name: "big", Before: "9007199254740993", After: "9007199254740993"}}, same)
}

func TestAChangeKeepsWhatStoodBefore(t *testing.T) {
	t.Parallel()
	s, ctx := sitetest.New(t, sitetest.Basic), t.Context()
	s.Node("n1", 2)
	rita := s.Person("rita", "vision")
	b := s.Book(rita, booking.Input{GPUs: 1, Duration: "1h", Name: "old"})
	_, err := s.Bookings.Edit(ctx, rita, b.ID, booking.EditInput{Name: new("new")})
	require.NoError(t, err)
	s.Release(b)
	for i, zone := range []string{"Asia/Tokyo", "Europe/Oslo"} {
		require.NoError(t, s.Org.SetZone(ctx, rita, zone))
		require.NoError(t, s.Org.AddMember(ctx, s.Admin, org.MemberInput{Team: "language", PrincipalID: rita.ID, Lead: i == 1}))
		require.NoError(t, s.Pricing.SaveCosts(ctx, s.Admin, "h100", pricing.Costs{PurchasePrice: "30000", LifetimeYears: strconv.Itoa(3 + i)}))
	}
	s.Apply("classes: [{name: standard, longest_duration: 36h}]")

	for action, want := range map[string][2]string{
		"booking.edit": {"old", "new"}, "principal.set_zone": {"Asia/Tokyo", "Europe/Oslo"}, "team.add_member": {"member", "lead"},
		"pool.costs": {"3", "4"}, "class.put": {"open", "1d12h"},
	} {
		changed, _ := search(t, s, ops.AuditFilter{Action: action})[0].Difference()
		require.Len(t, changed, 1, action)
		assert.Equal(t, want, [2]string{changed[0].Before, changed[0].After}, action)
	}
	assert.Nil(t, search(t, s, ops.AuditFilter{Action: "pool.put"})[0].Before, "what is made has no before")
	released, _ := search(t, s, ops.AuditFilter{Action: "booking.release"})[0].Difference()
	assert.Contains(t, released, ops.Value{Name: "state", Before: "active"})
}
