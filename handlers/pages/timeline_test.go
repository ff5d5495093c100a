package pages_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/timeline"
	"github.com/berth-gpu/berth/views/ui"
)

func TestWithoutScriptsABarOpensItsBookingAndAGapStartsOne(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Book(p.Person("tom", "vision"), booking.Input{GPUs: 4, Duration: "2h", Name: markup})
	rita := p.as("rita")
	shown := rita.get("/timeline")
	assert.Contains(t, shown.Text, "Monday 2 March 2026")
	assert.NotContains(t, shown.HTML, "<img src=x")
	assert.Equal(t, "/bookings/1", shown.find(`tl-running" href="([^"]*)"`))
	assert.NotContains(t, shown.HTML, "tl-edge")
	assert.Contains(t, p.as("leo").get("/timeline").HTML, "tl-edge")

	form := rita.get(shown.find(`tl-gap" href="([^"]*)"`))
	assert.Equal(t, []string{"2026-03-02T10:00", "4", "1h"}, []string{form.value("start"), form.value("gpus"), form.value("duration")})
	assert.Contains(t, rita.get(shown.find(`href="([^"]*)" aria-expanded="false"`)).HTML, `href="/fleet/n1/GPU-n1-3"`)
	assert.Contains(t, rita.get(shown.find(`href="([^"]*)" aria-label="Next day"`)).Text, "Tuesday 3 March 2026")
}

func TestAnEmptyTimelineSaysWhy(t *testing.T) {
	t.Parallel()
	p := emptyPortal(t, "http")
	p.Apply(sitetest.Basic)
	rita := p.as("rita")
	assert.Contains(t, rita.get("/timeline").Text, "No GPUs yet")
	assert.Contains(t, rita.get("/timeline?pool=h100").Text, "This pool has no GPUs.")
	p.Node("n1", 4)
	assert.Contains(t, rita.get("/timeline?q=dgx").Text, "No node here has “dgx” in its name.")
	assert.Contains(t, rita.get("/timeline?by=team").Text, "No team has a booking at this time.")
	assert.Contains(t, rita.get("/timeline?pool=h100&page=2").Text, "The list ends before this page.")
	for _, query := range []string{"zoom=year", "date=soon", "date=0001-01-01", "by=rack", "pool=none", "page=0"} {
		assert.Equal(t, http.StatusUnprocessableEntity, rita.get("/timeline?"+query).Status, query)
	}
}

// crowdedMarch fills March with so many nodes of 8 GPUs. Each GPU has one run a day, in bookings of
// the given size, and is busy for most of it. From the 21st on there are promises instead.
const crowdedMarch = `
INSERT INTO nodes (name, enrolled_at) SELECT 'gpu-node-' || lpad(n::text, 4, '0'), '2026-03-01Z' FROM generate_series(1, %[1]d) n;
INSERT INTO gpus (uuid, node_id, pool_id, index, model, health, installed_at)
SELECT 'GPU-' || gen_random_uuid(), nodes.id, pools.id, i, 'H100', 'ok', '2026-03-01Z' FROM nodes, pools, generate_series(0, 7) i ORDER BY nodes.id, i;
CREATE TEMPORARY TABLE claims AS
SELECT day * 10000 + (g.id - 1) / %[2]d + 1 AS booking_id, g.id AS gpu_id, g.pool_id, day < 20 AS past, at AS starts_at, at + interval '22 hours' AS ends_at
FROM generate_series(0, 30) day, gpus g, LATERAL (SELECT '2026-03-01Z'::timestamptz + day * interval '24 hours' + (g.id - 1) / %[2]d * 37 %% 7200 * interval '1 second') t (at);
INSERT INTO bookings (id, created_at, owner_id, team_id, pool_id, class_id, name, project, gpus, duration_s, start_early, timezone, interruptible, state, first_started, promised_start, ends_at)
OVERRIDING SYSTEM VALUE
SELECT booking_id, '2026-03-01Z', (SELECT max(id) FROM principals), (SELECT min(id) FROM teams) + booking_id %% 50, pool_id, (SELECT id FROM classes WHERE name = 'standard'),
       'segmentation ablation, seed ' || booking_id, '', %[2]d, 79200, 'never', 'UTC', false, CASE WHEN past THEN 'ended' ELSE 'scheduled' END, CASE WHEN past THEN starts_at END, starts_at, ends_at
FROM claims GROUP BY booking_id, pool_id, past, starts_at, ends_at ORDER BY booking_id;
ANALYZE;
INSERT INTO runs SELECT booking_id, gpu_id, starts_at, ends_at, false, false, true FROM claims WHERE past ORDER BY starts_at;
INSERT INTO promises SELECT booking_id, gpu_id, starts_at, ends_at, false FROM claims WHERE NOT past ORDER BY starts_at;
INSERT INTO spans (gpu_id, from_at, to_at, pool_id, state, cause, booking_id, paying_id, users)
SELECT gpu_id, starts_at, ends_at - interval '4 hours', pool_id, 'busy', '', booking_id, booking_id, '{}' FROM claims WHERE past ORDER BY starts_at;
DELETE FROM plans`

func crowdedSite(tb testing.TB, nodes, gpusPerBooking int) (*sitetest.Site, access.Actor) {
	tb.Helper()
	var teams strings.Builder
	for i := range 48 {
		fmt.Fprintf(&teams, "{name: team-%d},", i)
	}
	s := sitetest.New(tb, sitetest.Basic, "teams: ["+teams.String()+"]")
	rita := s.Person("rita", "vision")
	for _, statement := range []string{fmt.Sprintf(crowdedMarch, nodes, gpusPerBooking), "VACUUM ANALYZE"} {
		_, err := s.DB.Exec(tb.Context(), statement)
		require.NoError(tb, err)
	}
	s.Clock.Advance(time.Date(2026, 3, 21, 0, 0, 0, 0, time.UTC).Sub(s.DB.Now()))
	return s, rita
}

// drawTimeline is the page of a query, without the sign-in.
func drawTimeline(tb testing.TB, s *sitetest.Site, reader access.Actor, query string) (html string) {
	tb.Helper()
	f := ui.Frame{Actor: reader, Now: s.DB.Now(), URL: url.URL{Path: views.TimelinePath, RawQuery: query}}
	window := timeline.WindowAt(timeline.Zoom(f.Param("zoom")), period.DateOf(f.Now, time.UTC), time.UTC)
	read, err := s.Insight.Timeline(tb.Context(), reader, insight.TimelineQuery{Interval: window.Interval, By: insight.Grouping(f.Param("by")), Pool: f.Param("pool")})
	require.NoError(tb, err)
	var page bytes.Buffer
	require.NoError(tb, views.Timeline(f, window, read).Render(tb.Context(), &page))
	return page.String()
}

func TestAPageOfCrowdedNodesStaysSmall(t *testing.T) {
	t.Parallel()
	s, rita := crowdedSite(t, insight.RowsPerPage+1, 1)
	for _, query := range []string{"zoom=day", "zoom=week&node=gpu-node-0001", "zoom=month&node=gpu-node-0001", "zoom=month&by=team"} {
		html := drawTimeline(t, s, rita, "pool=h100&"+query)
		assert.Less(t, len(html), 200_000, query)
		assert.Greater(t, strings.Count(html, `href="/bookings/`), 150, query)
	}
}

func BenchmarkTimelineOfTenThousandGPUs(b *testing.B) {
	s, rita := crowdedSite(b, 1250, 8)
	require.NoError(b, s.Insight.SumPeaks(b.Context(), s.Admin))
	for _, zoom := range []string{"day", "week", "month"} {
		for _, view := range [][2]string{{"curves", ""}, {"nodes", "&pool=h100"}, {"teams", "&pool=h100&by=team"}} {
			b.Run(zoom+"/"+view[0], func(b *testing.B) {
				var html string
				for b.Loop() {
					html = drawTimeline(b, s, rita, "zoom="+zoom+view[1])
				}
				b.ReportMetric(float64(len(html))/1000, "kB")
			})
		}
	}
}
