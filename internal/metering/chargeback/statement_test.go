package chargeback_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

func TestTheManualsStatementIsWhatThePortalWorksOut(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, `
pools: [{name: h100, rates: [{from: 2026-03-01, per_gpu_hour: "2.50", off_peak_factor: "0.6", borrowing_factor: "0.7", unbooked_factor: "1.5"}]}]`)
	skipTo(s, "2026-03-02 18:00")
	node, rita, leo := s.Node("n1", 2), s.Person("rita", "vision"), s.Person("leo", "vision-leads")
	s.Book(rita, booking.Input{GPUs: 2, Duration: "4h", Project: "atlas", Name: "train"})
	node.Run(0, "rita", 90)
	node.Run(1, "rita", 90)
	s.PassTo("21:00")
	node.Stop(0)
	node.Stop(1)
	s.PassTo("21:30")
	node.GPUs[1].Health = wire.HealthFailed
	s.PassTo("22:00")
	node.GPUs[1].Health = wire.HealthOK
	s.Pass(12 * time.Hour)
	spot := s.Book(leo, booking.Input{GPUs: 1, Duration: "100m", Class: "spot", Project: "birch", Name: "sweep"})
	node.Run(spot.Placement[0].GPUs[0].Index, "leo", 90)
	s.Pass(100 * time.Minute)
	node.Stop(spot.Placement[0].GPUs[0].Index)
	s.Pass(20 * time.Minute)
	node.Start(0, "rita")
	s.Pass(10 * time.Minute)
	node.Stop(0)
	s.Pass(time.Minute)
	lines := statementOf(t, s, "vision", march).Lines
	dispute, err := s.Chargeback.Dispute(t.Context(), leo, "vision", march, lines[1].Key(), "The failed GPU stopped the other too")
	require.NoError(t, err)
	require.NoError(t, failure(s.Chargeback.Answer(t.Context(), s.Admin, dispute.ID, chargeback.AnswerInput{Credit: "0.75"})))

	manual, err := os.ReadFile("../../../docs/chargeback.md")
	require.NoError(t, err)
	st := statementOf(t, s, "vision", march)
	plain := st.Currency.Plain
	require.Len(t, st.Lines, 5)
	for _, l := range st.Lines {
		price := "–"
		if l.UnitPrice != nil {
			price = l.UnitPrice.String()
		}
		assert.Contains(t, string(manual), fmt.Sprintf("| %s | %d | %s | %s | %s | %s |", l.Description(), l.GPUSeconds, price, plain(l.Amount), plain(l.BusyAmount), plain(l.IdleAmount)))
	}
	assert.Contains(t, string(manual), fmt.Sprintf("| **Total** | %d | | **%s** | %s | %s |", st.GPUSeconds, plain(st.Amount), plain(st.BusyAmount), plain(st.IdleAmount)))
	assert.Equal(t, "9.3333", money.GPUHours(st.GPUSeconds).String())
	assert.Equal(t, []string{"atlas 14.50", "birch 1.46", " 0.63"}, groupsOf(st.ByProject))
	assert.Equal(t, []string{"rita 15.13", "leo 1.46"}, groupsOf(st.ByPerson))
	assert.Equal(t, []string{"standard 14.50", "spot 1.46", " 0.63"}, groupsOf(st.ByClass))
}

func TestEachCurrencyHasItsOwnMinorUnitAndGrouping(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{"JPY": "¥1,234,567", "INR": "₹12,34,566.50", "KWD": "KWD\u00a01,234,566.500"} {
		s := sitetest.New(t, sitetest.Basic, "settings: {currency: "+code+"}")
		setRate(s, "2026-03-01", "2469133")
		s.Node("n1", 1)
		s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "30m"})
		s.Pass(time.Hour)
		skipTo(s, "2026-04-01 09:00")

		st, closed := statementOf(t, s, "vision", march), closeMonth(t, s, march)

		assert.Equal(t, want, st.Currency.Format(st.Amount))
		assert.Equal(t, st.Amount.String(), closed.Amount.String())
	}
}

func TestAStatementHasTheEnergyOfItsBookingsAndKeepsItWhenClosed(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 3)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 2, Duration: "90m"})
	for i := range node.GPUs {
		node.GPUs[i].PowerW = new(500.0)
	}
	s.Pass(2 * time.Hour)
	require.NoError(t, s.Spans.SumHours(t.Context(), s.Admin))
	assert.Equal(t, "1.5", fmt.Sprint(statementOf(t, s, "vision", march).EnergyKWh))
	assert.Nil(t, statementOf(t, s, "language", march).EnergyKWh)

	skipTo(s, "2026-04-01 09:00")
	closeMonth(t, s, march)
	require.NoError(t, failure(s.DB.Exec(t.Context(), "UPDATE team_energy SET energy_j = 2 * energy_j")))

	assert.Equal(t, "1.5", fmt.Sprint(statementOf(t, s, "vision", march).EnergyKWh))
}

func TestDriversNameTheLargestChangesAndAddUpToTheWholeChange(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	d.node.Report()
	for hours := 1; hours <= 7; hours++ {
		d.Book(d.rita, booking.Input{GPUs: 1, Duration: fmt.Sprint(hours, "h"), Project: fmt.Sprint("p", hours)})
	}
	d.Pass(12 * time.Hour)

	st := d.vision(april)

	var drivers []string
	for _, driver := range st.Drivers {
		drivers = append(drivers, fmt.Sprint(driver.Project, " ", driver.Amount, " ", driver.Rest))
	}
	assert.Equal(t, []string{"p7 14 false", "atlas -12 false", "p6 12 false", "p5 10 false", "p4 8 false", " 12 true"}, drivers)
	assert.Equal(t, []string{"12", "56"}, []string{st.Previous.Amount.String(), st.Amount.String()})
}

func TestTheOverviewHasCostCentresATrendUnattributedUseAndRecovery(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	d.Apply("teams: [{name: vision, cost_center: CC-1}, {name: language, cost_center: CC-1}]")
	require.NoError(t, d.Pricing.SaveCosts(t.Context(), d.Admin, "h100", pricing.Costs{PurchasePrice: "8766", LifetimeYears: "1"}))
	closeMonth(t, d.Site, march)
	d.Apply("teams: [{name: vision, cost_center: CC-2}]")
	d.node.Report()
	unbookedHour(d.Site, d.node, "rita")
	unbookedHour(d.Site, d.node, "u1003")
	skipTo(d.Site, "2026-04-02 00:00")

	o, err := d.Chargeback.Overview(t.Context(), d.ada, "", "")
	require.NoError(t, err)
	assert.Equal(t, []string{"CC-2 2.00"}, groupsOf(o.CostCenters))
	assert.Equal(t, "4 2", fmt.Sprint(o.Amount, o.Unattributed.Amount))
	require.Len(t, o.Trend, 12)
	assert.Equal(t, "2025-05 16 true false", fmt.Sprint(o.Trend[0].Month, o.Trend[10].Amount, o.Trend[10].Closed, o.Trend[11].Closed))
	assert.Equal(t, "2 96", fmt.Sprint(o.Recovery[0].Recovered, o.Recovery[0].Cost))

	o, err = d.Chargeback.Overview(t.Context(), d.ada, march, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"CC-1 16.00"}, groupsOf(o.CostCenters))

	o, err = d.Chargeback.Overview(t.Context(), d.rita, april, "")
	require.NoError(t, err)
	assert.Equal(t, "2 0 12", fmt.Sprint(o.Amount, o.Unattributed.Amount, o.Trend[10].Amount))
	assert.Empty(t, o.Recovery)
}
