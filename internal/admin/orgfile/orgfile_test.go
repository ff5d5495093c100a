package orgfile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const sample = `settings: {currency: EUR, timezone: Europe/Berlin}
pools:
  - name: h100
    match: {model: "*H100*"}
    rates:
      - {from: 2026-01-01, per_gpu_hour: "2.50"}
teams:
  - name: vision
    cost_center: CC-1001
    oidc_groups: [/research/vision]
    monthly_budget: "5000"
    quotas:
      - {pool: h100, gpus: 10, borrow_limit: 8}
`

func apply(t *testing.T, s *sitetest.Site, file string, dryRun bool) (lines []string, err error) {
	t.Helper()
	changes, err := s.OrgFile.Apply(t.Context(), s.Admin, []byte(file), dryRun)
	for _, c := range changes {
		lines = append(lines, fmt.Sprint(c.Outcome, " ", c.What))
	}
	return lines, err
}

func export(t *testing.T, s *sitetest.Site) string {
	t.Helper()
	text, err := s.OrgFile.Export(t.Context(), s.Admin)
	require.NoError(t, err)
	return string(text)
}

func TestADryRunListsWhatApplyThenChangesOnceAndAudits(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	empty, events := export(t, s), s.Count("audit_events")
	want := []string{"updated settings", "created pool h100", "created rate of h100 from 2026-01-01", "created team vision", "created quota of vision in h100"}

	changes, err := apply(t, s, sample, true)
	require.NoError(t, err)
	assert.Equal(t, want, changes)
	assert.Equal(t, empty, export(t, s))
	assert.Zero(t, s.Count("river_job"))

	for _, want := range [][]string{want, nil} {
		changes, err = apply(t, s, sample, false)
		require.NoError(t, err)
		assert.Equal(t, want, changes)
	}
	assert.Equal(t, events+len(want), s.Count("audit_events"))
}

func TestWhatAFileDoesNotNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sample)
	before := export(t, s)

	s.Apply("teams: [{name: VISION, cost_center: CC-2}]")

	assert.Equal(t, strings.Replace(before, "CC-1001", "CC-2", 1), export(t, s))
}

func TestEachKindOfMistakeNamesItsLineAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	empty := export(t, s)
	for _, c := range []struct{ old, with, want string }{
		{sample, "# nothing yet\n", "line 1: the file is empty"},
		{sample, "- vision\n", "line 1: the file must have keys"},
		{sample, "\nsettings: &s {<<: *s}\n", "line 2: the alias *s refers to itself"},
		{"EUR", "euros", "line 1: currency"},
		{"Berlin", "Bonn", "line 1: timezone"},
		{"name: h100", "name: h 100", "line 3: name"},
		{"    match: {model: \"*H100*\"}\n", "", "line 3: match"},
		{`"*H100*"`, `*H100*`, `line 4: did not find expected alphabetic or numeric character; a value that begins with * needs quotes`},
		{`"*H100*"`, `*H100`, "line 4: "},
		{"2026-01-01", "01/02/2026", "line 6: from"},
		{`"2.50"`, `"2,50"`, "line 6: per_gpu_hour"},
		{`"2.50"`, `-1`, "line 6: per_gpu_hour"},
		{`, per_gpu_hour: "2.50"`, ``, "line 6: per_gpu_hour"},
		{"teams:", "team:", `line 7: the file has no key "team"`},
		{"teams:", "---\nteams:", "line 7: a second document"},
		{"    cost_center", "\tcost_center", "line 9: found a tab character that violates indentation; indent with spaces"},
		{"name: h100", "name:\u00a0h100", "line 4: mapping values are not allowed in this context; line 3 has a non-breaking space"},
		{"settings:", "```yaml\nsettings:", "line 1: found character that cannot start any token; remove the Markdown fence"},
		{"    cost_center", "   cost_center", "line 9: "},
		{"cost_center", "cost_centre", `line 9: an entry of teams has no key "cost_centre"`},
		{"CC-1001", "Bildf\xfchrung", "line 9: invalid leading UTF-8 octet; save the file as UTF-8"},
		{"CC-1001", "CC\x01", "line 9: "},
		{"CC-1001", "a: b", "line 9: "},
		{"oidc_groups", "cost_center", "line 10: cost_center is given twice"},
		{"[/research/vision]", "{a: b}", "line 10: oidc_groups must be a list"},
		{"[/research/vision]", "[/research/vision", "line 10: "},
		{`"5000"`, `"5,000"`, "line 11: monthly_budget"},
		{`"5000"`, `"5000`, "line 11: "},
		{"pool: h100", "pool: b200", `line 13: pool: there is no pool "b200"`},
		{"gpus: 10", "gpus: 1.5", "line 13: gpus must be a whole number"},
		{"gpus: 10", "gpus: -1", "line 13: gpus"},
		{"gpus: 10, ", "", "line 13: gpus: is required"},
		{"limit: 8}\n", "limit: 8}\n  - name: Vision\n", "line 14: the team Vision is given twice"},
	} {
		_, err := apply(t, s, strings.Replace(sample, c.old, c.with, 1), false)
		message := sitetest.RequireProblem(t, err, problem.Invalid).Message
		assert.True(t, strings.HasPrefix(message, c.want), "%q gave %q, not %q", c.with, message, c.want)
	}
	assert.Equal(t, empty, export(t, s))
}

func TestAFileMeansTheSameHoweverItIsSavedOrSpelt(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sample)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for name, file := range map[string]string{
		"Notepad":           "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"PowerShell":        utf16,
		"document markers":  "---\n" + sample + "---\n",
		"bare amounts":      strings.NewReplacer(`"2.50"`, "2.5", `"5000"`, "5000.00").Replace(sample),
		"a quoted count":    strings.Replace(sample, "gpus: 10", `gpus: "10"`, 1),
		"a leading zero":    strings.Replace(sample, "gpus: 10", "gpus: 010", 1),
		"other letter case": strings.NewReplacer("pool: h100", "pool: H100", "EUR", "eur").Replace(sample),
		"a merged entry":    strings.Replace(sample, "{pool: h100, gpus: 10,", "{gpus: 10, <<: {pool: h100, gpus: 1},", 1),
	} {
		changes, err := apply(t, s, file, true)
		assert.NoError(t, err, name)
		assert.Empty(t, changes, name)
	}
}

func TestAnExportRebuildsTheOrganisationOnAnEmptyPortal(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sample, `{settings: {waiting_promises: 3}, pools: [{name: h100, default_quota: 0}],
		teams: [{name: "007", cost_center: "null", oidc_lead_groups: ["a, b"]}]}`)
	s.NodeOf("n1", 1, "NVIDIA L40S", 46068)
	s.Apply(`teams: [{name: "007", quotas: [{pool: l40s, gpus: 0}]}]`)
	exported := export(t, s)

	assert.Equal(t, exported, export(t, sitetest.New(t, exported)))
	for _, part := range []string{"waiting_promises: 3", "default_quota: 0", "NVIDIA L40S", "pool: l40s", "borrow_limit: 8", "a, b", `"5000"`, `"2.5"`} {
		assert.Contains(t, exported, part)
	}
}

func TestTheCurrencyCannotChangeOnceMoneyHasBeenCharged(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, `{pools: [{name: h100, match: {model: "*H100*"}}], teams: [{name: vision}]}`)
	s.Node("n1", 1)
	s.Book(s.Admin, booking.Input{Team: "vision", GPUs: 1, Duration: "1h"})
	s.Pass(time.Hour)
	// Unpriced hours are in no currency.
	s.Apply(sample)
	s.Sweep()

	_, err := apply(t, s, "settings:\n  timezone: UTC\n  currency: CHF\n", false)

	assert.Equal(t, "line 3: currency: cannot change from EUR to CHF, since charges have been posted in EUR and would not be converted",
		sitetest.RequireProblem(t, err, problem.Invalid).Message)
	s.Apply("settings: {currency: eur, timezone: UTC}")
}
