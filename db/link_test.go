package db_test

import (
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/testnet"
)

func TestALinkFailsAtOnceWhileItsDatabaseIsAwayAndSaysWhenItIsBack(t *testing.T) {
	t.Parallel()
	network, url := testnet.Before(t, dbtest.EmptyURL(t))
	link, err := db.Connect(t.Context(), url)
	require.NoError(t, err)
	defer link.Close()
	var resumed atomic.Bool
	link.Watch(slog.New(slog.DiscardHandler), func() { resumed.Store(true) })
	var keepAlive string
	require.NoError(t, link.QueryRow(t.Context(), "SHOW tcp_keepalives_idle").Scan(&keepAlive))
	assert.Equal(t, "15", keepAlive)

	network.Set(testnet.Down)
	require.Eventually(t, func() bool { return link.Err() != nil }, time.Minute, 10*time.Millisecond)
	err = link.Ping(t.Context())
	assert.ErrorIs(t, err, db.ErrAway)
	assert.True(t, change.IsAway(err))

	network.Set(testnet.Working)
	require.Eventually(t, func() bool { return link.Err() == nil }, time.Minute, 10*time.Millisecond)
	assert.True(t, resumed.Load())
	assert.NoError(t, link.Ping(t.Context()))
}
