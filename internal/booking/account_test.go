package booking_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// siteWithAccount has eight GPUs in each of h100 and a100, and a service account of vision.
func siteWithAccount(t *testing.T, terms auth.TermsInput) (*sitetest.Site, access.Actor) {
	t.Helper()
	s := sitetest.New(t, sitetest.Basic, `pools: [{name: a100, match: {model: "*A100*"}}]`)
	s.Node("h", 8)
	s.NodeOf("a", 8, "NVIDIA A100", 81920)
	account, err := s.Auth.CreateServiceAccount(t.Context(), s.Admin, auth.ServiceAccountInput{Name: "ci", Team: "vision", TermsInput: terms})
	require.NoError(t, err)
	ci, err := s.Auth.FromBearer(t.Context(), account.Token)
	require.NoError(t, err)
	return s, ci
}

func TestAServiceAccountsCapsHoldWhenItBooksInSeveralPoolsAtOnce(t *testing.T) {
	t.Parallel()
	for _, terms := range []auth.TermsInput{{MaxGPUs: new(3)}, {MaxGPUHoursPerDay: new(3)}} {
		s, ci := siteWithAccount(t, terms)
		var all sync.WaitGroup
		for i := range 12 {
			all.Go(func() {
				_, err := s.Try(ci, booking.Input{Pool: []string{"h100", "a100"}[i%2], GPUs: 1, Duration: "1h"})
				assert.True(t, err == nil || problem.Is(err, problem.Quota), "%v", err)
			})
		}
		all.Wait()
		assert.Equal(t, 3, s.Count("bookings"))
	}
}

func TestAServiceAccountsGPUsAtOnceCountWhatWaitsAndBindEdits(t *testing.T) {
	t.Parallel()
	s, ci := siteWithAccount(t, auth.TermsInput{MaxGPUs: new(4)})
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 8, Duration: "2h"})
	s.Book(ci, booking.Input{GPUs: 3, Duration: "1h"})
	_, err := s.Try(ci, booking.Input{Pool: "a100", GPUs: 2, Duration: "1h"})
	assert.Contains(t, sitetest.RequireProblem(t, err, problem.Quota).Message, "would make 5")
	_, err = s.Bookings.Quote(t.Context(), ci, booking.Input{Team: "vision", Pool: "a100", GPUs: 2, Duration: "1h"})
	sitetest.RequireProblem(t, err, problem.Quota)

	later := s.Book(ci, booking.Input{Pool: "a100", GPUs: 4, Duration: "1h", Start: s.At("11:00")})
	for _, edit := range []booking.EditInput{{GPUs: new(5)}, {Start: s.At("10:30")}} {
		_, err = s.Bookings.Edit(t.Context(), ci, later.ID, edit)
		sitetest.RequireProblem(t, err, problem.Quota)
	}
	_, _, err = s.Bookings.CreateSeries(t.Context(), ci, booking.Input{Team: "vision", Pool: "a100", GPUs: 1, Duration: "1h", Start: s.At("11:00")},
		booking.Repeat{Every: "day", Until: "2026-03-04"}, "")
	sitetest.RequireProblem(t, err, problem.Quota)
}

func TestAServiceAccountsHoursCountByTheDay(t *testing.T) {
	t.Parallel()
	s, ci := siteWithAccount(t, auth.TermsInput{MaxGPUHoursPerDay: new(8)})
	first := s.Book(ci, booking.Input{GPUs: 4, Duration: "2h"})
	_, err := s.Bookings.Edit(t.Context(), ci, first.ID, booking.EditInput{ExtendBy: new("1m")})
	sitetest.RequireProblem(t, err, problem.Quota)
	s.Pass(time.Hour)
	s.Release(first)
	_, err = s.Try(ci, booking.Input{GPUs: 5, Duration: "1h"})
	assert.Contains(t, sitetest.RequireProblem(t, err, problem.Quota).Message, "9.00 on 2 March")

	nightly := func(gpus int) error {
		_, _, err := s.Bookings.CreateSeries(t.Context(), ci, booking.Input{Team: "vision", Pool: "h100", GPUs: gpus, Duration: "1h", Start: s.At("22:00")},
			booking.Repeat{Every: "day", Until: "2026-03-09"}, "")
		return err
	}
	require.NoError(t, nightly(4))
	sitetest.RequireProblem(t, nightly(1), problem.Quota)
	s.Book(ci, booking.Input{GPUs: 4, Duration: "1h", Start: new(s.At("12:00").AddDate(0, 0, 1))})
}

func TestAServiceAccountKeepsToItsPoolsAndClasses(t *testing.T) {
	t.Parallel()
	s, ci := siteWithAccount(t, auth.TermsInput{Scope: "book", Pools: &[]string{"A100"}, Classes: &[]string{"spot"}})
	_, err := s.Try(ci, booking.Input{GPUs: 1, Duration: "1h", Class: "spot"})
	assert.Contains(t, sitetest.RequireProblem(t, err, problem.Forbidden).Message, "pool h100")
	_, err = s.Try(ci, booking.Input{Pool: "a100", GPUs: 1, Duration: "1h"})
	assert.Contains(t, sitetest.RequireProblem(t, err, problem.Forbidden).Message, "class standard")
	_, err = s.Bookings.Release(t.Context(), ci, s.Book(ci, booking.Input{Pool: "a100", GPUs: 1, Duration: "1h", Class: "spot"}).ID)
	require.NoError(t, err)
}
