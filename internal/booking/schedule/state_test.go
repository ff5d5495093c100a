package schedule

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheAllowedMovesBetweenStatesPass(t *testing.T) {
	t.Parallel()
	allowed := []string{
		"pending_approval scheduled", "pending_approval queued", "pending_approval rejected", "pending_approval cancelled",
		"scheduled active", "scheduled cancelled",
		"queued scheduled", "queued active", "queued cancelled", "queued ended",
		"active queued", "active ended",
	}
	for _, from := range States {
		assert.Equal(t, from == Ended || from == Cancelled || from == Rejected, from.Over(), from)
		for _, to := range States {
			got, err := from.moveTo(to)
			if from == to || slices.Contains(allowed, string(from+" "+to)) {
				assert.NoError(t, err)
				assert.Equal(t, to, got)
			} else {
				assert.EqualError(t, err, string("a booking that is "+from+" cannot become "+to))
				assert.Equal(t, from, got)
			}
		}
	}
}
