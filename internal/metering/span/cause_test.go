package span_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

type causes = map[span.Cause]int64

func causesSince8(t *testing.T, s *sitetest.Site, state span.State) causes {
	t.Helper()
	account, err := s.Spans.Account(t.Context(), s.Admin, period.Interval{From: *s.At("08:00"), To: s.Clock.Now()}, span.Where{})
	require.NoError(t, err)
	return account.Causes[state]
}

func send(t *testing.T, node *sitetest.Node, reports ...wire.Report) {
	t.Helper()
	_, err := node.Send(reports...)
	require.NoError(t, err)
}

func TestIdleTimeHasOneOfFourCauses(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "4h"})
	s.PassTo("08:10")
	node.Run(0, "rita", 0)
	s.PassTo("08:30")
	s.PassTo("09:00")
	starved := node.Covering(*s.At("08:30"), *s.At("08:59"))
	starved.Host = &wire.Host{IOWaitPercent: new(40.0)}
	send(t, node, starved)
	node.Stop(0)
	s.PassTo("09:20")
	s.PassTo("09:40")

	assert.Equal(t, causes{span.NeverStarted: 600, span.HoldingMemory: 21 * 60, span.Starved: 29 * 60, span.FinishedEarly: 2400}, causesSince8(t, s, span.Idle))
}

func TestFreeTimeIsForWantOfDemandOrStrandedOrHeldBack(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, "teams: [{name: vision, quotas: [{pool: h100, gpus: 1}]}]")
	s.Node("n1", 2)
	rita := s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 1, Duration: "4h"})
	waitUntil := func(clock string, b booking.Booking) {
		s.Sweep()
		s.PassTo(clock)
		s.Release(b)
	}

	s.PassTo("08:10")
	waitUntil("08:30", s.Book(rita, booking.Input{GPUs: 1, Duration: "1h"}))
	waitUntil("09:00", s.Book(s.Person("omar", "language"), booking.Input{GPUs: 2, Duration: "1h"}))
	s.PassTo("09:05")

	assert.Equal(t, causes{span.NoDemand: 900, span.HeldBack: 1200, span.Stranded: 1800}, causesSince8(t, s, span.Free))
}

func TestUnknownTimeIsCreditedOnceTheNodeTurnsOutToHaveBeenDown(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})
	s.PassTo("08:30")
	node.Down = true
	s.PassTo("10:00")
	require.Equal(t, map[string]int64{"vision rita #1": 2 * hour}, s.Paid())

	back := node.Covering(*s.At("09:40"), *s.At("10:00"))
	back.BootedAt = s.At("09:30")
	send(t, node, back)
	s.Sweep()

	assert.Equal(t, causes{span.NodeDown: hour, span.NoReport: 600}, causesSince8(t, s, span.Unknown))
	assert.Equal(t, map[string]int64{"vision rita #1": hour}, s.Paid())
}

func TestALateReportThatShowsAProcessToBeOlderCorrectsTheTimeBeforeItToo(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "30m"})
	node.Run(0, "u1003", 90)
	s.PassTo("09:00")
	send(t, node, node.Covering(*s.At("08:05"), *s.At("08:50")))
	s.Sweep()
	stopped := node.Covering(*s.At("08:10"), *s.At("08:15"))
	stopped.GPUs[0].Processes = []wire.Process{}
	send(t, node, stopped)
	s.Sweep()

	send(t, node, node.Covering(*s.At("08:20"), *s.At("08:25")))
	s.Sweep()

	assert.Equal(t, span.Seconds{span.Busy: hour / 2, span.Unbooked: hour / 2}, since8(t, s))
}

func hoursOf(t *testing.T, s *sitetest.Site, sum string) (text string) {
	t.Helper()
	require.NoError(t, s.Spans.SumHours(t.Context(), s.Admin))
	require.NoError(t, s.DB.QueryRow(t.Context(), "SELECT concat_ws(' ', "+sum+") FROM hours WHERE hour = '2026-03-02 08:00Z'").Scan(&text))
	return text
}

func TestHourlySumsCountOverlapsOnceAndOutliveTheirReadings(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	const sums = "seconds, utilization, energy_j::bigint"
	node.Run(0, "rita", 80)
	node.GPUs[0].EnergyJ = new(100.0 * hour)
	s.PassTo("09:00")
	assert.Equal(t, "3600 80 360000", hoursOf(t, s, sums))

	node.Run(0, "rita", 40)
	node.GPUs[0].EnergyJ = new(200.0 * hour / 2)
	late := node.Covering(*s.At("08:30"), *s.At("09:00"))
	send(t, node, late, late)
	s.Clock.Advance(15 * 24 * time.Hour)
	require.NoError(t, s.Spans.Prune(t.Context(), s.Admin))
	s.Apply("settings: {keep_readings: 90d}")
	require.NoError(t, s.Spans.Reattribute(t.Context(), s.Admin, []string{"rita"}))
	s.Sweep()

	assert.Zero(t, s.Count("readings"))
	assert.Equal(t, "3600 60 540000", hoursOf(t, s, sums))
	assert.Equal(t, causes{span.NoBooking: hour}, causesSince8(t, s, span.Unbooked))
}

func TestAMIGSliceWithAProcessIsNotIdleAndItsCardsEnergyCountsOnce(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, `pools: [{name: slices, match: {model: "*MIG*"}}]`)
	node := s.Node("n1", 3)
	for i := range node.GPUs {
		if node.GPUs[i].EnergyJ = new(360000.0); i > 0 {
			node.GPUs[i].UUID = "MIG" + node.GPUs[i].UUID
			node.GPUs[i].ParentUUID, node.GPUs[i].MIGProfile = node.GPUs[0].UUID, "3g.40gb"
		}
	}
	node.Report()
	b := s.Book(s.Person("rita", "vision"), booking.Input{Pool: "slices", GPUs: 2, Duration: "2h"})
	node.Start(1, "rita")
	node.GPUs[1].Utilization, node.GPUs[2].Utilization = nil, nil

	s.PassTo("09:00")

	seconds, err := s.Spans.OfBooking(t.Context(), s.Admin, b.ID)
	require.NoError(t, err)
	assert.Equal(t, span.Seconds{span.Busy: hour, span.Idle: hour}, seconds)
	assert.Equal(t, "360000", hoursOf(t, s, "sum(energy_j)::bigint"))
}
