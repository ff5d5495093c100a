package orgfile_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// everything gives each key a value that is not its default.
const everything = `
settings: {currency: CHF, timezone: Europe/Zurich, waiting_promises: 3, working_percent: 12, notice: 10m, fair_share_half_life: 3d,
  horizon: 90d, keep_readings: 30d, borrow_ban: none, billing_from: 2026-02-01, without_rates: true}
nodes: [{name: n1, labels: {site: "lab, east", rack: "007"}}]
pools:
  - name: h100
    match: {model: "*H100*", labels: {rack: "007"}}
    default_quota: 2
    teams: [vision]
    classes: [course, standard]
    lend_only_where_stoppable: true
    rates: [{from: 2026-01-01, per_gpu_hour: "2.5", borrowing_factor: "0.5", unbooked_factor: "2", off_peak_factor: "0.8", peak_hours: "09:00-17:00"}]
  - {name: desks, match: {model: "*RTX*"}, walk_up: true}
teams:
  - name: vision
    cost_center: CC-1
    oidc_groups: [vision]
    oidc_lead_groups: [vision-leads]
    monthly_budget: "5000"
    hard_budget: true
    weight: "2"
    budgets: [{project: atlas, from: 2026-01-01, until: 2026-12-31, amount: "900", hard: true}]
    quotas: [{pool: h100, gpus: 4, borrow_limit: 2, person_cap: 3, boosts: [{gpus: 1, from: 2026-05-01, until: 2026-05-15}]}]
classes:
  - {name: course, rank: 25, price_factor: "0", longest_duration: 4h, promise: true, overtakes: true, open_ended: true, exempt_from_reclaim: true, teams: [vision]}
approval_rules: [{name: large, team: vision, pool: h100, gpus_over: 2, hold: 2h}]
service_levels: [{name: nightly, pool: h100, class: course, workload: training, measure: end, within: 18h, percent: 99.5}]
issuers: [{name: actions, kind: github, max_lifetime: 30m}]
idle_policies: [{pool: h100, class: course, action: reclaim, after: 2h, grace: 10m, keeps: 1}]
messages:
  hosts: [chat.example.org]
  channels: [{name: gpus, team: vision, kind: slack, address: "https://chat.example.org/s3cret", topics: [started]}]
`

func differences(t *testing.T, s *sitetest.Site, file string) (lines []string) {
	t.Helper()
	changes, err := s.OrgFile.Apply(t.Context(), s.Admin, []byte(file), true)
	require.NoError(t, err)
	for _, c := range changes {
		lines = append(lines, fmt.Sprint(c.Outcome, " ", c.What, " ", c.Differences))
	}
	return lines
}

func TestASiteThatUsesEverythingIsRebuiltFromItsExport(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, everything)
	s.Node("n1", 4)
	s.NodeOf("n2", 1, "NVIDIA L40S", 46068)
	require.NoError(t, s.Pricing.SaveCosts(t.Context(), s.Admin, "h100", pricing.Costs{
		PurchasePrice: "30000", LifetimeYears: "4", PowerW: "700", PricePerKWh: "0.25", CoolingPercent: "40",
		RackPerMonth: "50", StaffPerYear: "600", LicencesPerYear: "100", OccupancyPercent: "70",
	}))
	exported := export(t, s)

	rebuilt := sitetest.New(t, exported)

	assert.Equal(t, exported, export(t, rebuilt))
	assert.Empty(t, differences(t, rebuilt, exported))
	assert.Empty(t, differences(t, s, everything))
	assert.NotContains(t, exported, "s3cret")
	// What an export leaves out is missing from both, so the original is the measure. Only the secret may differ.
	assert.Equal(t, []string{"updated channel gpus of vision []"}, differences(t, rebuilt, everything))
	costs, err := rebuilt.Pricing.Costs(t.Context(), rebuilt.Admin)
	require.NoError(t, err)
	original, err := s.Pricing.Costs(t.Context(), s.Admin)
	require.NoError(t, err)
	require.Len(t, original, 1)
	for _, saved := range original {
		for _, copied := range costs {
			assert.Equal(t, saved, copied)
		}
	}
	assert.Len(t, costs, 1)
}

func TestADryRunNamesEachKeyThatWouldChange(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, everything)
	before := export(t, s)

	assert.Equal(t, []string{
		"updated settings [{notice 10m 15m}]",
		"updated name of pool h100 []",
		"updated pool hopper [{default_quota 2 1}]",
		"created costs of hopper [{purchase_price  100} {lifetime_years  2}]",
		"updated team VISION [{cost_center CC-1 CC-2}]",
		"updated access to hopper [{teams [vision] []}]",
	}, differences(t, s, `
settings: {notice: 15m, horizon: 2160h}
pools: [{name: hopper, renamed_from: h100, default_quota: 1, teams: [], costs: {purchase_price: 100, lifetime_years: 2}}]
teams: [{name: VISION, cost_center: CC-2, monthly_budget: "5000.00"}]`))
	assert.Contains(t, differences(t, s, `teams: [{name: vision, quotas: [{pool: h100, gpus: 6}]}]`)[0], "{gpus 4 6} {borrow_limit 2 }")
	assert.Equal(t, before, export(t, s))
}

func TestAFileThatRenamesAPoolCanBeAppliedAgain(t *testing.T) {
	t.Parallel()
	const rename = `pools: [{name: hopper, renamed_from: h100}]`
	s := sitetest.New(t, sample, rename)

	assert.Empty(t, differences(t, s, rename))
	assert.Contains(t, export(t, s), "pool: hopper")
	assert.NotContains(t, export(t, s), "h100")
}
