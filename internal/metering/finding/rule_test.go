package finding_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/finding"
)

func TestAnIntruderIsNamedToThemselvesTheHoldersTeamAndAdminsOnly(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Book(s.rita, soon(1, "1h"))
	s.node.Start(0, "omar")
	s.Pass(time.Minute)

	for _, actor := range []access.Actor{s.omar, s.rita, s.Person("yuki", "vision"), s.ada} {
		assert.Equal(t, "omar", s.open(actor)[0].Who, actor.Name)
	}
	assert.Empty(t, s.open(s.Person("mei", "language"))[0].Who)
}

func TestAnOverrunGetsTimeToShutDownAndWithoutANoticeIsNoGroundForABan(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Book(s.rita, soon(1, "10m"))
	s.node.Start(0, "rita")
	s.PassTo("08:10")

	s.Pass(20 * time.Second)
	assert.Empty(t, s.open(s.Admin))
	s.Pass(time.Second)
	s.only(finding.Overrun)

	s.PassTo("08:20")
	assert.Equal(t, []string{"overrun"}, s.Told(s.rita))
}

func TestReclaimActsForOneWhoWouldOnlyBePromisedAnEarlierStart(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, reclaiming)
	idle := s.Book(s.rita, soon(1, "3d"))
	s.Book(s.omar, soon(1, "5h"))
	s.node.Start(1, "omar")
	waiting := s.Book(s.omar, soon(2, "1h"))

	s.PassTo("08:30")
	s.PassTo("09:00")

	assert.Equal(t, schedule.Ended, s.state(idle))
	assert.Equal(t, s.At("13:00"), s.Reload(waiting).PromisedStart)
}

func TestABookingIsNotIdleWhileOneOfItsGPUsIsUnknown(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, "idle_policies: [{action: warn, after: 30m}]")
	s.Book(s.rita, soon(2, "3h"))
	s.PassTo("08:29")
	s.Clock.Advance(time.Minute)
	s.node.Report()
	require.NoError(t, s.Spans.Rebuild(t.Context(), s.Admin))
	s.node.GPUs[1].Utilization, s.node.GPUs[1].Processes = nil, nil
	s.Clock.Advance(time.Second)
	s.node.Report()

	require.NoError(t, s.Findings.Review(t.Context(), s.Admin))

	assert.Empty(t, s.open(s.Admin), "the spans still show both idle, and the newest report does not")
}
