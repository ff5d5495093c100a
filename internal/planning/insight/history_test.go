package insight_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
)

func TestAHistoryKeepsItsGapsAndOutlivesDetailedReadings(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 2), s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 2, Duration: "3h"})
	node.Run(0, "rita", 80)
	s.PassTo("09:00")
	s.Clock.Advance(time.Hour)
	s.PassTo("11:00")
	read := func(of insight.Subject) insight.History {
		h, err := s.Insight.History(t.Context(), rita, of, period.Interval{From: *s.At("08:00"), To: *s.At("11:00")})
		require.NoError(t, err)
		return h
	}

	h := read(insight.Subject{Node: "N1"})
	require.Len(t, h.Points, 180)
	assert.InDelta(t, 40, *h.Points[59].Utilization, 0.01)
	assert.InDelta(t, 30000, *h.Points[59].MemoryUsedMiB, 0.01)
	assert.Nil(t, h.Points[59].PowerW)
	assert.Nil(t, h.Points[60].Utilization)
	var states []span.State
	for _, stretch := range h.Lanes[0].Stretches {
		states = append(states, stretch.State)
	}
	assert.Equal(t, []span.State{span.Busy, span.Unknown, span.Busy}, states)
	require.Len(t, h.Runs, 1)
	assert.Equal(t, 2, h.Runs[0].GPUs)

	s.Clock.Advance(20 * 24 * time.Hour)
	s.Sweep()
	require.NoError(t, s.Spans.Prune(t.Context(), s.Admin))
	require.Zero(t, s.Count("readings"))
	h = read(insight.Subject{GPUUUID: "GPU-n1-0"})
	require.Len(t, h.Points, 3)
	assert.Equal(t, []*float64{new(80.0), nil, new(80.0)}, []*float64{h.Points[0].Utilization, h.Points[1].Utilization, h.Points[2].Utilization})
}

func TestABookingIsJudgedOnlyByItsOwnTime(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 2), s.Person("rita", "vision")
	node.Run(0, "rita", 100)
	node.GPUs[0].MemoryUsedMiB = new(int64(70000))
	s.PassTo("08:30")
	node.Run(0, "rita", 20)
	b := s.Book(rita, booking.Input{GPUs: 2, Duration: "4h"})
	s.PassTo("12:30")
	node.GPUs[0].MemoryUsedMiB = new(int64(70000))
	s.PassTo("15:00")
	require.NoError(t, s.Spans.SumHours(t.Context(), s.Admin))

	verdict, err := s.Insight.Verdict(t.Context(), rita, b.ID)
	require.NoError(t, err)
	assert.Equal(t, []insight.StateTime{{State: span.Busy, Seconds: 4 * 3600}, {State: span.Idle, Cause: span.NeverStarted, Seconds: 4 * 3600}}, verdict.Times)
	require.Len(t, verdict.Remarks, 2)
	assert.Equal(t, "Used 1 of 2 GPUs", verdict.Remarks[0].Summary)
	assert.Equal(t, "Peak 30 GiB: a smaller GPU may do", verdict.Remarks[1].Summary)

	_, err = s.Insight.Verdict(t.Context(), node.Actor, b.ID)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	_, err = s.Insight.History(t.Context(), node.Actor, insight.Subject{Node: "n1"}, period.Interval{})
	sitetest.RequireProblem(t, err, problem.Forbidden)
	_, err = s.Insight.ColleagueHandles(t.Context(), s.Person("omar", "language"), b)
	sitetest.RequireProblem(t, err, problem.Forbidden)
}
