package insight_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/site/notify"
)

func TestLeadsGetOneDigestAWeekAndNoFloodAfterAPause(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 2), s.Person("rita", "vision")
	leo, lena := s.Person("leo", "vision-leads"), s.Person("lena", "language-leads")
	runOn(node, s.Book(rita, booking.Input{GPUs: 2, Duration: "3h"}), 1, "rita", 90)
	s.PassTo("11:00")
	node.Stop(0)
	node.Stop(1)
	sweepAfter := func(d time.Duration) {
		s.Clock.Advance(d)
		var portals errgroup.Group
		for range 2 {
			portals.Go(func() error { return insight.New(s.DB).SendDigests(t.Context(), access.AsSystem()) })
		}
		require.NoError(t, portals.Wait())
	}
	digests := func(of access.Actor) []notify.Message {
		all, _, err := s.Inbox.List(t.Context(), of, 0, 100)
		require.NoError(t, err)
		return slices.DeleteFunc(all, func(m notify.Message) bool { return m.Kind != "digest" })
	}

	sweepAfter(6 * 24 * time.Hour)
	assert.Empty(t, digests(leo), "the week is not over")
	sweepAfter(24 * time.Hour)
	sweepAfter(time.Hour)
	require.Len(t, digests(leo), 1)
	assert.Equal(t, "/efficiency?from=2026-03-02&team=vision&to=2026-03-08", digests(leo)[0].Link)
	assert.Equal(t, "Booked: 6 GPU-hours (€12.00). Busy: 3 GPU-hours (€6.00). Idle: 3 GPU-hours (€6.00); the largest cause was “never started”.", digests(leo)[0].Body)
	assert.Empty(t, digests(rita), "she is no lead")
	assert.Empty(t, digests(lena), "her team used nothing")

	node.Report()
	s.Book(rita, booking.Input{GPUs: 1, Duration: "28d"})
	sweepAfter(21 * 24 * time.Hour)
	require.Len(t, digests(leo), 2)
	assert.Equal(t, "The week of vision, 23 Mar to 29 Mar", digests(leo)[0].Title)
	sitetest.RequireProblem(t, s.Insight.SendDigests(t.Context(), leo), problem.Forbidden)
}
