package sitetest

import (
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/org"
)

// AdminPerson adds an admin who, unlike Site.Admin, has an inbox.
func (s *Site) AdminPerson(name string) access.Actor {
	s.t.Helper()
	ctx, id := s.t.Context(), s.Person(name).ID
	require.NoError(s.t, s.DB.Do(ctx, access.AsSystem(), "test.admin", func(tx *change.Tx) error { return org.SetAdmin(ctx, tx, id, true) }))
	actor, err := org.ActorOf(ctx, s.DB, id)
	require.NoError(s.t, err)
	return actor
}

// Start adds a working process that begins now, as the real agent reports it.
// Root's is in a container. The result is good until the GPU's processes next change.
func (n *Node) Start(gpu int, user string) *wire.Process {
	g, now := &n.GPUs[gpu], n.site.Clock.Now()
	n.started++
	p := wire.Process{
		PID: 5000 + n.started, UID: new(int64(1000)), User: user, Exe: "/usr/bin/python3",
		Method: wire.ByUID, Key: fmt.Sprintf("%s/%d", n.Name, n.started), StartedAt: &now,
	}
	if user == "root" {
		p.UID, p.Container = new(int64(0)), "c0ffee"
	}
	g.Utilization, g.MemoryUsedMiB, g.Processes = new(90.0), new(int64(30000)), append(slices.Clone(g.Processes), p)
	return &g.Processes[len(g.Processes)-1]
}

// Told lists the kinds of a person's messages, oldest first, leaving out that a booking has started or ended.
func (s *Site) Told(person access.Actor) (kinds []string) {
	s.t.Helper()
	messages, _, err := s.Inbox.List(s.t.Context(), person, 0, 1000)
	require.NoError(s.t, err)
	for _, m := range slices.Backward(messages) {
		if m.Kind != "started" && m.Kind != "ended" {
			kinds = append(kinds, m.Kind)
		}
	}
	return kinds
}

// Paid adds up the ledger's GPU-seconds by team, payer and booking, under keys
// such as "vision rita #1", "vision rita", "unattributed u1003" and "unattributed".
func (s *Site) Paid() map[string]int64 {
	s.t.Helper()
	rows, err := s.DB.Query(s.t.Context(), `
		SELECT concat_ws(' ', coalesce(t.name, 'unattributed'), p.name, nullif(c.unix_user, ''), '#' || c.booking_id), sum(c.gpu_seconds)::bigint
		FROM charges c LEFT JOIN teams t ON t.id = c.team_id LEFT JOIN principals p ON p.id = c.payer_id
		GROUP BY 1 HAVING sum(c.gpu_seconds) <> 0`)
	require.NoError(s.t, err)
	paid := map[string]int64{}
	var payer string
	var seconds int64
	_, err = pgx.ForEachRow(rows, []any{&payer, &seconds}, func() error {
		paid[payer] = seconds
		return nil
	})
	require.NoError(s.t, err)
	return paid
}

// Reattribute does the jobs that changes to Unix names have queued, and then sweeps.
func (s *Site) Reattribute() {
	s.t.Helper()
	rows, err := s.DB.Query(s.t.Context(), "DELETE FROM river_job WHERE kind = $1 RETURNING args", task.Reattribute{}.Kind())
	require.NoError(s.t, err)
	queued, err := pgx.CollectRows(rows, pgx.RowTo[task.Reattribute])
	require.NoError(s.t, err)
	for _, job := range queued {
		require.NoError(s.t, s.Spans.Reattribute(s.t.Context(), access.AsSystem(), job.UnixUsers))
	}
	s.Sweep()
}
