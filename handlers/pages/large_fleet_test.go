package pages_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/span"
)

func TestALargeFleetIsAMapAndAPageOfItsNodes(t *testing.T) {
	t.Parallel()
	p := emptyPortal(t, "http")
	p.Apply(sitetest.Basic)
	for n := range 5 {
		node := p.Node(fmt.Sprint("n", n), 60)
		if n == 4 {
			node.Run(7, "stranger", 80)
		}
	}
	p.Pass(time.Minute)
	rita := p.as("rita")

	first := rita.get("/fleet")
	assert.Contains(t, first.Text, "300 GPUs, counted 0 seconds ago")
	assert.Contains(t, first.HTML, `title="n0 to n3: 240 free"`)
	assert.Equal(t, 240, strings.Count(first.HTML, `class="cell `))
	assert.Less(t, len(first.HTML), 200_000)
	second := rita.get(strings.TrimSuffix(first.find(`href="([^"]*)" title="n4 to n4: 59 free, 1 unbooked"`), "#racks"))
	assert.Equal(t, 60, strings.Count(second.HTML, `href="/fleet/n4/GPU-n4-`)-strings.Count(second.HTML, `class="unit" href="/fleet/n4/`))

	sought := rita.get("/fleet?state=unbooked")
	assert.NotContains(t, sought.HTML, "fleet-map")
	assert.Equal(t, 60, strings.Count(sought.HTML, `class="cell `))
	assert.Contains(t, rita.get("/fleet?page=3").Text, "The list ends before this page.")
	assert.Equal(t, http.StatusUnprocessableEntity, rita.get("/fleet?page=0").Status)
}

func TestALargeFleetsCensusIsWhatTheSweepSawAndNeverOld(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	rita := s.Person("rita", "vision")
	for n := range 5 {
		s.Node(fmt.Sprint("n", n), 60)
	}
	s.Pass(time.Minute)
	census := func() span.Census {
		census, err := s.Spans.Census(t.Context(), rita, "")
		require.NoError(t, err)
		return census
	}
	swept := s.DB.Now()
	s.Clock.Advance(5 * time.Second)
	s.Book(rita, booking.Input{GPUs: 4, Duration: "2h"})
	assert.Equal(t, swept, census().TakenAt)
	pools, err := s.Insight.Pools(t.Context(), rita)
	require.NoError(t, err)
	assert.Equal(t, []int{4, 296}, []int{pools[0].Held, pools[0].States[span.Free]}, "what is held is not free, swept or not")

	require.NoError(t, s.Findings.Review(t.Context(), access.AsSystem()))
	kept := census()
	s.Clock.Advance(time.Minute)
	afresh := census()
	assert.Equal(t, s.DB.Now(), afresh.TakenAt)
	assert.Equal(t, afresh.GPUs, kept.GPUs)
}

func TestManyNodesArePagedAndFoundWithTheTroubledFirst(t *testing.T) {
	t.Parallel()
	p := emptyPortal(t, "http")
	_, err := p.DB.Exec(t.Context(), `INSERT INTO nodes (name, enrolled_at, heard_at, silent, labels)
		SELECT 'n' || n, $1, $1, n = 250, jsonb_build_object('rack', 'r' || n / 10) FROM generate_series(101, 250) n`, p.DB.Now())
	require.NoError(t, err)
	ada := p.as("ada")
	first := ada.get("/admin/nodes")
	assert.Contains(t, first.Text, "1 to 100 of 150 nodes")
	assert.Equal(t, "n250", first.find(`scope="row"><a href="/fleet/([^"]*)"`))
	assert.Contains(t, ada.get(first.find(`href="([^"]*)">Next nodes`)).Text, "101 to 150 of 150 nodes")
	assert.Equal(t, 10, strings.Count(ada.get("/admin/nodes?q=RACK%3Dr12").HTML, `scope="row"`))
	assert.Contains(t, ada.get("/admin/nodes?q=dgx").Text, "Nothing matches")

	_, err = p.DB.Exec(t.Context(), `INSERT INTO join_tokens (hash, created_by, created_at, expires_at, uses, used)
		SELECT int4send(n), 'ada', $1, $1::timestamptz + interval '1 day', 1, least(n - 1, 1) FROM generate_series(1, 25) n`, p.DB.Now())
	require.NoError(t, err)
	assert.Contains(t, ada.get("/admin/nodes").Text, "Usable", "the oldest token is the only usable one")
	assert.Contains(t, ada.get("/admin/nodes?tokens=2").Text, "21 to 25 of 25 tokens")
}
