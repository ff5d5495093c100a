package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/planner"
)

func TestASpotBookingInALongLineGetsAnEstimate(t *testing.T) {
	t.Parallel()
	plan := planner.New(planner.Pool{
		Nodes: []planner.Node{{GPUs: []planner.GPU{{ID: 1}}}}, Teams: []planner.Team{{Quota: planner.Unlimited, BorrowLimit: 1}}, Rules: planner.DefaultRules(),
	}, nil, 1000)
	for id := range planner.BookingID(600) {
		require.Nil(t, plan.Book(planner.Request{ID: id + 1, Class: planner.Standard, GPUs: 1, Duration: 10}))
	}
	require.Nil(t, plan.Book(planner.Request{ID: 601, Class: planner.Spot, Interruptible: true, GPUs: 1, Duration: 10}))
	waits := plan.Waits(601)
	require.Len(t, waits, 1, "the others are not planned afresh")
	start := waits[0].Expected
	assert.Equal(t, planner.Time(7000), start)
}
