package backup

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db"
)

// exactText makes values read back as they were written, however either server is set up, and lets a copy take its time.
const exactText = `SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
	SET LOCAL client_encoding = UTF8; SET LOCAL row_security = off;
	SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0`

const (
	here = `(SELECT oid FROM pg_namespace WHERE nspname = current_schema())`
	// The migrations write these two tables themselves.
	versionTables = `('` + db.SchemaVersionTable + `', '` + db.JobQueueVersionTable + `')`
	ofNoExtension = `NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')`
)

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// listTables lists those of the current schema, parents before their partitions.
func listTables(ctx context.Context, q querier) ([]Table, error) {
	rows, err := q.Query(ctx, `
		SELECT c.relname::text,
		       ARRAY(SELECT attname::text FROM pg_attribute
		             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum),
		       coalesce(pg_get_partkeydef(c.oid), ''), coalesce(parent.relname::text, ''), coalesce(pg_get_expr(c.relpartbound, c.oid), ''),
		       CASE WHEN c.relispartition THEN c.reloptions END, 0
		FROM pg_class c
		LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition
		LEFT JOIN pg_class parent ON parent.oid = i.inhparent
		WHERE c.relnamespace = `+here+` AND c.relkind IN ('r', 'p') AND c.relname NOT IN `+versionTables+` AND `+ofNoExtension+`
		ORDER BY CASE WHEN c.relispartition THEN (SELECT count(*) FROM pg_partition_ancestors(c.oid)) ELSE 0 END, c.relname`)
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Table])
}

// listSequences sees past the snapshot, so no value is below one that a row has.
func listSequences(ctx context.Context, q querier) (map[string]int64, error) {
	var values map[string]int64
	err := q.QueryRow(ctx, `
		SELECT coalesce(jsonb_object_agg(c.relname, pg_sequence_last_value(c.oid)) FILTER (WHERE pg_sequence_last_value(c.oid) IS NOT NULL), '{}')
		FROM pg_class c
		WHERE c.relnamespace = `+here+` AND c.relkind = 'S' AND NOT EXISTS (
			SELECT FROM pg_depend d JOIN pg_class owner ON owner.oid = d.refobjid
			WHERE d.classid = c.tableoid AND d.objid = c.oid AND owner.relname IN `+versionTables+`)`).Scan(&values)
	if err != nil {
		return nil, fmt.Errorf("read the sequences: %w", err)
	}
	return values, nil
}

// isBerths tells Berth's database from that of another program which uses goose and River.
func isBerths(ctx context.Context, q querier) (is bool, err error) {
	err = q.QueryRow(ctx, `SELECT count(*) = 4 FROM pg_class
		WHERE relnamespace = `+here+` AND (relname IN `+versionTables+` OR relname IN ('gpus', 'bookings'))`).Scan(&is)
	return is, err
}

func texts(ctx context.Context, q querier, sql string, args ...any) ([]string, error) {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func execAll(ctx context.Context, tx pgx.Tx, statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

func quote(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = pgx.Identifier{name}.Sanitize()
	}
	return strings.Join(quoted, ", ")
}

// wholeTables names the tables that are no partitions. What is done to those reaches the rest.
func wholeTables(tables []Table) (names []string) {
	for _, table := range tables {
		if table.Parent == "" {
			names = append(names, table.Name)
		}
	}
	return names
}

func (t Table) hasRows() bool { return t.PartitionBy == "" && len(t.Columns) > 0 }
