package faults

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/jobs"
)

func (c *cluster) verify(when string) (v wire.Verification) {
	status, output := verify(c.t, c.berth, "--json", "BERTH_DATABASE_URL="+c.url)
	require.NoError(c.t, json.NewDecoder(strings.NewReader(output)).Decode(&v), output)
	require.Equal(c.t, status == 0, v.Violations == 0, output)
	for _, check := range v.Checks {
		if check.Violations > 0 {
			c.tally.violated("berth verify, %s: %d of %s, such as %q", when, check.Violations, check.Name, check.Examples)
		}
	}
	return v
}

// row is a booking as the database has it, with counts of its audit events.
type row struct {
	Key, ID, Name, Team, State string
	GPUs, Seconds              int
	Started, Ends              *time.Time
	Creates, Edits, Releases   int
}

// checkBookings compares what the clients were told with the rows, in both directions.
func (c *cluster) checkBookings(receipts []receipt) {
	rows, _ := c.database.Query(c.t.Context(), `
		SELECT b.idempotency_key, b.id::text, b.name, t.name, b.state, b.gpus, b.duration_s, b.first_started, b.ends_at,
		       count(*) FILTER (WHERE action = 'booking.create'), count(*) FILTER (WHERE action = 'booking.edit'),
		       count(*) FILTER (WHERE action = 'booking.release')
		FROM bookings b JOIN teams t ON t.id = b.team_id LEFT JOIN audit_events a ON a.subject = 'booking/' || b.id AND NOT a.denied
		GROUP BY b.id, t.name`)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[row])
	require.NoError(c.t, err)
	stored := map[string][]row{}
	for _, b := range all {
		stored[b.Key] = append(stored[b.Key], b)
	}
	for _, r := range receipts {
		found := stored[r.key]
		delete(stored, r.key)
		switch {
		case r.booked == nil && len(found) > 0:
			c.tally.violated("%s was refused, and exists", r.key)
		case r.booked == nil:
		case len(found) != 1:
			c.tally.violated("%s was acknowledged, and exists %d times", r.key, len(found))
		default:
			if fault := r.faultIn(found[0]); fault != "" {
				c.tally.violated("%s %s: %+v", r.key, fault, found[0])
			}
		}
	}
	for key := range stored {
		c.tally.violated("%s exists, and nobody asked for it", key)
	}
}

// faultIn is empty if the row is as it was acknowledged.
func (r receipt) faultIn(b row) string {
	told := r.booked
	if r.edited != nil {
		told = r.edited
	}
	duration, _ := period.ParseDuration(told.Duration)
	switch {
	case b.ID != told.ID || b.Team != told.Team || b.GPUs != told.GPUs:
		return "is another booking than was acknowledged"
	case !r.unsure && (b.Name != told.Name || time.Duration(b.Seconds)*time.Second != duration):
		return fmt.Sprintf("was acknowledged as %q for %s", told.Name, told.Duration)
	case r.booked.Active() && (b.Started == nil || !b.Started.Equal(*r.booked.Start)):
		return fmt.Sprint("was acknowledged as running since ", r.booked.Start)
	case !r.unsure && told.PromisedStart != nil && b.Started != nil && b.Started.After(*told.PromisedStart):
		return fmt.Sprint("started after its promise of ", told.PromisedStart)
	case r.released != nil && (b.State != r.released.State || b.State == "ended" && !b.Ends.Equal(*r.released.End)):
		return fmt.Sprint("was acknowledged as ", r.released.State, " at ", r.released.End)
	case b.Creates != 1, r.edited != nil && b.Edits == 0, r.edited == nil && !r.unsure && b.Edits > 0, (r.released != nil) != (b.Releases == 1):
		return "has the wrong audit events"
	}
	return ""
}

// settle ends what still runs and sweeps, so that no mark is left to excuse anything.
func (c *cluster) settle() {
	ctx := c.t.Context()
	rows, _ := c.database.Query(ctx, "SELECT id FROM bookings WHERE state NOT IN ('ended', 'cancelled') ORDER BY state DESC")
	live, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	require.NoError(c.t, err)
	for _, id := range live {
		_, err := c.features.Bookings.Release(ctx, access.AsSystem(), id)
		require.NoError(c.t, err)
	}
	// By this clock no use goes on, which the ledger would put off posting.
	c.skew.Store(int64(2 * time.Minute))
	for _, sweep := range []ops.Sweep{ops.SweepSpans, ops.SweepCharges} {
		require.NoError(c.t, jobs.Sweep(ctx, c.features, sweep.Name))
	}
}

// checkReports finds a lost report as time that is unknown.
func (c *cluster) checkReports(agents []*agent) {
	for _, a := range agents {
		var unknown, want []time.Time
		require.NoError(c.t, c.database.QueryRow(c.t.Context(), `
			SELECT array_agg(DISTINCT second) FROM spans s JOIN gpus g ON g.id = s.gpu_id JOIN nodes n ON n.id = g.node_id,
			       generate_series(s.from_at, least(s.to_at, $2) - interval '1 second', '1 second') AS second
			WHERE n.name = $1 AND s.state = 'unknown'`, a.node, a.reportedTo).Scan(&unknown))
		if !a.withheld.IsZero() {
			want = []time.Time{a.withheld.UTC()}
		}
		if fmt.Sprint(unknown) != fmt.Sprint(want) {
			c.tally.violated("of what %s had acknowledged, the seconds %v are unknown, and %v should be", a.node, unknown, want)
		}
	}
}
