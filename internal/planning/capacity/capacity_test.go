package capacity_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// siteWith has eight H100s, and past months that held so many.
func siteWith(t *testing.T, gpus ...int) *sitetest.Site {
	t.Helper()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 8)
	if len(gpus) > 0 {
		s.ImportMonths(gpus...)
	}
	return s
}

func outlookOf(t *testing.T, s *sitetest.Site) capacity.Outlook {
	t.Helper()
	o, err := s.Capacity.Forecast(t.Context(), s.Admin, "h100", 12)
	require.NoError(t, err)
	return o
}

func importUsage(t *testing.T, s *sitetest.Site, rows string) {
	t.Helper()
	file := strings.NewReader("team,pool,gpus,submit,start,end\n" + rows)
	_, err := s.Importer.Import(t.Context(), s.Admin, importer.Input{Kind: importer.Usage, File: file})
	require.NoError(t, err)
}

func day(month time.Month, d int) time.Time { return time.Date(2026, month, d, 12, 0, 0, 0, time.UTC) }

func TestFiveMonthsGiveNoForecastAndNoneToSave(t *testing.T) {
	t.Parallel()
	s := siteWith(t, 4, 4, 0, 4, 4, 4)
	o := outlookOf(t, s)
	assert.Empty(t, o.Months)
	assert.Len(t, o.History, 5, "a gap between imports is not a month of no demand")
	assert.Contains(t, o.Shortfall(), "needs 6 whole months of demand, and h100 has 5")
	_, err := s.Capacity.Save(t.Context(), s.Admin, capacity.SaveInput{Pool: "h100", Name: "Early", Months: 6})
	sitetest.RequireProblem(t, err, problem.Conflict)
}

func TestATrendGoesOnUntilThePoolRunsOut(t *testing.T) {
	t.Parallel()
	s := siteWith(t, 1, 2, 3, 4, 5, 6, 7, 8)
	s.Node("n2", 9)
	o := outlookOf(t, s)
	assert.InDelta(t, 9*744, o.Months[0].GPUHours.Mid, 10)
	assert.InDelta(t, 20, o.Months[11].Peak.Mid, 0.1)
	assert.Equal(t, "2026-06", o.RunsOut().String(), "12 GPUs times 1.5 are the first to pass 17")
	assert.Less(t, o.BackTest()[0].Error(), o.BackTest()[0].RepeatError()/10)
}

func TestGrowthPlansAndBuffersAreAddedToTheTrend(t *testing.T) {
	t.Parallel()
	s, ctx := siteWith(t, 4, 4, 4, 4, 4, 4), t.Context()
	assert.Nil(t, outlookOf(t, s).RunsOut())

	leo := s.Person("leo", "vision", "vision-leads")
	_, err := s.Capacity.AddDeployment(ctx, leo, capacity.DeploymentInput{
		Team: "vision", Pool: "h100", Name: "Chat", Kind: capacity.Serving, GPUs: 4, HeldPercent: 50, From: "2026-06", Until: "2026-07",
	})
	require.NoError(t, err)
	o := outlookOf(t, s)
	june := o.Months[3]
	assert.Equal(t, []float64{6 * 720, 8, 4*1.5 + 2*2}, []float64{june.GPUHours.Mid, june.Peak.Mid, june.Needed.Mid})
	assert.Equal(t, "2026-06", o.RunsOut().String())
	assert.Zero(t, o.Months[5].Planned)

	require.NoError(t, s.Capacity.Assume(ctx, s.Admin, "h100", capacity.AssumptionsInput{GrowthPercent: "-50", TrainingBuffer: "3"}))
	last := outlookOf(t, s).Months[11]
	assert.InDelta(t, 2*672, last.GPUHours.Mid, 1e-6)
	assert.InDelta(t, 6, last.Needed.Mid, 1e-6)
	assert.Equal(t, 2, s.Count("audit_events WHERE action IN ('deployment.add', 'forecast.assume')"))

	s.Clock.Set(day(time.July, 1))
	assert.Zero(t, outlookOf(t, s).Months[0].Planned, "what has begun is in the history")
}

func TestDemandStandsWhereItWasWantedAndCountsWhatWasUnmet(t *testing.T) {
	t.Parallel()
	s := siteWith(t)
	importUsage(t, s, "vision,h100,2,2026-01-31 23:30,2026-02-10 00:00,2026-02-10 02:00\n")
	rita, lena := s.Person("rita", "vision"), s.Person("lena", "language")
	running := s.Book(rita, booking.Input{GPUs: 8, Duration: "2h", Workload: booking.OnlineInference})
	s.Release(s.Book(rita, booking.Input{GPUs: 1, Duration: "3h"}))
	for range 2 {
		_, err := s.Try(lena, booking.Input{GPUs: 4, Duration: "5h", Start: s.At("09:00")})
		require.Error(t, err)
	}
	s.Pass(time.Hour)
	s.Release(running)
	s.Clock.Set(day(time.April, 2))

	history := outlookOf(t, s).History
	require.Len(t, history, 3)
	assert.Equal(t, []float64{1, 3}, []float64{history[0].GPUHours, history[1].GPUHours})
	assert.True(t, history[0].Partial)
	assert.InDelta(t, 3+20, history[2].Unmet, 1e-6, "one gave up waiting, and one was refused twice")
	assert.InDelta(t, 8, history[2].Serving, 1e-6)
	assert.InDelta(t, 31, history[2].GPUHours, 1e-6)
}

func TestOnlyATeamsLeadsKeepItsDeployments(t *testing.T) {
	t.Parallel()
	s, ctx := siteWith(t), t.Context()
	leo, lena := s.Person("leo", "vision", "vision-leads"), s.Person("lena", "language", "language-leads")
	in := capacity.DeploymentInput{Team: "vision", Pool: "h100", Name: "Chat", Kind: capacity.Training, GPUs: 4, HeldPercent: 100, From: "2026-02"}
	_, err := s.Capacity.AddDeployment(ctx, leo, in)
	assert.Equal(t, "from", sitetest.RequireProblem(t, err, problem.Invalid).Field)
	in.From = "2026-03"
	d, err := s.Capacity.AddDeployment(ctx, leo, in)
	require.NoError(t, err)

	in.Team = "language"
	_, err = s.Capacity.ChangeDeployment(ctx, lena, d.ID, in)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	_, err = s.Capacity.ChangeDeployment(ctx, leo, d.ID, in)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	sitetest.RequireProblem(t, s.Capacity.RemoveDeployment(ctx, lena, d.ID), problem.Forbidden)
	require.NoError(t, s.Capacity.RemoveDeployment(ctx, leo, d.ID))
	assert.Zero(t, s.Count("planned_deployments"))
}

func TestASavedForecastIsSetAgainstWhatHappenedEachQuarter(t *testing.T) {
	t.Parallel()
	s, ctx := siteWith(t, 4, 4, 4, 4, 4, 4), t.Context()
	ada := s.AdminPerson("ada")
	saved, err := s.Capacity.Save(ctx, ada, capacity.SaveInput{Pool: "h100", Name: "Budget", Months: 6})
	require.NoError(t, err)
	remindedBy := func(at time.Time) int {
		s.Clock.Set(at)
		require.NoError(t, s.Capacity.RemindOfReviews(ctx, s.Admin))
		return s.Count("messages WHERE kind = 'forecast_review'")
	}
	assert.Equal(t, []int{0, 1, 1}, []int{remindedBy(day(time.May, 31)), remindedBy(day(time.June, 1)), remindedBy(day(time.June, 2))})

	s.ImportMonths(4, 4, 8)
	saved, err = s.Capacity.Review(ctx, ada, saved.ID, "May had a launch.")
	require.NoError(t, err)
	months, held, miss := saved.Outcome()
	assert.Equal(t, []int{3, 2}, []int{months, held})
	assert.InDelta(t, 4.0*744/(4*744+4*720+8*744), miss, 1e-9)

	assert.Equal(t, []int{1, 2}, []int{remindedBy(day(time.August, 31)), remindedBy(day(time.September, 1))})
	saved, err = s.Capacity.Review(ctx, ada, saved.ID, "")
	require.NoError(t, err)
	assert.Nil(t, saved.Due)
}

func TestTiersOwnWhatIsSteadyAndRentThePeakAndShowLeadsNoMoney(t *testing.T) {
	t.Parallel()
	s, ctx := siteWith(t, 2, 2, 2, 6), t.Context()
	require.NoError(t, s.Pricing.SaveCosts(ctx, s.Admin, "h100", pricing.Costs{PurchasePrice: "8766", LifetimeYears: "1"}))
	rents := capacity.Rents{OnDemand: "2", Spot: "0.9", InterruptionsPerDay: "4", MinutesLost: "360", ImportedPercent: "50"}
	assert.Equal(t, "minutes_lost", sitetest.RequireProblem(t, s.Capacity.SetRents(ctx, s.Admin, "h100", rents), problem.Invalid).Field)
	rents.MinutesLost = "36"
	require.NoError(t, s.Capacity.SetRents(ctx, s.Admin, "h100", rents))

	tiers, err := s.Capacity.Tiers(ctx, s.Admin, "h100", 12)
	require.NoError(t, err)
	mix := tiers.Choice.Mix
	assert.Equal(t, []int{2, 1, 3}, []int{mix.Baseline.GPUs, mix.Elastic.GPUs, mix.Burst.GPUs})
	assert.InDelta(t, float64(2*len(tiers.Load))+672*2+3*672*1, mix.Total(), 1e-6, "spot at 0.90 with a tenth lost costs 1")
	assert.Equal(t, "52596", tiers.YearlyCost(tiers.Choice.OwnAll.Total()).String())
	assert.InDelta(t, 0.5, tiers.Choice.Prices.BreakEven(), 1e-9)

	tiers, err = s.Capacity.Tiers(ctx, s.Person("leo", "vision", "vision-leads"), "h100", 12)
	require.NoError(t, err)
	assert.NotEmpty(t, tiers.Load)
	assert.Nil(t, tiers.Choice)
	assert.Nil(t, tiers.Owning)
	assert.Zero(t, tiers.Rents)
}
