package booking_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// These rows go round the planner, as a fault in it would.
func TestPostgresItselfRefusesOverlappingPromisesAndRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	holder, other := s.Book(s.rita, soon(1, "1h")), s.Book(s.omar, s.from("20:00", 1, "1h"))
	gpu := holder.Placement[0].GPUs[0].ID

	for constraint, insert := range map[string]string{
		"promises_apart": "INSERT INTO promises VALUES ($1, $2, $3, $4, true)",
		"runs_apart":     "INSERT INTO runs VALUES ($1, $2, $3, $4, false, false, true)",
	} {
		claimFrom := func(start string) error {
			return s.DB.Do(t.Context(), s.Admin, "test.claim", func(tx *change.Tx) error {
				_, err := tx.Exec(t.Context(), insert, other.ID, gpu, s.At(start), s.At("10:00"))
				return err
			})
		}
		err := claimFrom("08:59")
		sitetest.RequireProblem(t, err, problem.Conflict)
		assert.ErrorContains(t, err, constraint)
		require.NoError(t, claimFrom("09:00"), "an interval does not include its end")
	}
}
