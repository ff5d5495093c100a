package main

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/period"
)

//go:embed history.sql
var historySQL string

// loaded are the tables whose indexes and constraints are made after their rows, which is several times quicker.
var loaded = []string{"bookings", "runs", "spans", "hours", "charges", "booking_events", "audit_events", "waits", "unmet_demand"}

// A key that another table refers to stays.
const listIndexes = `
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
       format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(c.oid))
FROM pg_constraint c
WHERE conrelid = ANY ($1::text[]::regclass[]) AND contype IN ('p', 'u', 'x', 'f')
  AND (contype = 'f' OR NOT EXISTS (SELECT FROM pg_constraint f WHERE f.contype = 'f' AND f.conindid = c.conindid))
UNION ALL
SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
FROM pg_index i
WHERE indrelid = ANY ($1::text[]::regclass[]) AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = i.indexrelid)`

func (b *builder) addHistory(ctx context.Context) error {
	return b.db.Do(ctx, b.admin, "history.load", func(tx *change.Tx) error {
		rows, _ := tx.Query(ctx, listIndexes, loaded)
		indexes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Drop, Add string }])
		if err != nil {
			return err
		}
		var drop, add []string
		for _, index := range indexes {
			drop, add = append(drop, index.Drop), append(add, index.Add)
		}
		if _, err := tx.Exec(ctx, `CREATE TEMP TABLE given ON COMMIT DROP AS
			SELECT $1::timestamptz AS from_at, $2::timestamptz AS to_at, $3::integer AS bookings, $4::integer AS people`,
			b.founded, b.BuiltAt, b.GPUs*pastPerGPU, peoplePerTeam); err != nil {
			return err
		}
		steps := append([]string{"no indexes\n" + strings.Join(drop, ";")}, strings.Split(historySQL, "\n-- step: ")[1:]...)
		for _, step := range append(steps, "indexes\n"+strings.Join(add, ";")+";ANALYZE") {
			name, sql, _ := strings.Cut(step, "\n")
			if err := b.timed("history: "+name, func() error {
				_, err := tx.Exec(ctx, sql)
				return err
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

// closeMonths closes all but the present one.
func (b *builder) closeMonths(ctx context.Context) error {
	present := period.MonthOf(b.BuiltAt, b.BuiltAt.Location())
	for month := period.MonthOf(b.founded, b.BuiltAt.Location()); month != present; month = month.Add(1) {
		if _, err := b.Chargeback.Close(ctx, b.admin, month.String()); err != nil {
			return fmt.Errorf("close %s: %w", month, err)
		}
	}
	return nil
}
