package checkin_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func refTo(p *wire.Process) []wire.ProcessRef {
	return []wire.ProcessRef{{PID: p.PID, UID: *p.UID, Key: p.Key}}
}

func TestAHolderIsToldOnTheHostTenMinutesBeforeTheEnd(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 2)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 2, Duration: "1h"})
	s.PassTo("08:49")
	assert.Empty(t, node.Report().Orders)

	s.PassTo("08:50")
	orders := node.Report().Orders

	require.Len(t, orders, 1)
	assert.Equal(t, wire.Order{
		ID: orders[0].ID, Kind: wire.OrderTell, BookingID: "1", UnixUsers: []string{"rita"},
		Text: "Berth: booking 1 ends in 10 min. Extend it, or stop its work by then.",
	}, orders[0])
	s.PassTo("08:55")
	assert.Equal(t, orders[0].ID, node.Report().Orders[0].ID, "so that it is carried out once")
}

func TestABorrowersCheckpointSignalGoesWithTheNoticeToItsOwnProcesses(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	node.Enforcing = true
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "3h", Class: "spot", CheckpointSignal: "sigusr1"})
	own := refTo(node.Start(0, "rita"))
	node.Start(0, "omar")
	node.Start(0, "root")
	s.Pass(time.Minute)
	assert.Empty(t, node.Report().Orders)

	s.Book(s.Person("omar", "language"), booking.Input{GPUs: 1, Duration: "1h"})
	orders := node.Report().Orders

	require.Len(t, orders, 2)
	assert.Equal(t, wire.OrderTell, orders[0].Kind)
	assert.Equal(t, wire.Order{ID: orders[1].ID, Kind: wire.OrderCheckpoint, BookingID: "1", Signal: "USR1", Processes: own}, orders[1])
}

func TestOnlyAProvenOverrunInSomeonesWayIsStoppedAndOnlyByAnEnforcingAgent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		user                       string
		change                     func(*wire.Process)
		unneeded, observing, stops bool
	}{
		"an overrun in the way":      {user: "rita", stops: true},
		"nobody needs the GPU":       {user: "rita", unneeded: true},
		"the agent does not enforce": {user: "rita", observing: true},
		"an intruder":                {user: "yuki"},
		"the next holder's own":      {user: "omar"},
		"known by when it began":     {user: "u1003"},
		"known by its label":         {user: "root", change: func(p *wire.Process) { p.Booking = "1" }},
		"known by its launcher":      {user: "root", change: func(p *wire.Process) { p.User, p.Method = "rita", wire.ByLoginUID }},
		"known by a container's uid": {user: "rita", change: func(p *wire.Process) { p.Container = "c0ffee" }},
		"not told from a reused pid": {user: "rita", change: func(p *wire.Process) { p.Key = "" }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sitetest.New(t, sitetest.Basic)
			node, omar := s.Node("n1", 1), s.Person("omar", "language")
			s.Person("yuki", "vision")
			node.Enforcing = !c.observing
			s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
			if !c.unneeded {
				s.Book(omar, booking.Input{GPUs: 1, Duration: "1h"})
			}
			p := node.Start(0, c.user)
			if c.change != nil {
				c.change(p)
			}
			s.PassTo("08:30")
			s.PassTo("09:01")

			orders := node.Report().Orders

			if !c.stops {
				assert.Empty(t, orders)
				return
			}
			require.Len(t, orders, 1)
			assert.Equal(t, wire.Order{ID: orders[0].ID, Kind: wire.OrderStop, BookingID: "1", GraceSeconds: 30, Processes: refTo(p)}, orders[0])
		})
	}
}

func TestASignalIsRecordedOnceAndOnlyOnABookingThatRanOnTheNode(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	b := s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	other := s.Node("n2", 1)
	s.PassTo("08:01")

	for _, n := range []*sitetest.Node{node, node, other} {
		report := n.Covering(*s.At("08:00"), *s.At("08:01"))
		report.Actions = []wire.Action{
			{At: report.To, OrderID: "stop/1", BookingID: "1", Signal: "TERM", PID: 7, Done: true},
			{At: report.To, OrderID: "stop/1", BookingID: "1", Signal: "TERM", PID: 8, Detail: "it is another process"},
		}
		_, err := n.Send(report)
		require.NoError(t, err)
	}

	history, err := s.Bookings.History(t.Context(), s.Admin, b.ID)
	require.NoError(t, err)
	assert.Equal(t, "The agent on n1 sent TERM to one of its processes.", history[len(history)-1].Text)
	assert.Equal(t, 1, s.Count("booking_events WHERE kind = 'signalled'"))
	assert.Equal(t, 4, s.Count("audit_events WHERE action = 'node.signal'"))
}
