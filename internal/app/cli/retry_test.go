package cli

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestACommandWaitsAsThePortalAsksUnlessThatIsLong(t *testing.T) {
	t.Parallel()
	for asked, want := range map[int]time.Duration{0: 1875 * time.Millisecond, 2: 8 * time.Second, 60: 0} {
		synctest.Test(t, func(t *testing.T) {
			began, away := time.Now(), &wire.Problem{Status: http.StatusServiceUnavailable, RetryAfter: asked}
			_, err := retry(t.Context(), func() (int, error) { return 0, away })
			assert.ErrorIs(t, err, away)
			assert.Equal(t, want, time.Since(began))
		})
	}
}
