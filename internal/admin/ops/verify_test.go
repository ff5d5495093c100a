package ops_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// livedIn has a closed February with imported use, and a night of March in Berlin. Booking 1 has ended,
// 2 runs across midnight, 3 and 4 wait for its GPUs, and someone has used the third GPU without a booking.
func livedIn(t *testing.T) *sitetest.Site {
	t.Helper()
	s := sitetest.New(t, strings.Replace(sitetest.Basic, "UTC", "Europe/Berlin", 1))
	s.Clock.Set(*s.At("21:00"))
	node, rita := s.Node("n1", 3), s.Person("rita", "vision")
	s.ImportMonths(2)
	_, err := s.Chargeback.Close(t.Context(), s.Admin, "2026-02")
	require.NoError(t, err)
	for _, duration := range []string{"30m", "1d", "1h", "1h"} {
		s.Book(rita, booking.Input{GPUs: 2, Duration: duration})
	}
	node.Start(2, "stranger")
	s.Pass(time.Hour)
	node.Stop(2)
	s.Pass(2 * time.Hour)
	require.Zero(t, s.Count("dirty_days")+s.Count("dirty_gpus"))
	return s
}

// broken has the examples of each check that fails.
func broken(t *testing.T, s *sitetest.Site) map[string]string {
	t.Helper()
	v, err := s.Ops.Verify(t.Context(), s.Admin)
	require.NoError(t, err)
	found := map[string]string{}
	for _, check := range v.Checks {
		if check.Violations > 0 {
			found[check.Name] = strings.Join(check.Examples, "\n")
		}
	}
	assert.Equal(t, len(found) > 0, v.Violations > 0)
	return found
}

// unguard takes away what keeps Postgres from storing a fault.
const unguard = `
	ALTER TABLE promises DROP CONSTRAINT IF EXISTS promises_apart; ALTER TABLE runs DROP CONSTRAINT IF EXISTS runs_apart;
	SET LOCAL session_replication_role = replica;`

var damagedTable = regexp.MustCompile(`^(?:UPDATE|DELETE FROM|INSERT INTO) (\w+)`)

const copyCharge = `INSERT INTO charges (source_key, posted_at, day, month, team_id, project, payer_id, booking_id, pool_id, unit_price, gpu_seconds, imported)
	SELECT 'again', posted_at, day, month, team_id, project, payer_id, booking_id, pool_id, unit_price, 1, imported FROM charges `

func TestVerifyFindsEachKindOfDamage(t *testing.T) {
	t.Parallel()
	s := livedIn(t)
	exec := func(statements string) {
		_, err := s.DB.Exec(t.Context(), unguard+statements)
		require.NoError(t, err)
	}
	for _, c := range []struct{ check, damage, says string }{
		{"promises", "UPDATE promises SET starts_at = starts_at - interval '1s' WHERE booking_id = 4", "is promised to booking 4"},
		{"runs", "UPDATE runs SET ends_at = ends_at + interval '1s' WHERE booking_id = 1", "is held by booking 2"},
		{"bookings", "UPDATE bookings SET state = 'ended' WHERE id = 2", "booking 2 (ended) is for 2 GPUs, and holds 2"},
		{"bookings", "UPDATE bookings SET borrowed = true WHERE id = 2", "whether that is borrowed"},
		{"bookings", "UPDATE bookings SET ends_at = ends_at - interval '1s' WHERE id IN (1, 2)", "booking 1 (ended) ended at"},
		{"bookings", "UPDATE bookings SET ends_at = NULL WHERE id = 2", "booking 2 (active) ends at"},
		{"bookings", "UPDATE bookings SET state = 'cancelled' WHERE id = 1", "has run"},
		{"bookings", "UPDATE bookings SET first_started = NULL WHERE id = 1", "before it started"},
		{"bookings", "UPDATE bookings SET state = 'cancelled' WHERE id = 3", "still has a promise"},
		{"bookings", "UPDATE bookings SET gpus = 1 WHERE id = 3", "is for 1 GPUs, and is promised 2"},
		{"bookings", "DELETE FROM promises WHERE booking_id = 3", "and is promised nothing"},
		{"bookings", "DELETE FROM promises WHERE booking_id = 2", "a firm run without its promise"},
		{"spans", "UPDATE spans SET from_at = from_at + interval '1s' WHERE booking_id = 2", "and the next from"},
		{"spans", "UPDATE spans SET from_at = from_at - interval '1s' WHERE booking_id = 2", "and the next from"},
		{"spans", "UPDATE gpus SET installed_at = installed_at - interval '1s'", "and its spans begin at"},
		{"spans", "UPDATE gpus SET retired_at = installed_at", "and its spans go on until"},
		{"spans", "INSERT INTO sweeps (name, succeeded_at) VALUES ('spans', '2026-03-04')", "has no spans after"},
		{"holders", "UPDATE spans SET booking_id = 2 WHERE booking_id = 1", "booking 1 held GPU-n1-0"},
		{"charges", copyCharge + "WHERE booking_id = 1 LIMIT 1", "booking 1 is charged 3601 GPU-seconds for 3600"},
		{"charges", "DELETE FROM charges WHERE day = '2026-03-03'", "on 2026-03-03 in h100, booking 2 is charged 0 GPU-seconds for 7200"},
		{"charges", "DELETE FROM charges WHERE unix_user = 'stranger'", "use without a booking is charged 0"},
		{"charges", "DELETE FROM imported_days WHERE day = '2026-02-10'", "imported use is charged 172800 GPU-seconds for 0"},
		{"months", copyCharge + "WHERE month = '2026-02-01' LIMIT 1", "differs from its charges by -1 GPU-seconds"},
		{"months", "UPDATE closed_subtotals SET amount = amount + 0.01", "an amount of 0.01"},
		{"audit", "DELETE FROM audit_events WHERE action = 'booking.create' AND subject = 'booking/3'", "booking/3 has 0 audit events booking.create"},
		{"audit", "DELETE FROM audit_events WHERE action = 'booking.ended'", "booking/1 has 0 audit events booking.ended"},
		{"audit", "DELETE FROM audit_events WHERE action = 'period.close'", "period/2026-02"},
		{"audit", "DELETE FROM booking_events WHERE kind = 'ended'", "its history does not say so"},
	} {
		table := damagedTable.FindStringSubmatch(c.damage)[1]
		exec("CREATE TABLE sound AS TABLE " + table + "; " + c.damage)

		assert.Contains(t, broken(t, s)[c.check], c.says, c.damage)

		exec("DELETE FROM " + table + "; INSERT INTO " + table + " OVERRIDING SYSTEM VALUE TABLE sound; DROP TABLE sound")
	}
	assert.Empty(t, broken(t, s), "each was put right before the next")
}

func TestVerifyPassesASoundSiteWhateverItsSweepsHaveYetToDo(t *testing.T) {
	t.Parallel()
	assert.Empty(t, broken(t, sitetest.New(t)), "with nothing in it")
	s := livedIn(t)
	assert.Empty(t, broken(t, s))

	s.Clock.Advance(2 * 24 * time.Hour)
	require.NoError(t, s.Schedule.CatchUp(t.Context()))
	assert.Empty(t, broken(t, s), "before the spans are built")
	require.NoError(t, s.Spans.Rebuild(t.Context(), s.Admin))
	assert.Empty(t, broken(t, s), "before the charges are posted")
	s.Apply("settings: {timezone: America/Los_Angeles}")
	assert.Empty(t, broken(t, s), "before the days are cut anew")
	s.Sweep()
	assert.Empty(t, broken(t, s))
	assert.Zero(t, s.Count("dirty_days"))

	_, err := s.Ops.Verify(t.Context(), s.Person("omar", "language"))
	sitetest.RequireProblem(t, err, problem.Forbidden)
}
