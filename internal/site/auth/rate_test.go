package auth

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/access"
)

func TestEachCallerHasItsOwnRateInBoundedMemory(t *testing.T) {
	t.Parallel()
	a := &Auth{callers: newThrottle(func() time.Time { return time.Unix(1e9, 0) })}
	for range RequestsPerMinute {
		require.NoError(t, a.admit(access.Actor{Kind: access.Person, ID: 1}))
	}
	require.ErrorContains(t, a.admit(access.Actor{Kind: access.Person, ID: 1}), "30000 a minute")
	require.NoError(t, a.admit(access.Actor{Kind: access.Node, ID: 1}))

	for i := range remembered {
		require.NoError(t, a.callers.admit(requests, fmt.Sprint(i)))
	}
	assert.Equal(t, remembered, a.callers.buckets.Len())
}
