package chargeback_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

// fullMarch fills March for 1,250 nodes of 8 GPUs. Each node has one booking a day,
// on all its GPUs, which are busy for 20 hours of it and then idle.
const fullMarch = `
INSERT INTO nodes (name, enrolled_at) SELECT 'n' || n, '2026-03-01Z' FROM generate_series(1, 1250) n;
INSERT INTO gpus (uuid, node_id, pool_id, index, model, health, installed_at)
SELECT nodes.id || '-' || i, nodes.id, pools.id, i, 'H100', 'ok', '2026-03-01Z' FROM nodes, pools, generate_series(0, 7) i;
INSERT INTO bookings (id, created_at, owner_id, team_id, pool_id, class_id, name, project, gpus, start_early, timezone, interruptible, state)
OVERRIDING SYSTEM VALUE
SELECT day * 1250 + nodes.id, '2026-03-01Z', (SELECT max(id) FROM principals), (SELECT min(id) FROM teams) + nodes.id % 50, pools.id,
       (SELECT id FROM classes WHERE name = 'standard'), 'job', 'project-' || nodes.id % 200, 8, 'never', 'UTC', false, 'ended'
FROM generate_series(0, 30) day, nodes, pools;
ANALYZE;
INSERT INTO spans (gpu_id, from_at, to_at, pool_id, state, cause, booking_id, paying_id, users)
SELECT g.id, '2026-03-01Z'::timestamptz + (day * 24 + since) * interval '1 hour', '2026-03-01Z'::timestamptz + (day * 24 + until) * interval '1 hour',
       g.pool_id, state, '', day * 1250 + g.node_id, day * 1250 + g.node_id, '{}'
FROM generate_series(0, 30) day, gpus g, (VALUES (0, 20, 'busy'), (20, 24, 'idle')) part (since, until, state) ORDER BY day;
ANALYZE`

func bigSite(b *testing.B) *sitetest.Site {
	b.Helper()
	var teams strings.Builder
	for i := range 48 {
		fmt.Fprintf(&teams, "{name: team-%d},", i)
	}
	s := sitetest.New(b, sitetest.Basic, "teams: ["+teams.String()+"]", `pools: [{name: h100, rates: [{from: 2026-03-01, per_gpu_hour: "2", off_peak_factor: "0.5"}]}]`)
	s.Person("rita", "vision")
	require.NoError(b, failure(s.DB.Exec(b.Context(), fullMarch)))
	skipTo(s, "2026-04-01 00:30")
	var days []ledger.Day
	for day := range 31 {
		days = append(days, ledger.Day{PoolID: 1, Date: time.Date(2026, time.March, 1+day, 0, 0, 0, 0, time.UTC)})
	}
	require.NoError(b, s.DB.Do(b.Context(), s.Admin, "test.mark", func(tx *change.Tx) error { return ledger.MarkDays(b.Context(), tx, days) }))
	return s
}

func BenchmarkCloseAMonthOfTenThousandGPUs(b *testing.B) {
	for _, ledgerIs := range []string{"posted", "empty"} {
		b.Run(ledgerIs, func(b *testing.B) {
			var open, closed, statement time.Duration
			for range b.N {
				b.StopTimer()
				s := bigSite(b)
				overview := func() { require.NoError(b, failure(s.Chargeback.Overview(b.Context(), s.Admin, march, ""))) }
				if ledgerIs == "posted" {
					require.NoError(b, s.Chargeback.Post(b.Context(), s.Admin))
					require.NoError(b, failure(s.DB.Exec(b.Context(), "ANALYZE charges")))
					open += timeOf(overview)
				}
				b.StartTimer()
				p := closeMonth(b, s, march)
				b.StopTimer()
				// Each GPU has 744 hours at 1.00, and 22 working days of 12 hours at 1.00 more.
				require.Equal(b, "10080000", p.Amount.String())
				closed += timeOf(overview)
				statement += timeOf(func() { statementOf(b, s, "vision", march) })
			}
			for unit, total := range map[string]time.Duration{"ms/open-overview": open, "ms/closed-overview": closed, "ms/statement": statement} {
				if total > 0 {
					b.ReportMetric(float64(total.Milliseconds())/float64(b.N), unit)
				}
			}
		})
	}
}

func timeOf(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}
