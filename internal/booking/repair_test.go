package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestAnOutageMovesThePromisesThatStartSoonAndNoOthers(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]func(*sitetest.Node){
		"failure": func(n *sitetest.Node) { n.GPUs[0].Health = wire.HealthFailed },
		"silence": func(n *sitetest.Node) { n.Down = true },
	} {
		s := newSite(t, 1)
		near, far := s.Book(s.rita, s.from("08:10", 1, "1h")), s.Book(s.rita, s.from("20:00", 1, "1h"))
		s.Node("n2", 1)

		outage(s.node)
		s.Pass(3 * time.Minute)

		assert.Equal(t, []string{"GPU-n2-0"}, sitetest.UUIDs(s.Reload(near)), name)
		assert.Equal(t, []string{"GPU-n1-0"}, sitetest.UUIDs(s.Reload(far)), name)
		s.assertIs(near, schedule.Scheduled, "08:10", "09:10")
		assert.Equal(t, []string{"relocated: Its promise has moved to other GPUs, and is no later for it."}, s.inbox(s.rita), name)
	}
}

func TestAHolderInTroubleIsToldOnceAndCanHaveOtherGPUs(t *testing.T) {
	t.Parallel()
	for want, outage := range map[string]func(*sitetest.Node){
		"One of its GPUs has failed.":     func(n *sitetest.Node) { n.GPUs[0].Health = wire.HealthFailed },
		"Its node has stopped reporting.": func(n *sitetest.Node) { n.Down = true },
	} {
		s := newSite(t, 2)
		b := s.Book(s.rita, soon(2, "2h"))
		s.Node("n2", 2)
		_, err := s.Bookings.Replace(t.Context(), s.rita, b.ID)
		sitetest.RequireProblem(t, err, problem.Conflict)

		outage(s.node)
		s.PassTo("08:10")
		s.PassTo("08:30")

		assert.Equal(t, sitetest.UUIDs(b), sitetest.UUIDs(s.Reload(b)))
		_, err = s.Bookings.Replace(t.Context(), s.omar, b.ID)
		sitetest.RequireProblem(t, err, problem.Forbidden)
		b, err = s.Bookings.Replace(t.Context(), s.rita, b.ID)
		require.NoError(t, err)
		assert.Equal(t, []string{"GPU-n2-0", "GPU-n2-1"}, sitetest.UUIDs(b))
		assert.False(t, b.Troubled())
		s.assertIs(b, schedule.Active, "08:00", "10:00")
		assert.Equal(t, []string{"troubled: " + want + " You can stay, or have the rest of the time on other GPUs."}, s.inbox(s.rita))
	}
}

func TestAServiceWhoseGPUFailsIsReplacedOutsideItsQuota(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.Apply("classes: [{name: production, teams: [vision]}]")
	s.limitVision(1)
	service := s.Book(s.rita, inClass("production", soon(1, "open")))

	s.node.GPUs[0].Health = wire.HealthFailed
	s.PassTo("09:00")

	next, err := s.Bookings.Get(t.Context(), s.rita, s.Reload(service).ReplacedBy)
	require.NoError(t, err)
	assert.Equal(t, []int64{service.ID, next.ID}, s.holders())
	s.assertIs(service, schedule.Active, "08:00", "09:15")
	s.assertIs(next, schedule.Active, "09:00", "")
	assert.Contains(t, s.inbox(s.rita), "replaced: It is losing its GPUs, so a replacement starts Mon 09:00 UTC, and this booking ends Mon 09:15 UTC.")
}

func TestReplacingABookingThatAskedForOvertimeDoesNotEndIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	b := s.Book(s.rita, soon(1, "2h"))
	_, err := s.edit(s.rita, b, booking.EditInput{ExtendBy: new("1h"), Overtime: true})
	require.NoError(t, err)
	s.node.GPUs[0].Health = wire.HealthFailed
	s.PassTo("08:30")

	_, err = s.Bookings.Replace(t.Context(), s.rita, b.ID)

	require.NoError(t, err)
	s.assertIs(b, schedule.Active, "08:00", "11:00")
	assert.Equal(t, []int64{0, b.ID}, s.holders())
}
