package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking/approval"
)

func TestTheTerminalTellsOfAnApprovalAndOfARejectionsReason(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Apply("approval_rules: [{name: large, gpus_over: 2}]")
	assert.Contains(t, d.do(0, "quote --gpus 4 --for 1h").out, "from an admin")
	assert.Contains(t, d.do(0, "book --gpus 4 --for 1h").out, "needs approval. It waits for an admin. Without an answer it lapses Tue 09:00 CET.")
	assert.Contains(t, d.do(0, "list").out, "pending_approval")
	d.do(exitTimeout, "wait 1 --timeout 20ms --poll 10ms")

	_, err := d.Bookings.Decide(t.Context(), d.Admin, 1, approval.Decision{Reason: "Not today"})
	require.NoError(t, err)
	assert.Contains(t, d.do(exitNotRunning, "wait 1").err, "“Not today”")
	assert.Contains(t, d.do(0, "list --all").out, "rejected: Not today")
}
