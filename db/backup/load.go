package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// loader fills the stage, which the migrations have brought to the backup's version.
type loader struct {
	*reader
	leftOut []string
}

// load names every table with its schema, since the live ones are on the search path too.
func (l *loader) load(ctx context.Context, tx pgx.Tx) error {
	if err := execAll(ctx, tx, exactText); err != nil {
		return err
	}
	made, err := l.matchTables(ctx, tx)
	if err != nil {
		return err
	}
	suspend, resume, err := guards(ctx, tx)
	if err != nil {
		return err
	}
	var all []string
	for _, name := range wholeTables(made) {
		all = append(all, staged(name))
	}
	// Some migrations insert rows, which the backup has too.
	if err := execAll(ctx, tx, append(suspend, "TRUNCATE "+strings.Join(all, ", "))...); err != nil {
		return err
	}
	for i, table := range l.Tables {
		if l.Tables[i].Rows, err = l.loadRows(ctx, tx, table); err != nil {
			return fmt.Errorf("load the table %s: %w", table.Name, err)
		}
	}
	if err := l.end(); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `SELECT setval(c.oid, s.value::bigint) FROM jsonb_each_text($1) s
		JOIN pg_class c ON c.relname = s.key AND c.relnamespace = `+here, l.Sequences)
	if err != nil {
		return fmt.Errorf("set the sequences: %w", err)
	}
	// With statistics, the foreign keys are checked by good plans, and so are the portal's first queries.
	return execAll(ctx, tx, append([]string{"ANALYZE " + strings.Join(all, ", ")}, resume...)...)
}

// matchTables gives the stage the backup's partitions, and returns the tables that the migrations made.
func (l *loader) matchTables(ctx context.Context, tx pgx.Tx) ([]Table, error) {
	made, err := listTables(ctx, tx)
	if err != nil {
		return nil, err
	}
	var statements, have []string
	for _, table := range made {
		saved := slices.ContainsFunc(l.Tables, func(t Table) bool { return t.Name == table.Name && t.Bound == table.Bound })
		switch {
		case saved:
			have = append(have, table.Name)
		case table.Parent != "":
			statements = append(statements, "DROP TABLE IF EXISTS "+staged(table.Name))
		default:
			return nil, fmt.Errorf("the backup lacks the table %s, which version %d of the schema has", table.Name, l.Versions.Schema)
		}
	}
	for _, table := range l.Tables {
		switch {
		case slices.Contains(have, table.Name):
		case slices.Contains(have, table.Parent):
			statements, have = append(statements, createPartition(table)), append(have, table.Name)
		default:
			l.leftOut = append(l.leftOut, table.Name)
		}
	}
	return made, execAll(ctx, tx, statements...)
}

func createPartition(t Table) string {
	sql := fmt.Sprintf("CREATE TABLE %s PARTITION OF %s %s", staged(t.Name), staged(t.Parent), t.Bound)
	if t.PartitionBy != "" {
		sql += " PARTITION BY " + t.PartitionBy
	}
	if len(t.Options) > 0 {
		sql += " WITH (" + strings.Join(t.Options, ", ") + ")"
	}
	return sql
}

// guards lists how to take triggers and foreign keys out of the way, and how to bring them
// back, with an owner's rights alone. Adding a key checks every row.
func guards(ctx context.Context, tx pgx.Tx) (suspend, resume []string, err error) {
	rows, err := tx.Query(ctx, `
		SELECT format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', c.oid::regclass, t.tgname),
		       format('ALTER TABLE ONLY %s ENABLE %s TRIGGER %I', c.oid::regclass,
		              CASE t.tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, t.tgname)
		FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid
		WHERE c.relnamespace = `+here+` AND NOT t.tgisinternal AND t.tgenabled <> 'D'
		UNION ALL
		SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
		       format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
		FROM pg_constraint WHERE connamespace = `+here+` AND contype = 'f' AND conparentid = 0`)
	if err == nil {
		var off, on string
		_, err = pgx.ForEachRow(rows, []any{&off, &on}, func() error {
			suspend, resume = append(suspend, off), append(resume, on)
			return nil
		})
	}
	if err != nil {
		return nil, nil, fmt.Errorf("list triggers and foreign keys: %w", err)
	}
	return suspend, resume, nil
}

func (l *loader) loadRows(ctx context.Context, tx pgx.Tx, table Table) (int64, error) {
	if !table.hasRows() || slices.Contains(l.leftOut, table.Name) {
		_, err := l.skipRows()
		return 0, err
	}
	rows := l.rows()
	copied, err := tx.Conn().PgConn().CopyFrom(ctx, rows, fmt.Sprintf("COPY %s (%s) FROM STDIN", staged(table.Name), quote(table.Columns...)))
	if ctx.Err() == nil { // An interrupt must not wait for standard input.
		rows.stop()
	}
	return copied.RowsAffected(), err
}

func staged(table string) string { return pgx.Identifier{stage, table}.Sanitize() }
