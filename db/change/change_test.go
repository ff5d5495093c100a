package change_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestAuditEventsAndJobsExistOnlyIfTheirTransactionCommits(t *testing.T) {
	t.Parallel()
	s, ctx := sitetest.New(t), change.WithRequestID(t.Context(), "r1")
	endingIn := func(outcome error) func(*change.Tx) error {
		return func(tx *change.Tx) error {
			require.NoError(t, tx.Audit(ctx, change.Event{Subject: "team/vision"}))
			require.NoError(t, tx.Enqueue(ctx, task.Replan{}, time.Time{}))
			return outcome
		}
	}
	stored := func() []int {
		return []int{s.Count("river_job"), s.Count("audit_events WHERE NOT denied AND request_id = 'r1'"), s.Count("audit_events WHERE denied")}
	}

	require.Error(t, s.DB.Do(ctx, s.Admin, "test", endingIn(errors.New("broken"))))
	require.NoError(t, s.DB.DryRun(ctx, s.Admin, "test", endingIn(nil)))
	assert.Equal(t, []int{0, 0, 0}, stored())

	require.Error(t, s.DB.Do(ctx, s.Admin, "test", endingIn(problem.New(problem.Forbidden, "No."))))
	assert.Equal(t, []int{0, 0, 1}, stored(), "a denial outlives the rollback")

	require.NoError(t, s.DB.Do(ctx, s.Admin, "test", endingIn(nil)))
	assert.Equal(t, []int{1, 1, 1}, stored())
}

func TestTheLoserOfADeadlockRunsAgain(t *testing.T) {
	t.Parallel()
	s, ctx := sitetest.New(t), t.Context()
	var attempts atomic.Int32
	var bothHoldOne, done sync.WaitGroup
	bothHoldOne.Add(2)
	for _, locks := range [][]change.Lock{{change.LockPools, change.LockSpans}, {change.LockSpans, change.LockPools}} {
		done.Go(func() {
			assert.NoError(t, s.DB.Do(ctx, s.Admin, "test", func(tx *change.Tx) error {
				err := tx.Lock(ctx, locks[0])
				if attempts.Add(1) <= 2 {
					bothHoldOne.Done()
					bothHoldOne.Wait()
				}
				return errors.Join(err, tx.Lock(ctx, locks[1]))
			}))
		})
	}
	done.Wait()

	assert.GreaterOrEqual(t, attempts.Load(), int32(3))
}

func TestADenialIsAuditedOnceEvenIfTheCallerHasHungUp(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()

	err := s.DB.Check(gone, s.Admin, "test", problem.New(problem.Forbidden, "No."))
	assert.Equal(t, 1, s.Count("audit_events WHERE denied"))

	sitetest.RequireProblem(t, s.DB.CheckOnce(t.Context(), s.Admin, "test", err), problem.Forbidden)
	assert.Equal(t, 1, s.Count("audit_events WHERE denied"))
}

func TestAChangeBeyondATokensScopeIsDeniedBeforeItRuns(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	booker := s.Admin
	booker.Scope = access.Book

	require.NoError(t, s.DB.Do(t.Context(), booker, "booking.release", func(*change.Tx) error { return nil }))
	err := s.DB.Do(t.Context(), booker, "quota.put", func(*change.Tx) error { return errors.New("it ran") })

	sitetest.RequireProblem(t, err, problem.Forbidden)
	assert.Equal(t, 1, s.Count("audit_events WHERE denied AND action = 'quota.put'"))
}
