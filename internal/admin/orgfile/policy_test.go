package orgfile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const policies = `settings:
  notice: 10m
  fair_share_half_life: 3d
  horizon: 90d
nodes:
  - {name: n1, labels: {rack: 7, ib: true}}
pools:
  - name: lab
    match: {model: "*H100*", labels: {rack: 7}}
    teams: [vision]
    classes: [course, spot]
    lend_only_where_stoppable: true
teams:
  - name: vision
    weight: 1.5
    quotas:
      - pool: lab
        gpus: 4
        person_cap: 2
        boosts:
          - {gpus: 6, from: 2026-05-01, until: 2026-05-15}
classes:
  - name: course
    rank: 25
    price_factor: 0.75
    longest_duration: 4h
    promise: true
    overtakes: true
    open_ended: true
    exempt_from_reclaim: true
    teams: [Vision]
  - {name: urgent, restricted: false}
`

func TestEveryPolicySurvivesAnExport(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, policies)
	exported := export(t, s)
	rebuilt := sitetest.New(t, exported)

	assert.Equal(t, exported, export(t, rebuilt))
	for _, site := range []*sitetest.Site{s, rebuilt} {
		for _, file := range []string{policies, exported} {
			changes, err := apply(t, site, file, false)
			require.NoError(t, err)
			assert.Empty(t, changes)
		}
	}
	for _, part := range []string{
		"notice: 10m", "fair_share_half_life: 3d", "horizon: 90d", `{ib: "true", rack: "7"}`, `labels: {rack: "7"}`, "classes: [course, spot]",
		"lend_only_where_stoppable: true", `weight: "1.5"`, "person_cap: 2", "2026-05-15", "rank: 25", `price_factor: "0.75"`, "longest_duration: 4h",
	} {
		assert.Contains(t, exported, part)
	}
}

func TestAMistakeInAPolicyNamesItsLine(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	empty := export(t, s)
	for _, c := range []struct{ old, with, want string }{
		{"10m", "soon", "line 2: notice"},
		{"10m", "open", "line 2: notice"},
		{"3d", "0s", "line 3: fair_share_half_life"},
		{"90d", "90", "line 4: horizon"},
		{"name: n1", "name: n 1", "line 6: name"},
		{"ib: true", "i b: true", "line 6: labels"},
		{"ib: true", "ib: [1]", "line 6: "},
		{"ib: true", "rack: 8", "line 6: "},
		{"{rack: 7, ib: true}", "[rack]", "line 6: labels"},
		{"labels: {rack: 7}", "labels: {r k: 7}", "line 9: match"},
		{"[vision]", "[nobody]", "line 10: teams"},
		{"[course, spot]", "[gold]", "line 11: classes"},
		{"stoppable: true", "stoppable: perhaps", "line 12: lend_only_where_stoppable"},
		{"1.5", "0", "line 15: weight"},
		{"person_cap: 2", "person_cap: 0", "line 19: person_cap"},
		{"gpus: 6, ", "", "line 21: gpus"},
		{"2026-05-01", "May", "line 21: from"},
		{"2026-05-15", "2026-04-15", "line 21: until"},
		{"rank: 25", "rank: -1", "line 24: rank"},
		{"0.75", "cheap", "line 25: price_factor"},
		{"4h", "long", "line 26: longest_duration"},
		{"promise: true", "promise: false", "line 27: promise"},
		{"overtakes", "overtake", `line 28: an entry of classes has no key "overtake"`},
		{"[Vision]", "[nobody]", "line 31: teams"},
		{"name: urgent", "name: Course", "line 32: the class Course is given twice"},
	} {
		_, err := apply(t, s, strings.Replace(policies, c.old, c.with, 1), false)
		if assert.True(t, problem.Is(err, problem.Invalid), "%q gave %v", c.with, err) {
			message := problem.From(err).Message
			assert.True(t, strings.HasPrefix(message, c.want), "%q gave %q, not %q", c.with, message, c.want)
		}
	}
	assert.Equal(t, empty, export(t, s))
}

func TestNamingANodeWithoutLabelsLeavesThemAlone(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, policies)

	changes, err := apply(t, s, "nodes: [{name: n1}]", false)

	require.NoError(t, err)
	assert.Empty(t, changes)
}

const metering = `settings: {keep_readings: 30d, borrow_ban: none}
pools:
  - {name: lab, match: {model: "*H100*"}, walk_up: true}
idle_policies:
  - {action: observe}
  - {pool: lab, class: spot, action: reclaim, after: 2h, grace: 20m, keeps: 0}
`

func TestIdlePoliciesWalkUpPoolsAndRetentionSurviveAnExport(t *testing.T) {
	t.Parallel()
	exported := export(t, sitetest.New(t, metering))
	rebuilt := sitetest.New(t, exported)

	changes, err := apply(t, rebuilt, metering, false)

	require.NoError(t, err)
	assert.Empty(t, changes)
	assert.Equal(t, exported, export(t, rebuilt))
	for _, part := range []string{"keep_readings: 30d", "borrow_ban: none", "walk_up: true", "action: observe", "class: spot", "grace: 20m", "keeps: 0"} {
		assert.Contains(t, exported, part)
	}
}

func TestAMistakeInAnIdlePolicyOrRetentionNamesItsLine(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	for _, c := range []struct{ old, with, want string }{
		{"30d", "7d", "line 1: keep_readings"},
		{"none", "never", "line 1: borrow_ban"},
		{"observe", "kill", "line 5: action"},
		{"pool: lab", "pool: attic", "line 6: pool"},
		{"spot", "gold", "line 6: class"},
		{"2h", "open", "line 6: after"},
		{"keeps: 0", "keeps: -1", "line 6: keeps"},
		{"pool: lab, class: spot, ", "", "line 6: the idle policy for any class in any pool is given twice"},
	} {
		_, err := apply(t, s, strings.Replace(metering, c.old, c.with, 1), false)
		if assert.True(t, problem.Is(err, problem.Invalid), "%q gave %v", c.with, err) {
			assert.Contains(t, problem.From(err).Message, c.want)
		}
	}
}
