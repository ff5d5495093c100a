package dbtest

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth-gpu/berth/db"
)

// A new database and its first queries cost more than most tests do. So when a test
// ends, its database is put back as the migrations left it, and goes to the next with its connections.

// fingerprint changes with anything that a reset would not undo, and with heavy use, whose dead rows would slow the next test.
const fingerprint = `
SELECT concat_ws(' ',
    (SELECT sum(xmin::text::bigint) FROM pg_class WHERE relnamespace = 'public'::regnamespace),
    (SELECT sum(xmin::text::bigint) FROM pg_constraint), (SELECT sum(xmin::text::bigint) FROM pg_trigger),
    (SELECT sum(xmin::text::bigint) FROM pg_proc WHERE oid > 16383), (SELECT count(*) FROM pg_namespace WHERE nspname !~ '^pg_'),
    (SELECT count(*) FROM pg_db_role_setting s JOIN pg_database d ON d.oid = s.setdatabase WHERE d.datname = current_database()),
    (SELECT bool_or(pg_relation_size(oid) > 500000) FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'))`

// lease is a migrated database with an open pool.
type lease struct {
	name string
	pool *pgxpool.Pool
	// print is from before its first test.
	print string
}

// spares are the databases that no test has.
type spares struct {
	mu   sync.Mutex
	idle []*lease
}

func (s *spares) take() *lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return nil
	}
	last := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return last
}

func (s *spares) put(l *lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, l)
}

func (s *server) lend(ctx context.Context) (l *lease, err error) {
	if l = s.spares.take(); l != nil {
		return l, nil
	}
	l = &lease{name: s.nextName()}
	if err := s.create(ctx, l.name, migratedTemplate); err != nil {
		return nil, err
	}
	if l.pool, err = db.Open(ctx, s.url(l.name)); err != nil {
		return nil, err
	}
	if s.reset.Load() == nil {
		script, err := resetScript(ctx, l.pool)
		if err != nil {
			return nil, err
		}
		s.reset.Store(&script)
	}
	return l, l.pool.QueryRow(ctx, fingerprint).Scan(&l.print)
}

// takeBack drops a database whose test has closed its pool, kept a connection or changed its schema.
func (s *server) takeBack(ctx context.Context, l *lease) error {
	var now string
	if l.pool.Stat().AcquiredConns() == 0 && l.pool.QueryRow(ctx, fingerprint).Scan(&now) == nil && now == l.print {
		if _, err := l.pool.Exec(ctx, *s.reset.Load()); err == nil {
			s.spares.put(l)
			return nil
		}
	}
	l.pool.Close()
	return s.drop(ctx, l.name)
}

// resetScript gives every table the rows that it has now, and every sequence its next value.
func resetScript(ctx context.Context, pool *pgxpool.Pool) (string, error) {
	rows, _ := pool.Query(ctx, "SELECT relname, relkind = 'S' FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'S')")
	relations, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Name       string
		IsSequence bool
	}])
	if err != nil {
		return "", err
	}
	parts := make([]string, len(relations))
	for i, r := range relations {
		const table = `SELECT 'DELETE FROM ONLY %[1]s;' || CASE WHEN count(*) = 0 THEN '' ELSE
			format('INSERT INTO %[1]s OVERRIDING SYSTEM VALUE SELECT * FROM unnest(%%L::%[1]s[]);', array_agg(t)) END FROM ONLY %[1]s t`
		const sequence = `SELECT format('SELECT setval(''%[1]s'', %%s, %%L);', last_value, is_called) FROM %[1]s`
		if parts[i] = fmt.Sprintf(table, r.Name); r.IsSequence {
			parts[i] = fmt.Sprintf(sequence, r.Name)
		}
	}
	rows, _ = pool.Query(ctx, strings.Join(parts, " UNION ALL "))
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	// As a replica, Postgres fires no trigger and checks no foreign key.
	return "SET LOCAL session_replication_role = replica; SET LOCAL lock_timeout = '1s';" + strings.Join(statements, ""), err
}
