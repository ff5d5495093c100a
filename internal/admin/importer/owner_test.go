package importer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/site/org"
)

// jobsByPayer counts the jobs behind the lines of a month of vision.
func (s site) jobsByPayer(month string) map[string]int {
	s.t.Helper()
	statement, err := s.Chargeback.Statement(s.t.Context(), s.Admin, "vision", month)
	require.NoError(s.t, err)
	jobs := map[string]int{}
	for _, line := range statement.Lines {
		evidence, err := s.Chargeback.Evidence(s.t.Context(), s.Admin, "vision", month, line.Key())
		require.NoError(s.t, err)
		jobs[line.Payer] += len(evidence.Uses)
	}
	return jobs
}

func TestImportedUseIsItsUnixNamesOwnersAndFollowsAMappingInOpenMonths(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Person("rita", "language")
	giveToRita := func(name string) {
		require.NoError(t, s.Org.MapUnixUsers(t.Context(), s.Admin, []org.Mapping{{UnixUser: name, Email: "rita@example.org"}}))
		s.Reattribute()
	}
	giveToRita("u1")
	s.take(`team,pool,gpus,start,end,user
vision,h100,1,2026-01-10 10:00,2026-01-10 12:00,u1
vision,h100,1,2026-01-10 10:00,2026-01-10 12:00,u2
vision,h100,1,2026-02-10 10:00,2026-02-10 12:00,u1
vision,h100,1,2026-02-28 10:00,2026-02-28 12:00,u2
`, importer.Input{})
	_, err := s.Chargeback.Close(t.Context(), s.Admin, "2026-01")
	require.NoError(t, err)

	giveToRita("u2")

	assert.Equal(t, map[string]int{"rita": 1, "u2": 1}, s.jobsByPayer("2026-01"))
	assert.Equal(t, map[string]int{"rita": 2}, s.jobsByPayer("2026-02"))
	assert.Equal(t, "4 h for 8.00", s.owed("2026-02"))
	assert.Zero(t, s.Count("charges WHERE corrects IS NOT NULL"))
}
