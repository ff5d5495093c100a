package pages_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/booking"
)

func TestAnAuditorReadsADifferenceAndExportsTheSearch(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.as("rita").post("/book", request("name", "old"))
	_, err := p.Bookings.Edit(t.Context(), p.Admin, p.all()[0].ID, booking.EditInput{Name: new(markup)})
	require.NoError(t, err)

	finn := p.as("finn")
	log := finn.get("/admin/audit?action=booking.edit&from=2026-03-02T08:00")
	assert.Equal(t, "old", log.find(`<del>(.*?)</del>`))
	assert.Equal(t, markup, log.find(`<ins>([^<]*)</ins>`))
	assert.Contains(t, log.Text, "2 unchanged")
	file := finn.get(log.find(`href="([^"]*/export[^"]*)"`))
	assert.Equal(t, 1, strings.Count(file.HTML, "\n"))
	assert.Contains(t, file.HTML, `"action":"booking.edit"`)

	assert.Contains(t, finn.get("/admin/audit?q=nowhere").Text, "No event fits this search")
	bad := finn.get("/admin/audit?q=kept&to=soon")
	assert.Equal(t, http.StatusUnprocessableEntity, bad.Status)
	assert.Contains(t, bad.errorOf("to"), "is not a date and time")
	assert.Equal(t, "kept", bad.value("q"))
}

func TestAPageThatIsDeniedIsInTheLogOnce(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo, finn := p.as("leo"), p.as("finn")
	for _, path := range []string{
		"/admin/audit", "/admin/audit/export", "/admin/who-had", "/admin/who-had/export", "/admin/system", "/admin/maintenance", "/teams/language/budget",
	} {
		assert.Equal(t, http.StatusForbidden, leo.get(path).Status, path)
		assert.Equal(t, 1, p.Count("audit_events WHERE denied AND actor_name = 'Leo' AND subject = '"+path+"'"), path)
	}
	assert.Contains(t, finn.get("/admin/audit?outcome=denied").Text, "system.read /admin/system Denied Only an admin or an auditor may see this.")
}

func TestANodeAndAGPULeadToWhoHadThem(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	rita, finn := p.as("rita"), p.as("finn")
	rita.post("/book", request("name", "frames"))
	node.Run(0, "u1003", 90)
	p.Pass(10 * time.Minute)

	const link = `href="(/admin/who-had[^"]*)"`
	text := finn.get(finn.get("/fleet/n1").find(link)).Text
	assert.Contains(t, text, "Rita vision frames n1 GPU 0 GPU 1 Today 08:00 UTC Today 08:10 UTC None needed")
	assert.Contains(t, text, "u1003 Booking 1 n1 GPU 0")
	gpu := finn.get(finn.get("/fleet/n1/GPU-n1-3").find(link))
	assert.Contains(t, gpu.Text, "No booking")
	assert.NotContains(t, rita.get("/fleet/n1").HTML, "who-had")
	assert.Contains(t, finn.get("/admin/who-had?person=zed").errorOf("person"), "nobody has")

	node.Down = true
	p.Clock.Advance(15 * 24 * time.Hour)
	p.Sweep()
	require.NoError(t, p.Spans.Prune(t.Context(), p.Admin))
	past := p.as("finn").get("/admin/who-had?node=n1&from=2026-03-02T08:00&to=2026-03-02T09:00")
	assert.Contains(t, past.Text, "have been pruned")
	assert.Contains(t, past.Text, "u1003")
}

func TestWhatIsInTroubleComesFirstOnTheSystemPage(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	finn := p.as("finn")
	p.Node("a-healthy", 1)
	node.Down = true
	p.Pass(10 * time.Minute)
	last := len(ops.Sweeps) - 1
	for _, sweep := range ops.Sweeps[1:] {
		require.NoError(t, p.Ops.RecordSweep(t.Context(), p.Admin, sweep, nil))
	}
	text := finn.get("/admin/system").Text
	assert.Contains(t, text, fmt.Sprintf("Sweeps running %d of %d Stalled: plans", last, last+1))
	assert.Contains(t, text, "Agents reporting 1 of 2 1 silent")
	assert.Contains(t, text, "Last report n1")

	require.NoError(t, p.Ops.RecordSweep(t.Context(), p.Admin, ops.Sweeps[0], nil))
	_, err := p.DB.Exec(t.Context(), `
		WITH channel AS (INSERT INTO channels (name, kind, topics, failure, tried_at, gave_up) VALUES ('chat', 'slack', '{}', 'It answered 404.', $1, true))
		INSERT INTO river_job (kind, args, queue, state, max_attempts, attempted_at, finalized_at, scheduled_at, errors) VALUES
			('sweep', '{}', 'default', 'discarded', 1, $1, $1, $1, ARRAY['{"error": "old"}', '{"error": "the disk is full"}']::jsonb[]),
			('deliver', '{}', 'late', 'available', 1, NULL, NULL, $1::timestamptz - interval '1 hour', NULL)`, p.DB.Now())
	require.NoError(t, err)
	text = finn.get("/admin/system").Text
	assert.Regexp(t, `Failed jobs 1 The queue late is behind .* Given up the disk is full 1 .* late Behind by .* Silent node .* `+
		`chat The organisation, slack Given up It answered 404\. .* Sweeps Background work.* Database .* audit_events`, text)
}
