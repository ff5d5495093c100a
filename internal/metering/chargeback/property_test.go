package chargeback_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

var seeds = flag.Uint64("seeds", 3, "how many random scenarios to play")

func TestEveryViewAddsUpToTheSecondBySecondTotalAndAClosedMonthNeverChanges(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := play(t, seed)
			want := s.assertCharged()
			for _, month := range []period.Month{s.month, s.month.Add(1)} {
				assert.Equal(t, amountOf(want, month, s.digits), s.addUp(month), month)
			}
			s.assertJobsChangeNothing()

			// It is closed with a new rate that no sweep has seen, by tries that die ever later.
			s.setRate(s.month.Add(1).First().AddDate(0, 0, -1))
			for steps := 1; s.close(dyingAfter(t, steps)) != nil; steps += 1 + s.world.IntN(25) {
				require.Less(t, steps, 5000)
			}
			frozen, amount := s.exports(), amountOf(s.expect(), s.month, s.digits)
			assert.Equal(t, amount, s.addUp(s.month))
			require.NoError(t, s.close(t.Context()))

			s.sendLate(len(s.late))
			s.setRate(s.month.Add(1).First().AddDate(0, 0, -1))
			want = s.assertCharged()
			assert.Positive(t, s.Count("charges WHERE corrects IS NOT NULL"))

			s.renameEverything()
			s.Apply("settings: {timezone: " + pick(s, "America/Los_Angeles", "Asia/Kolkata", "Pacific/Auckland") + "}")
			s.Sweep()
			assert.Equal(t, secondsOf(want, ""), secondsOf(s.charged(), ""))
			assert.Equal(t, secondsOf(want, s.month.String()), secondsOf(s.charged(), s.month.String()))
			s.assertJobsChangeNothing()
			s.addUp(s.month.Add(1))
			assert.Equal(t, amount, s.addUp(s.month))
			assert.Equal(t, frozen, s.exports())
			t.Log(len(want), "lines;", amount, "closed")
		})
	}
}

func rowsOf[T any](s *scenario, to pgx.RowToFunc[T], query string) []T {
	s.t.Helper()
	rows, err := s.DB.Query(s.t.Context(), query)
	require.NoError(s.t, err)
	list, err := pgx.CollectRows(rows, to)
	require.NoError(s.t, err)
	return list
}

// charged nets the lines of both months with their corrections.
func (s *scenario) charged() map[lineID]lineTime {
	report, err := s.Chargeback.Report(s.t.Context(), s.Admin, chargeback.Query{From: s.month.String(), To: s.month.Add(1).String()})
	require.NoError(s.t, err)
	lines := map[lineID]lineTime{}
	for _, team := range report.Teams {
		for _, l := range team.Lines {
			id := lineID{cmp.Or(l.Corrects, &l.Month).String(), l.Team, l.Payer, l.BookingID, "unpriced"}
			if l.UnitPrice != nil {
				id.price = l.UnitPrice.Rat().RatString()
			}
			lines[id] = lineTime{lines[id].all + l.GPUSeconds, lines[id].busy + l.BusySeconds, lines[id].idle + l.IdleSeconds}
		}
	}
	maps.DeleteFunc(lines, func(_ lineID, seconds lineTime) bool { return seconds.all == 0 })
	return lines
}

func (s *scenario) assertCharged() map[lineID]lineTime {
	s.t.Helper()
	s.Sweep()
	want, got := s.expect(), s.charged()
	if s.Count("closed_months") > 0 {
		// How a closed month's time divides into busy and idle is not corrected.
		for _, lines := range []map[lineID]lineTime{want, got} {
			for id, seconds := range lines {
				if id.month == s.month.String() {
					lines[id] = lineTime{all: seconds.all}
				}
			}
		}
	}
	require.Greater(s.t, len(want), 20)
	require.Equal(s.t, want, got)
	return want
}

// secondsOf adds up a month of use, or with none all.
func secondsOf(lines map[lineID]lineTime, month string) (total int64) {
	for id, seconds := range lines {
		if month == "" || id.month == month {
			total += seconds.all
		}
	}
	return total
}

func (s *scenario) assertJobsChangeNothing() {
	s.t.Helper()
	const state = "SELECT charges::text FROM charges UNION ALL SELECT statements::text FROM statements ORDER BY 1"
	require.NoError(s.t, s.Chargeback.SendDrafts(s.t.Context(), access.AsSystem()))
	before := rowsOf(s, pgx.RowTo[string], state)
	markAll(s.t, s.Site)
	require.Error(s.t, s.Chargeback.Post(dyingAfter(s.t, 20+s.world.IntN(40)), access.AsSystem()))
	for range 2 {
		s.Sweep()
		require.NoError(s.t, s.Chargeback.SendDrafts(s.t.Context(), access.AsSystem()))
	}
	assert.Equal(s.t, before, rowsOf(s, pgx.RowTo[string], state))
}

// renameEverything also gives the names that no operation changes yet.
func (s *scenario) renameEverything() {
	_, err := s.DB.Exec(s.t.Context(), `
		UPDATE teams SET name = 'z' || reverse(name), cost_center = 'new'; UPDATE principals SET name = 'Dr ' || name; UPDATE bookings SET name = 'renamed';
		UPDATE pools SET name = name || '-old'; UPDATE classes SET name = name || '-old'`)
	require.NoError(s.t, err)
}

func (s *scenario) exports() map[string][]byte {
	files := map[string][]byte{}
	for _, format := range []string{"csv", "xlsx", "focus"} {
		file, err := s.Chargeback.Export(s.t.Context(), s.Admin, chargeback.Query{From: s.month.String()}, format)
		require.NoError(s.t, err)
		var content bytes.Buffer
		require.NoError(s.t, file.Write(&content))
		files[format] = content.Bytes()
	}
	return files
}

// addUp requires every view of a month to have the same total, and returns its amount.
func (s *scenario) addUp(month period.Month) string {
	s.t.Helper()
	ctx, query := s.t.Context(), chargeback.Query{From: month.String()}
	report, err := s.Chargeback.Report(ctx, s.Admin, query)
	require.NoError(s.t, err)
	overview, err := s.Chargeback.Overview(ctx, s.Admin, query.From, "")
	require.NoError(s.t, err)
	closing, err := s.Chargeback.Period(ctx, s.Admin, query.From)
	require.NoError(s.t, err)
	views := map[string][]ledger.Total{"overview": {overview.Total}, "trend": {overview.Trend[11].Total}, "period": {closing.Total}}
	// Unattributed use is on no statement and in no cost centre.
	grouped := func(view string, groups []chargeback.Group) {
		if views[view] == nil {
			views[view] = []ledger.Total{overview.Unattributed}
		}
		for _, group := range groups {
			views[view] = append(views[view], group.Total)
		}
	}
	grouped("cost centres", overview.CostCenters)
	for _, standing := range closing.Statements {
		views["standings"] = append(views["standings"], standing.Total)
	}
	for _, team := range rowsOf(s, pgx.RowTo[string], "SELECT name FROM teams") {
		st := statementOf(s.t, s.Site, team, query.From)
		for view, groups := range map[string][]chargeback.Group{
			"statements": {{Total: st.Total}}, "projects": st.ByProject, "people": st.ByPerson, "pools": st.ByPool, "classes": st.ByClass, "bookings": st.ByBooking,
		} {
			grouped(view, groups)
		}
		change := st.Previous.Amount
		for _, driver := range st.Drivers {
			change = change.Add(driver.Amount)
		}
		assert.Equal(s.t, st.Amount.String(), change.String(), "drivers")
	}
	for view, parts := range views {
		var total ledger.Total
		for _, part := range parts {
			total.AddTotal(part)
		}
		assert.Equal(s.t, fmt.Sprint(report.Total), fmt.Sprint(total), view)
	}
	for format, column := range map[string]string{"csv": "amount", "focus": "BilledCost"} {
		file, err := s.Chargeback.Export(ctx, s.Admin, query, format)
		require.NoError(s.t, err)
		var content bytes.Buffer
		require.NoError(s.t, file.Write(&content))
		rows, err := csv.NewReader(&content).ReadAll()
		require.NoError(s.t, err)
		var total decimal.Decimal
		for _, row := range rows[1:] {
			total = total.Add(decimal.RequireFromString(row[slices.Index(rows[0], column)]))
		}
		assert.Equal(s.t, report.Amount.String(), total.String(), format)
	}
	return report.Currency.Plain(report.Amount)
}
