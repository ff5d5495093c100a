package impact_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/policy"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestATrialReclaimsOnlyOnceSomeoneWaitsAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 2), s.Person("rita", "vision")
	hers := s.Book(rita, booking.Input{GPUs: 2, Duration: "12h"})
	node.Run(0, "rita", 90)
	s.PassTo("09:00")
	node.Stop(0)
	s.PassTo("12:00")
	s.Book(s.Person("omar", "language"), booking.Input{GPUs: 2, Duration: "1h"})
	s.PassTo("15:00")
	node.Run(0, "rita", 90)
	s.PassTo("16:00")
	try := func(action policy.IdleAction, after string) impact.IdleTrial {
		trial, err := s.Impact.TryIdlePolicy(t.Context(), s.Admin, policy.IdleInput{Action: action, After: &after})
		require.NoError(t, err)
		return trial
	}

	trial := try(policy.Reclaim, "1h")
	assert.Equal(t, []int64{1, 1, 6 * 3600}, []int64{int64(trial.Warnings), int64(trial.Reclaims), trial.WonSeconds})
	require.Len(t, trial.Bookings, 1)
	assert.Equal(t, hers.ID, trial.Bookings[0].ID)
	assert.WithinDuration(t, *s.At("12:00"), *trial.Bookings[0].ReclaimedAt, 0)
	assert.True(t, trial.Bookings[0].WorkedLater)
	assert.EqualValues(t, 3*3600, try(policy.Reclaim, "4h").WonSeconds, "warned at 13:00, and reclaimed after 30 minutes of grace")
	assert.Empty(t, try(policy.Reclaim, "7h").Bookings, "one GPU at work keeps the booking from being idle")
	warned := try(policy.Warn, "1h")
	assert.Equal(t, []int{1, 0}, []int{warned.Warnings, warned.Reclaims})
	assert.Zero(t, s.Count("idle_policies"))

	require.NoError(t, s.Impact.SetIdlePolicy(t.Context(), s.Admin, policy.IdleInput{Pool: "h100", Action: policy.Observe}))
	assert.Empty(t, try(policy.Reclaim, "1h").Bookings, "the pool's own policy applies")
	policies, err := s.Impact.IdlePolicies(t.Context(), rita)
	require.NoError(t, err)
	require.Len(t, policies, 2)
	assert.Equal(t, policy.DefaultIdlePolicy, policies[0].IdlePolicy)
	assert.Equal(t, "h100", policies[1].Pool)

	_, err = s.Impact.TryIdlePolicy(t.Context(), rita, policy.IdleInput{Action: policy.Warn})
	sitetest.RequireProblem(t, err, problem.Forbidden)
	sitetest.RequireProblem(t, s.Impact.SetIdlePolicy(t.Context(), rita, policy.IdleInput{Action: policy.Warn}), problem.Forbidden)
}
