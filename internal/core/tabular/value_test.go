package tabular_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

// rowOf is a row with the value in its column v.
func rowOf(t *testing.T, separator, value string, options tabular.Options) *tabular.Row {
	t.Helper()
	file := "k" + separator + "v\nk" + separator + `"` + value + `"`
	reader, err := tabular.NewReader(strings.NewReader(file), tabular.Columns{Required: []string{"k", "v"}}, options)
	require.NoError(t, err)
	for row, err := range reader.Rows() {
		require.NoError(t, err)
		return row
	}
	require.FailNow(t, "no row")
	return nil
}

func berlin(tb testing.TB) *time.Location {
	tb.Helper()
	zone, err := period.LoadZone("Europe/Berlin")
	require.NoError(tb, err)
	return zone
}

func TestNumbers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		separator, text string
		mark            tabular.DecimalMark
		want, fault     string
	}{
		{";", "1,5", "", "1.5", ""},
		{";", "1.5", "", "1.5", ""},
		{";", "0,125", "", "0.125", ""},
		{";", "1.234,5", "", "1234.5", ""},
		{";", "1,234.5", "", "1234.5", ""},
		{";", "1.234.567", "", "1234567", ""},
		{";", "12,34,567", "", "1234567", ""},
		{";", "1\u202f234", "", "1234", ""},
		{";", "1'234.50", "", "1234.5", ""},
		{";", "3,6E+03", "", "3600", ""},
		{";", "−.5", "", "-0.5", ""},
		{";", "１２", "", "12", ""},
		{",", "30.000", "", "30", ""},
		{",", "30.000", tabular.Comma, "30000", ""},
		{";", "3,600", tabular.Point, "3600", ""},
		{";", "3,600", tabular.Comma, "3.6", ""},
		{";", "30.000", "", "", "ambiguous: give --decimal-mark point for 30, or --decimal-mark comma for 30000"},
		{",", "3,600", "", "", "ambiguous"},
		{";", "1,5", tabular.Point, "", "not a number with --decimal-mark point"},
		{";", "NaN", "", "", "not a number"},
		{";", ".", "", "", "not a number"},
		{";", "1 2", "", "", "not a number"},
		{";", "10²", "", "", "not a number"},
		{";", "1.234 567", "", "", "not a number"},
		{";", "1e999999999", "", "", "not a number"},
	} {
		row := rowOf(t, c.separator, c.text, tabular.Options{DecimalMark: c.mark})
		if got := row.Number("v"); c.fault != "" {
			assert.ErrorContains(t, row.Err(), c.fault, c.text)
		} else if assert.NoError(t, row.Err()) {
			assert.Equal(t, c.want, got.String(), c.text)
		}
	}
}

var oneInstant = []string{
	"2026-03-14T13:05:00Z", "2026-03-14t13:05:00.987z", "2026-03-14 13:05:00+00", "2026-03-14T18:35:00+0530",
	"2026-03-14 08:05 -05:00", "2026-03-14 13:05:00 UTC", "2026-03-14 14:05:00 +0100 CET", "2026-03-14 15:05 GMT+2",
	"2026-03-14T14:05:00", "2026-03-14 14:05", "2026/3/14 14:05", "2026.03.14 14:05:00,5", "2026年3月14日 14:05",
	"14/03/2026 14:05", "3/14/2026 2:05:00\u202fPM", "3/14/26 2:05pm", "14.03.2026, 14:05", "14.3.26 14:05", "14-03-2026 14:05",
	"14 Mar 2026 14:05", "14-MAR-2026 14:05", "March 14th, 2026 at 2:05 p.m.", "Sat, 14 Mar 2026 13:05:00 GMT",
	"Sat Mar 14 13:05:00 UTC 2026", "Sat Mar 14 14:05:00 2026", "20260314T130500Z", "20260314140500",
	"1773493500", "1773493500.25", "1773493500250",
}

func TestSpellingsOfOneInstant(t *testing.T) {
	t.Parallel()
	for _, text := range oneInstant {
		row := rowOf(t, ",", text, tabular.Options{Zone: berlin(t)})
		assert.Equal(t, time.Date(2026, 3, 14, 13, 5, 0, 0, time.UTC), row.Time("v"), text)
		assert.NoError(t, row.Err())
	}
}

func TestTimesThatNeedCare(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text    string
		options tabular.Options
		want    string
	}{
		{"03/04/2026", tabular.Options{DateOrder: tabular.DayFirst}, "2026-04-02T22:00:00Z"},
		{"03/04/2026", tabular.Options{DateOrder: tabular.MonthFirst}, "2026-03-03T23:00:00Z"},
		{"26/03/04", tabular.Options{DateOrder: tabular.YearFirst}, "2026-03-03T23:00:00Z"},
		{"2026-03-04", tabular.Options{DateOrder: tabular.DayFirst}, "2026-03-03T23:00:00Z"},
		{"03.04.2026", tabular.Options{}, "2026-04-02T22:00:00Z"},
		{"03/03/2026 12:30 AM", tabular.Options{}, "2026-03-02T23:30:00Z"},
		{"03/03/2026 12:30 PM", tabular.Options{}, "2026-03-03T11:30:00Z"},
		{"2026-03-03 24:00", tabular.Options{}, "2026-03-03T23:00:00Z"},
		{"2026-10-25 02:30", tabular.Options{RepeatedHour: tabular.First}, "2026-10-25T00:30:00Z"},
		{"2026-10-25 02:30", tabular.Options{RepeatedHour: tabular.Second}, "2026-10-25T01:30:00Z"},
	} {
		c.options.Zone = berlin(t)
		row := rowOf(t, ",", c.text, c.options)
		assert.Equal(t, c.want, row.Time("v").Format(time.RFC3339), c.text)
		assert.NoError(t, row.Err())
	}
}

func TestDoubtfulTimesAreRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"03/04/2026 10:00":     `line 2, column v: "03/04/2026 10:00" is ambiguous: give --date-order dmy for 3 April 2026, or --date-order mdy for 4 March 2026`,
		"14/03/26":             "--date-order ymd for 26 March 2014",
		"2026-10-25 02:30":     "--repeated-hour",
		"2026-03-29 02:30":     "does not exist in Europe/Berlin",
		"2026-03-14 10:00 CST": "names its zone as CST",
		"2026-02-30":           "a date that does not exist",
		"2026-03-14 25:00":     "a time of day that does not exist",
		"2026-03-14 10:00 +25": "an offset from UTC that does not exist",
		"46095,5":              "a spreadsheet's day number",
		"0001-01-01T00:00:00Z": "not between the years",
		"0001-01-01 00:00":     "not a date and time",
		"10:00":                "not a date and time",
		"45":                   "not a date and time",
	} {
		row := rowOf(t, ",", text, tabular.Options{Zone: berlin(t)})
		row.Time("v")
		assert.ErrorContains(t, row.Err(), want, text)
	}
	row := rowOf(t, ",", "14/03/2026", tabular.Options{DateOrder: tabular.MonthFirst})
	row.Time("v")
	assert.ErrorContains(t, row.Err(), "does not exist with --date-order mdy")
}
