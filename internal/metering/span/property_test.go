package span_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

var seeds = flag.Uint64("seeds", 3, "how many random scenarios to play")

func TestEverySecondHasTheTablesStateAndPayerInWhateverOrderReportsCome(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			one := play(t, seed, 1)
			want := one.expect(one.gpus)

			got, err := one.Spans.Account(t.Context(), one.Admin, period.Interval{From: *one.At("00:00"), To: one.end}, span.Where{})
			require.NoError(t, err)
			assert.Equal(t, want.seconds, got.Seconds)
			assert.Equal(t, want.installed, got.Installed)
			assert.Equal(t, []int64{want.installed}, rowsOf(one, pgx.RowTo[int64], "SELECT sum(extract(epoch FROM to_at - from_at))::bigint FROM spans"))
			assertPaid(t, want.paid, one)

			other := play(t, seed, 2)
			require.Equal(t, one.runs, other.runs)
			const spans = "SELECT spans::text FROM spans ORDER BY gpu_id, from_at"
			assert.Equal(t, rowsOf(one, pgx.RowTo[string], spans), rowsOf(other, pgx.RowTo[string], spans))
			assert.Equal(t, one.Paid(), other.Paid())
			t.Log(got.Seconds)
		})
	}
}

// assertPaid allows for the ledger's whole seconds: less than one for each group of users that has shared a GPU.
func assertPaid(t *testing.T, want map[string]float64, s *scenario) {
	t.Helper()
	groups := s.Count("(SELECT DISTINCT users FROM spans WHERE cardinality(users) > 1 AND paying_id IS NULL AND state IN ('occupied', 'unbooked')) g")
	paid, rest := s.Paid(), 0.0
	for payer, seconds := range want {
		assert.InDelta(t, seconds, paid[payer], float64(groups)+0.001, payer)
		rest += seconds
	}
	for payer, seconds := range paid {
		assert.Contains(t, want, payer)
		rest -= float64(seconds)
	}
	assert.InDelta(t, 0, rest, 0.001)
}

// scenario is a site on which random things happen.
type scenario struct {
	*sitetest.Site
	record
	t *testing.T
	// world decides what happens, and post when late reports and sweeps come.
	world, post *rand.Rand
	people      []access.Actor
	hosts       []*host
	gpus        map[string][]string
	bookings    []booking.Booking
	cordons     []int64
}

type host struct {
	*sitetest.Node
	sentTo time.Time
	booted *time.Time
	// lost says that its last GPU is left out of its reports.
	lost bool
	late []wire.Report
	used map[[2]int64]bool
}

func play(t *testing.T, seed, order uint64) *scenario {
	t.Helper()
	s := &scenario{
		Site: sitetest.New(t, sitetest.Basic, "settings: {borrow_ban: none, notice: 2m}\nteams: [{name: vision, quotas: [{pool: h100, gpus: 2}]}]"),
		t:    t, world: rand.New(rand.NewPCG(seed, 0)), post: rand.New(rand.NewPCG(seed, order)), gpus: map[string][]string{},
	}
	for _, name := range slices.Sorted(maps.Keys(teams)) {
		s.people = append(s.people, s.Person(name, teams[name]))
	}
	now := s.Clock.Now()
	for _, name := range []string{"n1", "n2"} {
		h := &host{Node: s.Node(name, 2), sentTo: now, used: map[[2]int64]bool{{now.Unix() - 1, now.Unix()}: true}}
		s.hosts, s.gpus[name] = append(s.hosts, h), []string{h.GPUs[0].UUID, h.GPUs[1].UUID}
		s.reports = append(s.reports, h.Covering(now.Add(-time.Second), now))
	}
	for range 40 {
		s.act()
		s.act()
		s.Clock.Advance(s.upTo(150))
		require.NoError(t, s.Schedule.CatchUp(t.Context()))
		for _, h := range s.hosts {
			s.report(h)
		}
		s.sweep(s.post.IntN(3) == 0)
	}
	s.Clock.Advance(time.Second)
	for _, h := range s.hosts {
		_, err := h.Send(s.draft(h, h.sentTo, s.Clock.Now(), false)...)
		require.NoError(t, err)
		s.sendLate(h, len(h.late))
	}
	// By then all that is due has been posted.
	s.Clock.Advance(ledger.PostEvery)
	s.sweep(true)
	s.end = s.Clock.Now()
	s.runs = rowsOf(s, pgx.RowToStructByPos[held], `
		SELECT g.uuid, r.starts_at, r.ends_at, b.id, o.name, t.name, ARRAY(SELECT name FROM principals WHERE id = ANY (b.colleague_ids))
		FROM runs r JOIN gpus g ON g.id = r.gpu_id JOIN bookings b ON b.id = r.booking_id
		JOIN principals o ON o.id = b.owner_id JOIN teams t ON t.id = b.team_id ORDER BY 1, 2`)
	s.work = rowsOf(s, pgx.RowToStructByPos[maintained], "SELECT g.uuid, kind, starts_at, ends_at FROM maintained_gpus JOIN gpus g ON g.id = gpu_id")
	return s
}

func rowsOf[T any](s *scenario, to pgx.RowToFunc[T], query string) []T {
	s.t.Helper()
	rows, err := s.DB.Query(s.t.Context(), query)
	require.NoError(s.t, err)
	list, err := pgx.CollectRows(rows, to)
	require.NoError(s.t, err)
	return list
}

func (s *scenario) upTo(seconds int) time.Duration {
	return time.Duration(1+s.world.IntN(seconds)) * time.Second
}

func pick[T any](s *scenario, from ...T) T { return from[s.world.IntN(len(from))] }

// sweep leaves out making up for lost time, by which the moment of a sweep would change the runs.
func (s *scenario) sweep(metering bool) {
	ctx, system := s.t.Context(), access.AsSystem()
	require.NoError(s.t, s.Fleet.MarkSilent(ctx, system))
	require.NoError(s.t, s.Schedule.Replan(ctx, system, 0))
	if metering {
		require.NoError(s.t, s.Spans.PackReadings(ctx, system))
		require.NoError(s.t, s.Spans.Rebuild(ctx, system))
		require.NoError(s.t, s.Findings.Review(ctx, system))
		require.NoError(s.t, s.Chargeback.Post(ctx, system))
	}
}

// allow lets the portal refuse, but not fail.
func (s *scenario) allow(err error) bool {
	if err != nil {
		require.NotEqual(s.t, problem.Internal, problem.From(err).Code, "%v", err)
	}
	return err == nil
}

func (s *scenario) act() {
	ctx, h, gpu := s.t.Context(), pick(s, s.hosts...), s.world.IntN(2)
	switch n := s.world.IntN(100); {
	case n < 20:
		s.book()
	case n < 25 && len(s.bookings) > 0:
		_, err := s.Bookings.Release(ctx, s.Admin, pick(s, s.bookings...).ID)
		s.allow(err)
	case n < 29 && len(s.bookings) > 0:
		_, err := s.Bookings.Edit(ctx, s.Admin, pick(s, s.bookings...).ID, pick(s, booking.EditInput{GPUs: new(1)}, booking.EditInput{Colleagues: &[]string{"omar"}}))
		s.allow(err)
	case n < 60:
		p := h.Start(gpu, pick(s, "rita", "rita", "omar", "omar", "yuki", "root", "root", "u1003", "gdm"))
		p.System, p.StartedAt = p.User == "gdm", pick(s, p.StartedAt, p.StartedAt, nil)
	case n < 86:
		h.Stop(gpu)
	case n < 91:
		h.GPUs[gpu].Health = pick(s, wire.HealthFailed, wire.HealthOK, wire.HealthOK)
	case n < 93:
		h.lost = !h.lost
	case n < 96 && len(s.cordons) > 0:
		s.allow(s.Impact.EndMaintenance(ctx, s.Admin, s.cordons[0]))
		s.cordons = s.cordons[1:]
	default:
		in := pick(s, impact.MaintenanceInput{Kind: fleet.Cordon}, impact.MaintenanceInput{Kind: fleet.Window, Duration: "5m"})
		in.Target = pick(s, fleet.Target{Node: h.Name}, fleet.Target{GPUUUID: h.GPUs[gpu].UUID})
		if planned, err := s.Impact.PlanMaintenance(ctx, s.Admin, in, false); s.allow(err) && in.Kind == fleet.Cordon {
			s.cordons = append(s.cordons, planned.ID)
		}
	}
}

func (s *scenario) book() {
	in := booking.Input{GPUs: pick(s, 1, 1, 2), Duration: pick(s, "3m", "7m", "15m"), Colleagues: pick(s, nil, nil, []string{"yuki"})}
	switch s.world.IntN(4) {
	case 0:
		in.Start = new(s.Clock.Now().Add(s.upTo(600)))
	case 1:
		in.Interruptible = true
	}
	if b, err := s.Try(pick(s, s.people...), in); s.allow(err) {
		s.bookings = append(s.bookings, b)
	}
}

// report has a node's report come at once, late or never, and sometimes another that overlaps it.
// Late ones follow one that is on time, so that their order cannot change the fleet, and with it the runs.
func (s *scenario) report(h *host) {
	from, now := h.sentTo, s.Clock.Now()
	h.sentTo = now
	switch n := s.world.IntN(10); n {
	case 0:
		h.booted = pick(s, h.booted, new(now.Add(-s.upTo(60))))
	case 1, 2:
		h.late = append(h.late, s.draft(h, from, now, false)...)
	default:
		for _, report := range s.draft(h, from, now, h.lost) {
			_, err := h.Send(report)
			require.NoError(s.t, err)
			s.sendLate(h, s.post.IntN(len(h.late)+1)/2)
			if n == 3 {
				h.late = append(h.late, report)
			}
		}
	}
	if to := now.Add(-s.upTo(200)); s.world.IntN(3) == 0 {
		h.late = append(h.late, s.draft(h, to.Add(-s.upTo(400)), to, false)...)
	}
}

// draft is no report if the node has one for that very interval, since the table does not say which would count.
func (s *scenario) draft(h *host, from, to time.Time, lost bool) []wire.Report {
	interval := [2]int64{from.Unix(), to.Unix()}
	if h.used[interval] {
		return nil
	}
	h.used[interval] = true
	report := h.Covering(from, to)
	if h.booted != nil && !h.booted.After(from) {
		report.BootedAt = h.booted
	}
	for i := range report.GPUs {
		gpu := &report.GPUs[i]
		gpu.Utilization = pick(s, nil, new(0.0), new(4.9), new(5.0), new(80.0))
		gpu.Processes = slices.DeleteFunc(slices.Clone(gpu.Processes), func(p wire.Process) bool { return p.StartedAt != nil && !p.StartedAt.Before(to) })
	}
	if lost {
		report.GPUs = report.GPUs[:1]
	}
	s.reports = append(s.reports, report)
	return []wire.Report{report}
}

func (s *scenario) sendLate(h *host, count int) {
	s.post.Shuffle(len(h.late), func(i, j int) { h.late[i], h.late[j] = h.late[j], h.late[i] })
	if count > 0 {
		_, err := h.Send(h.late[:count]...)
		require.NoError(s.t, err)
		h.late = h.late[count:]
	}
}
