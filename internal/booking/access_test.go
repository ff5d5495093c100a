package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// audited lists, oldest first, who did what.
func (s site) audited(filter ops.AuditFilter) (lines []string) {
	s.t.Helper()
	events, _, err := s.Ops.Audit(s.t.Context(), s.Admin, filter, 0, 100)
	require.NoError(s.t, err)
	for _, e := range events {
		line := e.Actor + " " + e.Action
		if e.Denied {
			line += " denied"
		}
		lines = append([]string{line}, lines...)
	}
	return lines
}

func TestEachRoleMayDoWhatItShouldAndDenialsAreAudited(t *testing.T) {
	t.Parallel()
	s := newSite(t, 16)
	for _, c := range []struct {
		role              string
		actor             access.Actor
		see, book, change bool
	}{
		{"owner", s.rita, true, true, true},
		{"teammate", s.Person("yuki", "vision"), true, true, false},
		{"lead", s.Person("leo", "vision-leads"), true, true, true},
		{"other team", s.omar, true, false, false},
		{"other team's lead", s.Person("priya", "language-leads"), true, false, false},
		{"no team", s.Person("newcomer"), true, false, false},
		{"admin", s.Admin, true, true, true},
		{"node", s.node.Actor, false, false, false},
	} {
		b := s.Book(s.rita, soon(1, "1h"))
		check := func(action string, allowed bool, err error) {
			if allowed {
				assert.NoError(t, err, "%s: %s", c.role, action)
				return
			}
			assert.True(t, problem.Is(err, problem.Forbidden), "%s: %s: %v", c.role, action, err)
			assert.Contains(t, s.audited(ops.AuditFilter{Actor: c.actor.Name}), c.actor.Name+" "+action+" denied")
		}
		_, err := s.Bookings.Get(t.Context(), c.actor, b.ID)
		check("booking.read", c.see, err)
		_, err = s.Bookings.Quote(t.Context(), c.actor, forVision(soon(1, "1h")))
		check("booking.quote", c.book, err)
		_, err = s.Try(c.actor, forVision(soon(1, "1h")))
		check("booking.create", c.book, err)
		_, err = s.edit(c.actor, b, booking.EditInput{Name: new("mine")})
		check("booking.edit", c.change, err)
		_, err = s.Bookings.Release(t.Context(), c.actor, b.ID)
		check("booking.release", c.change, err)
		if !c.change {
			assert.Equal(t, b, s.Reload(b), c.role)
		}
	}

	_, _, err := s.Bookings.List(t.Context(), access.Actor{}, booking.Filter{}, 0, 10)
	sitetest.RequireProblem(t, err, problem.Unauthenticated)
}

func TestEveryChangeIsAuditedUnderWhoeverMadeIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	b := s.Book(s.rita, s.from("09:00", 1, "1h"))
	s.Clock.Advance(90 * time.Minute)
	s.Reload(b)
	_, err := s.edit(s.Person("leo", "vision-leads"), b, booking.EditInput{ExtendBy: new("1h")})
	require.NoError(t, err)
	for range 2 {
		_, err = s.Bookings.Release(t.Context(), s.rita, b.ID)
		require.NoError(t, err)
	}

	subject := ops.AuditFilter{Subject: schedule.Subject(b.ID)}
	assert.Equal(t, []string{
		"rita booking.create", "Berth booking.promised", "Berth booking.started",
		"leo booking.edit", "rita booking.release", "Berth booking.ended",
	}, s.audited(subject))

	subject.Action = "booking.edit"
	edits, _, err := s.Ops.Audit(t.Context(), s.Admin, subject, 0, 1)
	require.NoError(t, err)
	assert.JSONEq(t, `{"start": "2026-03-02T09:00:00Z", "duration": "1h", "gpus": 1, "name": "", "workload": "", "colleagues": []}`, string(edits[0].Before))
	assert.JSONEq(t, `{"start": "2026-03-02T09:00:00Z", "duration": "1h", "extend_by": "1h", "gpus": 1, "name": "", "workload": "", "colleagues": []}`, string(edits[0].After))
}
