package main

import (
	"context"
	"time"

	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/planning/whatif"
	"github.com/berth-gpu/berth/internal/site/org"
)

// addExamples gives the pages that show one thing something to show.
func (b *builder) addExamples(ctx context.Context) error {
	for _, sql := range []string{
		`INSERT INTO experiments (name, changed_on, weeks) VALUES ('Reclaim', $1::timestamptz - interval '6 weeks', 4)`,
		`INSERT INTO planned_deployments (team_id, pool_id, name, serving, gpus, held_percent, first_month)
		 SELECT min(t.id), min(p.id), 'Assistant', true, 8, 100, date_trunc('month', $1::timestamptz + interval '2 months') FROM teams t, pools p`,
		`WITH made AS (INSERT INTO series (every, until_date, timezone) VALUES ('day', $1::timestamptz, 'UTC') RETURNING id)
		 UPDATE bookings SET series_id = made.id FROM made
		 WHERE bookings.id IN (SELECT b.id FROM bookings b JOIN principals p ON p.id = b.owner_id WHERE p.name = 'team01-01' ORDER BY b.id LIMIT 20)`,
		`INSERT INTO messages (principal_id, at, kind, title, body, link)
		 SELECT p.id, $1, 'ended', 'run-' || i, 'Ended.', '/bookings/' || i FROM principals p, generate_series(1, 100) AS i WHERE p.kind = 'person'`,
	} {
		if _, err := b.db.Exec(ctx, sql, b.BuiltAt); err != nil {
			return err
		}
	}
	if _, err := b.Levels.Set(ctx, b.admin, level.Input{Name: "within-a-day", Within: "1d", Percent: 50}); err != nil {
		return err
	}
	if _, err := b.Capacity.Save(ctx, b.admin, capacity.SaveInput{Pool: poolName, Name: "Next year", Months: capacity.MostAhead}); err != nil {
		return err
	}
	if err := b.askForQuota(ctx); err != nil {
		return err
	}
	// A small site needs more days to have jobs enough for a replay.
	until := b.BuiltAt.AddDate(0, 0, -7)
	started, err := b.WhatIfs.Start(ctx, b.admin, whatif.Question{
		Pool: poolName, From: until.AddDate(0, 0, -800/b.GPUs).Format(time.DateOnly), Until: until.Format(time.DateOnly), AddNodes: 1, Demand: 1,
	})
	if err != nil {
		return err
	}
	return b.WhatIfs.Run(ctx, access.AsSystem(), started.ID)
}

func (b *builder) askForQuota(ctx context.Context) error {
	id, err := org.FindPrincipal(ctx, b.db, "lead", "team01-00")
	if err != nil {
		return err
	}
	lead, err := org.ActorOf(ctx, b.db, id)
	if err != nil {
		return err
	}
	_, err = b.Approvals.AskForQuota(ctx, lead, approval.QuotaInput{Team: "team01", Pool: poolName, GPUs: gpusPerNode, Reason: "A deadline"})
	return err
}
