package budget_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/budget"
)

func TestAHardBudgetRefusesWhatWouldPassItAndOffersWhatFits(t *testing.T) {
	t.Parallel()
	s := newSite(t, budget.Input{Amount: "100", Hard: true})
	s.Book(s.rita, booking.Input{GPUs: 2, Duration: "10h"})

	_, err := s.Try(s.rita, booking.Input{GPUs: 6, Duration: "10h"})
	refusal := s.refused(err)
	assert.Equal(t, "This would pass the monthly budget of vision, which is €100.00, by €60.00 in March 2026.", refusal.Reason.Text)
	assert.Equal(t, "-60", refusal.Reason.Budget.Left().String())
	assert.Equal(t, on(time.April, 1, 0), refusal.Reason.Until)
	assert.Equal(t, 1, s.Count("bookings"))

	require.Len(t, refusal.Alternatives, 1)
	assert.Equal(t, 3, s.Book(s.rita, refusal.Alternatives[0].Input).GPUs, "which takes the last cent")
	_, err = s.Try(s.rita, booking.Input{GPUs: 1, Duration: "1m"})
	assert.Empty(t, s.refused(err).Alternatives)
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "1h", Start: on(time.April, 1, 0)})
}

func TestAHardBudgetBindsOnlyItsProjectAndDates(t *testing.T) {
	t.Parallel()
	s := newSite(t, budget.Input{Amount: "1"}, budget.Input{Project: "frames", From: "2026-03-10", Until: "2026-03-11", Amount: "4", Hard: true})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "9h", Start: on(time.March, 10, 0)})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "9h", Project: "frames"})

	_, err := s.Try(s.rita, booking.Input{GPUs: 1, Duration: "9h", Project: "Frames", Start: on(time.March, 11, 21)})
	assert.Equal(t, "-2", s.refused(err).Reason.Budget.Left().String())
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "9h", Project: "frames", Start: on(time.March, 11, 22)})
}

func TestABookingWithoutAnEndMustFitTheMonthsAhead(t *testing.T) {
	t.Parallel()
	// The rest of March costs 1424, April 1440 and May 1488.
	s := newSite(t, budget.Input{Amount: "1450", Hard: true})
	s.Apply("classes: [{name: production, teams: [vision]}]")
	_, err := s.Try(s.rita, booking.Input{GPUs: 1, Duration: "open", Class: "production"})
	assert.Contains(t, s.refused(err).Reason.Text, "by €38.00 in May 2026")
}

func TestAHardBudgetRefusesAnExtensionAndStopsNothing(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, budget.Input{Amount: "48", Hard: true}), t.Context()
	running := s.Book(s.rita, booking.Input{GPUs: 2, Duration: "10h"})
	later := s.Book(s.rita, booking.Input{GPUs: 1, Duration: "2h", Start: s.At("12:00")})
	s.Pass(time.Hour)

	_, err := s.Bookings.Edit(ctx, s.rita, running.ID, booking.EditInput{Duration: new("12h")})
	sitetest.RequireProblem(t, err, problem.Budget)
	_, err = s.Bookings.Edit(ctx, s.rita, later.ID, booking.EditInput{GPUs: new(3)})
	sitetest.RequireProblem(t, err, problem.Budget)
	assert.Equal(t, 10*time.Hour, s.Reload(running).Duration)
	_, err = s.Bookings.Edit(ctx, s.rita, running.ID, booking.EditInput{Duration: new("11h")})
	require.NoError(t, err)

	s.set(budget.Input{Amount: "1", Hard: true})
	s.Pass(4 * time.Hour)
	assert.Equal(t, schedule.Active, s.Reload(running).State)
	assert.Equal(t, schedule.Active, s.Reload(later).State, "a promise holds")
	_, err = s.Bookings.Edit(ctx, s.rita, running.ID, booking.EditInput{GPUs: new(1), Name: new("smaller")})
	require.NoError(t, err)
}

func TestASeriesIsHeldToTheBudgetAsAWhole(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, budget.Input{Amount: "10", Hard: true}), t.Context()
	in := booking.Input{Team: "vision", Pool: "h100", GPUs: 1, Duration: "2h", Start: s.At("12:00")}

	_, _, err := s.Bookings.CreateSeries(ctx, s.rita, in, booking.Repeat{Every: "day", Until: "2026-03-04"}, "")
	sitetest.RequireProblem(t, err, problem.Budget)
	assert.Zero(t, s.Count("bookings"))

	preview, err := s.Bookings.PreviewSeries(ctx, s.rita, in, booking.Repeat{Every: "day", Until: "2026-03-03"})
	require.NoError(t, err)
	assert.Equal(t, "2", preview.Budget.Left().String())
}

func TestRequestsAtOnceInSeveralPoolsCannotPassAHardBudgetTogether(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const pools = 4
	for i := range pools {
		s.Apply(fmt.Sprintf(`pools: [{name: p%d, match: {model: "Model %[1]d"}, rates: [{from: 2020-01-01, per_gpu_hour: "2"}]}]`, i))
		s.NodeOf(fmt.Sprint("node", i), 8, fmt.Sprint("Model ", i), 1000)
	}
	// Each round has room for one more.
	for round := 1; round <= 8; round++ {
		s.set(budget.Input{Amount: fmt.Sprint(20 * round), Hard: true})
		var group sync.WaitGroup
		var errs [pools]error
		for i := range pools {
			group.Go(func() { _, errs[i] = s.Try(s.rita, booking.Input{Pool: fmt.Sprint("p", i), GPUs: 1, Duration: "10h"}) })
		}
		group.Wait()
		for _, err := range errs {
			if err != nil {
				sitetest.RequireProblem(t, err, problem.Budget)
			}
		}
		require.Equal(t, round, s.Count("bookings"))
	}
}

func TestTheQuoteShowsWhatTheTightestBudgetWillHaveLeft(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	quote := func(project, duration string) (booking.Quote, error) {
		return s.Bookings.Quote(t.Context(), s.rita, booking.Input{Team: "vision", Pool: "h100", GPUs: 1, Duration: duration, Project: project})
	}
	q, err := quote("", "1h")
	require.NoError(t, err)
	assert.Nil(t, q.Budget)

	s.set(budget.Input{Amount: "100", Hard: true}, budget.Input{Project: "frames", Amount: "5"})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "10h"})
	for project, left := range map[string]string{"": "74", "frames": "-1"} {
		q, err := quote(project, "3h")
		require.NoError(t, err)
		assert.Equal(t, left, q.Budget.Left().String(), project)
	}
	_, err = quote("frames", "41h")
	assert.Equal(t, "-2", s.refused(err).Reason.Budget.Left().String())
}
