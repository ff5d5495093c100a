package insight_test

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestAPoolShowsWhatIsFreeHeldAndWaitingAndWhoseItIs(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, "teams: [{name: vision, quotas: [{pool: h100, gpus: 3}]}]")
	node, rita := s.Node("n1", 8), s.Person("rita", "vision")
	held := s.Book(rita, booking.Input{GPUs: 2, Duration: "2h"})
	s.Book(rita, booking.Input{GPUs: 3, Duration: "2h"})
	node.Run(held.Placement[0].GPUs[0].Index, "rita", 90)
	s.Pass(time.Minute)

	pools, err := s.Insight.Pools(t.Context(), s.Person("newcomer"))

	require.NoError(t, err)
	require.Len(t, pools, 1)
	use := insight.Use{Held: 2, Busy: 1, Waiting: 1, WaitingGPUs: 3}
	assert.Equal(t, use, pools[0].Use)
	assert.Equal(t, map[span.State]int{span.Busy: 1, span.Idle: 1, span.Free: 6}, pools[0].States)
	assert.Equal(t, "2", pools[0].Rate.String())
	assert.Equal(t, []insight.Share{
		{TeamID: 2, Team: "language", Quota: 8, Weight: decimal.New(1, 0)},
		{TeamID: 1, Team: "vision", Quota: 3, Limited: true, Weight: decimal.New(1, 0), Use: use},
	}, pools[0].Teams)
}
