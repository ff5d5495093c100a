package output_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/output"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const audited = "audit_events WHERE action = 'booking.work' AND NOT denied"

// site has H100s at 2.00 an hour, A100s at 1.00, and T4s without a rate.
type site struct {
	*sitetest.Site
	t    *testing.T
	rita access.Actor
}

func newSite(t *testing.T) site {
	t.Helper()
	s := sitetest.New(t, sitetest.Basic, `pools: [{name: a100, match: {model: "*A100*"}, rates: [{from: 2020-01-01, per_gpu_hour: "1.00"}]}, {name: t4, match: {model: "*T4*"}}]`)
	s.NodeOf("h", 16, "H100", 81559)
	s.NodeOf("a", 4, "A100", 81920)
	s.NodeOf("t", 1, "T4", 16000)
	return site{s, t, s.Person("rita", "vision")}
}

func (s site) train(pool string, gpus int, duration, name string) booking.Booking {
	return s.Book(s.rita, booking.Input{Pool: pool, GPUs: gpus, Duration: duration, Name: name, Workload: booking.Training})
}

func (s site) try(b booking.Booking, work output.Work) error {
	_, err := s.Output.Record(s.t.Context(), s.rita, b.ID, work)
	return err
}

func (s site) record(b booking.Booking, work output.Work) {
	s.t.Helper()
	require.NoError(s.t, s.try(b, work))
}

func (s site) fail(b booking.Booking) {
	s.t.Helper()
	_, err := s.Bookings.RecordOutcome(s.t.Context(), s.rita, b.ID, booking.Result{Outcome: booking.Failed})
	require.NoError(s.t, err)
}

func (s site) report(actor access.Actor, days int) output.Report {
	s.t.Helper()
	r, err := s.Output.Report(s.t.Context(), actor, days)
	require.NoError(s.t, err)
	return r
}

func (s site) served(from, to string, count int64) output.Work {
	return output.Work{From: s.At(from), To: s.At(to), Unit: "requests", Count: count}
}

func tokens(millions int64) output.Work {
	return output.Work{Unit: "tokens", Count: millions * 1_000_000}
}

func TestTwoModelsAreComparedByTheCostOfFinishedWork(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	small, large, crashed, silent := s.train("h100", 1, "2h", ""), s.train("h100", 4, "1h", ""), s.train("h100", 2, "1h", ""), s.train("h100", 1, "1h", "")
	slow, running := s.train("a100", 2, "3h", ""), s.train("a100", 1, "9h", "")
	s.train("h100", 1, "1h", "neither reports nor fails")
	s.PassTo("12:00")
	s.record(small, tokens(20))  // 4.00 for 2 GPU-hours
	s.record(large, tokens(30))  // 8.00 for 4
	s.record(crashed, tokens(9)) // 4.00, and its tokens are lost
	s.fail(crashed)
	s.fail(silent)             // 2.00
	s.record(slow, tokens(24)) // 6.00 for 6
	s.record(running, tokens(500))

	r := s.report(s.Admin, 1)
	require.Len(t, r.Workloads, 1)
	saving, a100, h100 := r.Workloads[0].Saving()
	assert.Equal(t, []string{"A100", "H100"}, []string{a100.Name, h100.Name})
	assert.Equal(t, "0.25", a100.PerMillion().String())
	assert.Equal(t, "0.36", h100.PerMillion().String(), "18.00 over 50 million; without the failures it would be the cheaper, at 0.24")
	assert.Equal(t, "6", h100.FailedCost.String())
	assert.InDelta(t, 11.0/36, saving, 1e-9)
	assert.InDelta(t, 4e6, *a100.Throughput(), 1e-3)
	assert.InDelta(t, 50e6/6, *h100.Throughput(), 1e-3)
	require.Len(t, h100.Sizes, 2)
	assert.Equal(t, 4, h100.Sizes[1].GPUs)
	assert.InDelta(t, 0.75, h100.Sizes[1].Efficiency, 1e-9, "7.5 million per GPU-hour, against 10")

	assert.Equal(t, "0.25", s.report(s.Person("leo", "vision-leads"), 1).Workloads[0].Models[0].PerMillion().String())
	others := s.report(s.Person("lena", "language-leads"), 1).Workloads[0]
	assert.True(t, others.Cost.IsZero() && others.PerMillion() == nil, "another team's money")
	assert.InDelta(t, 74e6/12, *others.Throughput(), 1e-3)
	_, err := s.Output.Report(t.Context(), s.rita, 1)
	sitetest.RequireProblem(t, err, problem.Forbidden)

	s.Release(running)
	s.Clock.Advance(25 * time.Hour)
	assert.Empty(t, s.report(s.Admin, 1).Workloads, "they ended before the range")
}

func TestASilentFailureGoesToTheWorkloadOfItsNamesake(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	good, bad, stranger, unpriced := s.train("h100", 2, "1h", "nightly"), s.train("h100", 1, "1h", "nightly"), s.train("h100", 1, "1h", "other"), s.train("t4", 1, "1h", "")
	s.PassTo("10:00")
	s.record(good, output.Work{Unit: "images", Count: 2_000_000, Label: "resnet"})
	s.record(unpriced, output.Work{Unit: "images", Count: 1000, Label: "vit"})
	s.fail(bad)
	s.fail(stranger)

	r := s.report(s.Admin, 1)
	require.Len(t, r.Workloads, 2)
	assert.Equal(t, "3", r.Workloads[0].PerMillion().String(), "4.00 and 2.00, over 2 million")
	assert.Nil(t, r.Workloads[1].PerMillion(), "unpriced is not free")
	require.Len(t, r.Unmatched, 1)
	assert.Equal(t, stranger.ID, r.Unmatched[0].BookingID)
}

func TestAServiceIsCostedByTheIntervalsThatItReports(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	service := s.train("h100", 2, "48h", "")
	s.PassTo("12:00")
	first, second := s.served("07:30", "09:00", 300_000), s.served("10:00", "11:00", 100_000)
	first.LatencyMS, second.LatencyMS = new(100.0), new(300.0)
	for range 2 {
		s.record(service, first)
		s.record(service, second)
	}
	assert.Equal(t, 2, s.Count(audited))
	s.fail(service)

	w := s.report(s.Admin, 1).Workloads[0]
	assert.Equal(t, "20", w.PerMillion().String(), "2 GPUs held for 2 reported hours are 8.00, over 0.4 million")
	assert.InDelta(t, 100_000, *w.Throughput(), 1e-9)
	assert.InDelta(t, 150, *w.LatencyMS(), 1e-9)

	sitetest.RequireProblem(t, s.try(service, s.served("10:30", "11:30", 1)), problem.Conflict)
	sitetest.RequireProblem(t, s.try(service, s.served("05:00", "06:00", 1)), problem.Conflict)
	sitetest.RequireProblem(t, s.try(service, tokens(1)), problem.Conflict)
	other := s.served("11:00", "12:00", 1)
	other.Unit = "images"
	assert.Equal(t, "unit", sitetest.RequireProblem(t, s.try(service, other), problem.Invalid).Field)

	s.Pass(22 * time.Hour)
	assert.Equal(t, "40", s.report(s.Admin, 1).Workloads[0].PerMillion().String(), "only the second interval is still in the range")
}

func TestALaterTotalReplacesTheFirstAndBadOnesChangeNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b, waiting := s.train("t4", 1, "2h", ""), s.train("t4", 1, "2h", "")
	s.PassTo("09:00")
	for _, millions := range []int64{1, 3, 3} {
		s.record(b, tokens(millions))
	}
	for field, work := range map[string]output.Work{
		"unit": {Unit: "frames"}, "count": tokens(-1), "latency_ms": {Unit: "tokens", LatencyMS: new(0.0)},
		"label": {Unit: "tokens", Label: "a\nb"}, "from": {Unit: "tokens", To: s.At("09:00")}, "to": s.served("08:00", "10:00", 1),
	} {
		assert.Equal(t, field, sitetest.RequireProblem(t, s.try(b, work), problem.Invalid).Field)
	}
	sitetest.RequireProblem(t, s.try(b, s.served("08:00", "09:00", 1)), problem.Conflict)
	sitetest.RequireProblem(t, s.try(waiting, tokens(1)), problem.Conflict)
	_, err := s.Output.Record(t.Context(), s.Person("omar", "language"), b.ID, tokens(9))
	sitetest.RequireProblem(t, err, problem.Forbidden)

	done, err := s.Output.OfBooking(t.Context(), s.rita, b.ID)
	require.NoError(t, err)
	assert.Equal(t, []output.Work{tokens(3)}, done.Newest)
	assert.Equal(t, 2, s.Count(audited))
}
