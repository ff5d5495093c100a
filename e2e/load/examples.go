package main

import "context"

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
	_, err := b.db.Exec(ctx, `INSERT INTO level_targets (name, workload, measure, within_s, percent) VALUES ('Starts within a day', '', 'start', 86400, 50)`)
	return err
}
