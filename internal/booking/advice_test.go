package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const cheapPool = `pools: [{name: l40s, match: {model: "*L40S*"}, rates: [{from: 2020-01-01, per_gpu_hour: "0.50"}]}]`

func (s site) advise(in booking.Input) booking.Advice {
	s.t.Helper()
	advice, err := s.Bookings.Advise(s.t.Context(), s.rita, forVision(in))
	require.NoError(s.t, err)
	return advice
}

func TestEachProspectIsWhatBookingItIsPromised(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	s.limitVision(6)
	s.Book(s.omar, soon(4, "3h"))
	s.Book(s.rita, soon(3, "1h"))

	prospects, err := s.Bookings.Prospects(t.Context(), s.rita, forVision(soon(0, "4h")), []int{1, 2, 5, 8})

	require.NoError(t, err)
	for i, want := range []string{"08:00", "09:00", "11:00"} {
		assert.Equal(t, want, clock(prospects[i].Start))
		assert.Equal(t, i == 0, prospects[i].StartsNow)
		made := s.Book(s.rita, prospects[i].Request)
		assert.Equal(t, want, clock(made.PromisedStart))
		s.Release(made)
	}
	assert.Nil(t, prospects[3].Start)
	assert.Equal(t, planner.Quota, prospects[3].Reason.Cause)
}

func TestAdviceOffersFewerGPUsOrAnotherPoolToStartSooner(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.Book(s.omar, soon(2, "3h"))

	advice := s.advise(soon(4, "1h"))
	require.NotNil(t, advice.Sooner)
	assert.Equal(t, 2, advice.Sooner.GPUs)
	assert.Nil(t, advice.Interruptible, "there are not four to borrow")

	s.Apply(cheapPool)
	s.NodeOf("n2", 4, "NVIDIA L40S", 46068)
	sooner := s.advise(soon(4, "1h")).Sooner
	assert.Equal(t, booking.OtherPool, sooner.Differs)
	assert.Equal(t, schedule.Active, s.Book(s.rita, sooner.Input).State)
}

func TestACheaperChoiceNeverStartsLater(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.Apply(cheapPool)
	s.NodeOf("n2", 2, "NVIDIA L40S", 46068)

	advice := s.advise(soon(2, "1h"))
	assert.Nil(t, advice.Sooner)
	require.NotNil(t, advice.Cheaper)
	assert.Equal(t, "1", advice.Cheaper.Quote.Cost.String())

	s.Book(s.rita, advice.Cheaper.Input)
	assert.Equal(t, "spot", s.advise(soon(2, "1h")).Cheaper.Class)
	assert.Nil(t, s.advise(s.from("08:30", 2, "1h")).Cheaper)
}

func TestAQuoteCountsTheQuotaAtItsFullestInstant(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	assert.Nil(t, s.advise(soon(1, "4h")).Quota)
	s.limitVision(6)
	s.Book(s.rita, soon(2, "1h"))
	s.Book(s.rita, s.from("10:00", 3, "1h"))

	assert.Equal(t, &planner.Allowance{GPUs: 6, Left: 2}, s.advise(soon(1, "4h")).Quota)
	assert.Equal(t, &planner.Allowance{GPUs: 6, Left: 3}, s.advise(soon(1, "1h")).Quota)
}

func TestDataNodesBindOnlyInTheirOwnPool(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.Apply(cheapPool)
	s.Node("n2", 4)
	s.NodeOf("n3", 2, "NVIDIA L40S", 46068)
	near := booking.Input{GPUs: 2, Duration: "1h", DataNodes: []string{"N1"}}

	assert.Equal(t, []string{"n1"}, s.Book(s.rita, near).Wish.Nodes)
	advice := s.advise(near)
	assert.Equal(t, "09:00", clock(advice.Start))
	assert.Equal(t, booking.Anywhere, advice.Sooner.Differs)

	near.Pool = "l40s"
	assert.Empty(t, s.Book(s.rita, near).Wish.Nodes)

	near.Pool, near.GPUs = "h100", 4
	_, err := s.Try(s.rita, near)
	anywhere := requireRefusal(t, err, problem.Shape).Alternatives[0]
	assert.Equal(t, "n2", s.Book(s.rita, anywhere.Input).Placement[0].Node)
}

func TestExtensionsThatAreOfferedFitAHardBudgetAndHaveAPrice(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Apply(`teams: [{name: vision, monthly_budget: "3", hard_budget: true}]`)
	b := s.Book(s.rita, soon(1, "1h"))
	s.Book(s.omar, s.from("11:00", 1, "1h"))

	_, err := s.edit(s.rita, b, booking.EditInput{ExtendBy: new("5h")})

	offered := requireRefusal(t, err, problem.Capacity).Edits
	require.NotEmpty(t, offered)
	assert.Equal(t, 30*time.Minute, offered[0].By)
	assert.Equal(t, "1", offered[0].Cost.String())
	s.assertIs(b, schedule.Active, "08:00", "09:00")
	_, err = s.edit(s.rita, b, offered[len(offered)-1].EditInput)
	require.NoError(t, err)
}
