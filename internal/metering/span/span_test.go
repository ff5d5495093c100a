package span_test

import (
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const hour = 3600

// since8 has the states that took any time since 08:00, which must add up to the time installed.
func since8(t *testing.T, s *sitetest.Site) span.Seconds {
	t.Helper()
	account, err := s.Spans.Account(t.Context(), s.Admin, period.Interval{From: *s.At("08:00"), To: s.Clock.Now().AddDate(1, 0, 0)}, span.Where{})
	require.NoError(t, err)
	require.Len(t, account.Seconds, len(span.States))
	var sum int64
	for _, seconds := range account.Seconds {
		sum += seconds
	}
	require.Equal(t, account.Installed, sum)
	maps.DeleteFunc(account.Seconds, func(_ span.State, seconds int64) bool { return seconds == 0 })
	return account.Seconds
}

func TestEverySecondOfAGPUHasTheFirstStateThatFits(t *testing.T) {
	t.Parallel()
	python, desktop := []wire.Process{{PID: 1, Exe: "/usr/bin/python3"}}, []wire.Process{{PID: 2, Exe: "/usr/lib/xorg/Xorg"}}
	for name, c := range map[string]struct {
		held        bool
		health      wire.Health
		utilization *float64
		processes   []wire.Process
		want        span.State
	}{
		"held and working":              {true, wire.HealthOK, new(5.0), python, span.Busy},
		"held and hardly working":       {true, wire.HealthOK, new(4.9), python, span.Idle},
		"held, with no utilisation":     {true, wire.HealthOK, nil, python, span.Busy},
		"held, with no readings at all": {true, wire.HealthOK, nil, nil, span.Unknown},
		"held and failed":               {true, wire.HealthFailed, new(90.0), python, span.Failed},
		"a process and no booking":      {false, wire.HealthOK, new(0.0), python, span.Unbooked},
		"only the desktop":              {false, wire.HealthWarning, new(9.0), desktop, span.Free},
		"named after the desktop":       {false, wire.HealthOK, new(9.0), []wire.Process{{PID: 3, Exe: "/home/eve/Xorg"}}, span.Unbooked},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sitetest.New(t, sitetest.Basic)
			gpu := &s.Node("n1", 1).GPUs[0]
			if c.held {
				s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})
			}
			gpu.Health, gpu.Utilization, gpu.Processes = c.health, c.utilization, c.processes

			s.Pass(time.Hour)

			assert.Equal(t, span.Seconds{c.want: hour}, since8(t, s))
			now, err := s.Spans.Now(t.Context(), s.Admin, span.Where{})
			require.NoError(t, err)
			assert.Equal(t, c.want, now[0].State)
		})
	}
}

func TestTimeWithoutAReportIsUnknownUntilALateOneCoversIt(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "90m"})
	node.Down = true
	s.PassTo("11:00")
	assert.Equal(t, span.Seconds{span.Unknown: 3 * hour}, since8(t, s))

	node.Run(0, "rita", 80)
	_, err := node.Send(node.Covering(*s.At("09:00"), *s.At("10:00")))
	require.NoError(t, err)
	s.Sweep()

	assert.Equal(t, span.Seconds{span.Unknown: 2 * hour, span.Busy: hour / 2, span.Unbooked: hour / 2}, since8(t, s))
}

func TestOverlappingReportsCountEachSecondOnceInWhateverOrderTheyArrive(t *testing.T) {
	t.Parallel()
	account := func(order uint64) span.Seconds {
		s := sitetest.New(t, sitetest.Basic)
		node, jitter := s.Node("n1", 1), rand.New(rand.NewPCG(1, 2))
		s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})
		var reports []wire.Report
		for from := *s.At("08:00"); from.Before(*s.At("09:00")); from = from.Add(2 * time.Minute) {
			node.Run(0, "rita", float64(jitter.IntN(10)))
			by := func() time.Duration { return time.Duration(jitter.Int64N(int64(20 * time.Second))) }
			report := node.Covering(from.Add(-by()), from.Add(2*time.Minute+by()))
			reports = append(reports, report, report)
		}
		s.Clock.Set(*s.At("09:00"))
		for n, i := range rand.New(rand.NewPCG(order, 0)).Perm(len(reports)) {
			_, err := node.Send(reports[i])
			require.NoError(t, err)
			if n%10 == 9 {
				s.Sweep()
			}
		}
		return since8(t, s)
	}

	first := account(1)

	assert.Len(t, first, 2)
	assert.EqualValues(t, hour, first[span.Busy]+first[span.Idle])
	assert.Equal(t, first, account(2))
}

func TestOnlyTheHoldersTeamAndAdminsSeeProcesses(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 1).Run(0, "rita", 80)
	b := s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})
	s.Pass(time.Minute)
	seenBy := func(actor access.Actor) []span.Process {
		gpus, err := s.Spans.HeldBy(t.Context(), actor, b.ID)
		require.NoError(t, err)
		assert.Equal(t, "rita", gpus[0].Holder.Owner)
		return gpus[0].Processes
	}

	assert.Len(t, seenBy(s.Admin), 1)
	assert.Len(t, seenBy(s.Person("yuki", "vision")), 1)
	assert.Empty(t, seenBy(s.Person("omar", "language")))
}

func TestPruningOldReadingsKeepsTheirSpans(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 1)
	s.Pass(time.Hour)
	s.Clock.Advance(15 * 24 * time.Hour)

	require.NoError(t, s.Spans.Prune(t.Context(), s.Admin))
	s.Sweep()

	assert.Zero(t, s.Count("readings"))
	assert.Equal(t, span.Seconds{span.Free: hour, span.Unknown: 15 * 24 * hour}, since8(t, s))
}

func TestAnIntervalThatHasNotBegunIsEmpty(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	s.Node("n1", 1)

	account, err := s.Spans.Account(t.Context(), s.Admin, period.Interval{From: *s.At("10:00"), To: *s.At("11:00")}, span.Where{})

	require.NoError(t, err)
	assert.Equal(t, account.From, account.To)
	assert.Zero(t, account.Installed)
}
