package chargeback_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// scenario is a site on which random things happen for two days around the end of a month.
type scenario struct {
	*sitetest.Site
	record
	t        *testing.T
	world    *rand.Rand
	month    period.Month
	digits   int
	node     *sitetest.Node
	people   []access.Actor
	bookings []booking.Booking
	late     []wire.Report
}

func pick[T any](s *scenario, from ...T) T { return from[s.world.IntN(len(from))] }

func play(t *testing.T, seed uint64) *scenario {
	t.Helper()
	zone, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	// These months end on a Tuesday, a Friday and a Sunday.
	end := time.Date(2026, []time.Month{time.April, time.August, time.June}[seed%3], 1, 0, 0, 0, 0, zone)
	s := &scenario{
		t: t, world: rand.New(rand.NewPCG(seed, 0)), month: period.MonthOf(end, zone).Add(-1), digits: []int{2, 0, 3}[seed%3],
		record: record{zone: zone, rates: map[string]rate{}, sightings: map[string][]sighting{}, from: end.Add(-30 * time.Hour).UTC()},
	}
	s.billingFrom = end.AddDate(0, 0, -1-int(seed%2)).Format(time.DateOnly)
	s.Site = sitetest.New(t, fmt.Sprintf(`
settings: {currency: %s, timezone: Europe/Berlin, billing_from: %s, borrow_ban: none}
pools: [{name: h100, match: {model: "*H100*"}}]
classes: [{name: course, price_factor: "0.333"}]
teams:
  - {name: vision, cost_center: A, oidc_groups: [vision], quotas: [{pool: h100, gpus: 1}]}
  - {name: language, cost_center: B, oidc_groups: [language]}`, []string{"EUR", "JPY", "KWD"}[seed%3], s.billingFrom))
	s.Clock.Set(s.from)
	s.people, s.node = []access.Actor{s.Person("rita", "vision"), s.Person("omar", "language")}, s.Node("n1", 3)
	s.Person("yuki", "language")
	s.setRate(s.month.Add(1).First().AddDate(0, 0, -1))
	for s.Clock.Now().Before(end.Add(12 * time.Hour)) {
		s.act()
		s.report(time.Duration(1800+s.world.IntN(1800)) * time.Second)
		require.NoError(t, s.Schedule.Replan(t.Context(), access.AsSystem(), 0))
		if s.world.IntN(3) == 0 {
			// A job that dies has failed, and one that does not is done: either is right.
			_ = s.Spans.Rebuild(dyingAfter(t, 1+s.world.IntN(200)), access.AsSystem())
			_ = s.Chargeback.Post(dyingAfter(t, 1+s.world.IntN(100)), access.AsSystem())
		}
	}
	// By then all that is due has been posted.
	s.Clock.Advance(ledger.PostEvery)
	for _, b := range s.bookings {
		_, err := s.Bookings.Release(t.Context(), s.Admin, b.ID)
		s.allow(err)
	}
	s.to = s.Clock.Now()
	s.Clock.Advance(ledger.PostEvery)
	s.runs = rowsOf(s, pgx.RowToStructByPos[held], `
		SELECT g.uuid, r.starts_at, r.ends_at, b.id, o.name, c.name, r.borrowed
		FROM runs r JOIN gpus g ON g.id = r.gpu_id JOIN bookings b ON b.id = r.booking_id
		JOIN principals o ON o.id = b.owner_id JOIN classes c ON c.id = b.class_id ORDER BY 1, 2`)
	return s
}

// allow lets the portal refuse, but not fail.
func (s *scenario) allow(err error) bool {
	if err != nil {
		require.NotEqual(s.t, problem.Internal, problem.From(err).Code, "%v", err)
	}
	return err == nil
}

func (s *scenario) act() {
	switch n := s.world.IntN(100); {
	case n < 55:
		in := booking.Input{
			GPUs: pick(s, 1, 1, 2), Duration: pick(s, "25m", "97m", "3h"), Project: pick(s, "", "atlas", "birch"),
			Class: pick(s, "standard", "spot", "course"), Interruptible: pick(s, true, false),
		}
		if b, err := s.Try(pick(s, s.people...), in); s.allow(err) {
			s.bookings = append(s.bookings, b)
		}
	case n < 65 && len(s.bookings) > 0:
		_, err := s.Bookings.Release(s.t.Context(), s.Admin, s.bookings[len(s.bookings)-1].ID)
		s.allow(err)
	case n < 75 && len(s.bookings) > 0:
		b := pick(s, s.bookings...)
		s.allow(s.Chargeback.Move(s.t.Context(), s.Admin, b.Team, s.month.String(), b.ID, pick(s, "atlas", "cedar")))
	case n < 82:
		s.setRate(s.month.Add(1).First().AddDate(0, 0, -s.world.IntN(2)))
	case n < 90:
		s.sendLate(len(s.late) / 2)
	}
}

func (s *scenario) setRate(from time.Time) {
	r := rate{
		fmt.Sprintf("%d.%04d", 1+s.world.IntN(400), s.world.IntN(10000)), pick(s, "0.4", "0.75"), pick(s, "1.5", "2"), pick(s, "0.6", "0.85"),
		6 + s.world.IntN(4), 17 + s.world.IntN(8),
	}
	s.rates[from.Format(time.DateOnly)] = r
	require.NoError(s.t, s.Pricing.SetRate(s.t.Context(), s.Admin, "h100", pricing.RateInput{
		From: from.Format(time.DateOnly), PerGPUHour: r.perHour, BorrowingFactor: r.borrowing, UnbookedFactor: r.unbooked, OffPeakFactor: r.offPeak,
		PeakHours: fmt.Sprintf("%02d:00-%02d:00", r.peakFrom, r.peakUntil),
	}))
}

// report lets time pass, and has the report of that time come at once or late.
func (s *scenario) report(length time.Duration) {
	from := s.Clock.Now()
	for i := range s.node.GPUs {
		s.node.Stop(i)
		s.node.GPUs[i].Health = wire.HealthOK
		if user := pick(s, "", "", "", "rita", "rita", "omar", "omar", "yuki", "u1003"); user != "" {
			p := s.node.Start(i, user)
			s.node.GPUs[i].Utilization = new(pick(s, 0.0, 90.0, 90.0))
			if user == "u1003" {
				// Had it begun in a run, it would be that run's.
				p.StartedAt = new(s.from.Add(-time.Hour))
			}
		} else if s.world.IntN(5) == 0 {
			s.node.GPUs[i].Health = wire.HealthFailed
		}
	}
	s.Clock.Advance(length)
	if report := s.node.Covering(from, s.Clock.Now()); s.world.IntN(6) == 0 {
		s.late = append(s.late, report)
	} else {
		s.send(report)
	}
}

func (s *scenario) sendLate(count int) {
	for _, report := range s.late[:count] {
		s.send(report)
	}
	s.late = s.late[count:]
}

func (s *scenario) send(report wire.Report) {
	_, err := s.node.Send(report)
	require.NoError(s.t, err)
	for _, gpu := range report.GPUs {
		seen := sighting{from: report.From, to: report.To, failed: gpu.Health == wire.HealthFailed, busy: *gpu.Utilization > 0}
		if len(gpu.Processes) > 0 {
			seen.user = gpu.Processes[0].User
		}
		s.sightings[gpu.UUID] = append(s.sightings[gpu.UUID], seen)
	}
}

// dying is a context that is cancelled when it has been consulted so often, which the database's driver does for every query.
type dying struct {
	context.Context
	left   *atomic.Int64
	cancel context.CancelFunc
}

func dyingAfter(t *testing.T, steps int) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	d := dying{ctx, new(atomic.Int64), cancel}
	d.left.Store(int64(steps))
	return d
}

func (d dying) Done() <-chan struct{} {
	if d.left.Add(-1) == 0 {
		d.cancel()
	}
	return d.Context.Done()
}

func (s *scenario) close(ctx context.Context) error {
	_, err := s.Chargeback.Close(ctx, s.Admin, s.month.String())
	return err
}
