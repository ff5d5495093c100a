package orgfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/orgfile"
	"github.com/berth-gpu/berth/internal/app/sitetest"
)

func TestADryRunListsWhatAnEntryLosesByLeavingAKeyOut(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, `
teams: [{name: vision, members: [{email: leo@example.org, lead: true}], projects: [{name: atlas, closed: true}]}]
approval_rules: [{name: large, team: vision, gpus_over: 4}]
issuers: [{name: ci, kind: github, max_lifetime: 10m}]
service_levels: [{name: quick, pool: h100, within: 10m, percent: 90}]`)

	changes, err := s.OrgFile.Apply(t.Context(), s.Admin, []byte(`
teams: [{name: vision, members: [{email: leo@example.org}], projects: [{name: atlas}]}]
approval_rules: [{name: large, team: language}]
issuers: [{name: ci, kind: github}]
service_levels: [{name: quick, within: 10m, percent: 90}]`), true)

	require.NoError(t, err)
	listed := map[string][]orgfile.Difference{}
	for _, c := range changes {
		listed[c.What] = c.Differences
	}
	assert.Equal(t, map[string][]orgfile.Difference{
		"member leo@example.org of vision": {{Key: "lead", Before: "true"}},
		"project atlas of vision":          {{Key: "closed", Before: "true"}},
		"approval rule large":              {{Key: "team", Before: "vision", After: "language"}, {Key: "gpus_over", Before: "4"}},
		"issuer ci":                        {{Key: "max_lifetime", Before: "10m", After: "1h"}},
		"service level quick":              {{Key: "pool", Before: "h100"}},
	}, listed)
}
