package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/migrations"
)

// What Restore's error wraps if the database is at fault.
var (
	ErrNotEmpty = errors.New("the database is not empty")
	ErrInUse    = errors.New("the database is in use")
)

const (
	// The backup is built up in one schema, and what it replaces is dropped with the other.
	stage    = "berth_restoring"
	replaced = "berth_replaced"

	// ownName tells a restore's connections from a portal's.
	ownName = "berth restore"
	// The connections of a portal that has just stopped take a moment to go.
	leaveTime = time.Second
	leavePoll = 50 * time.Millisecond
)

// Restored is what a restore has read.
type Restored struct {
	Manifest
	// LeftOut names the backup's tables that the migrations do not make, such as an admin's own.
	LeftOut []string
}

// Restore loads a backup, and migrates it to this release. The work is done
// beside the live tables, and takes their place in one transaction, so whatever
// fails leaves them as they were. Unless replace is set, there must be none.
func Restore(ctx context.Context, live *pgxpool.Pool, from io.Reader, replace bool) (Restored, error) {
	r, err := newReader(from)
	if err != nil {
		return Restored{}, err
	}
	config := live.Config()
	config.ConnConfig.RuntimeParams["application_name"] = ownName
	live.Reset() // Its idle connections would pass for a portal's.
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return Restored{}, err
	}
	defer pool.Close()
	unlock, err := db.LockSchema(ctx, pool)
	if err != nil {
		return Restored{}, fmt.Errorf("lock the database: %w", err)
	}
	defer unlock()

	t := target{pool: pool, replace: replace}
	if err := pool.QueryRow(ctx, "SELECT current_schema()").Scan(&t.home); err != nil {
		return Restored{}, fmt.Errorf("find the database's schema: %w", err)
	}
	return t.restore(ctx, r)
}

// target is a database that is locked for a restore. Berth's tables live in its schema home.
type target struct {
	pool    *pgxpool.Pool
	home    string
	replace bool
}

func (t target) restore(ctx context.Context, r *reader) (Restored, error) {
	builder, err := db.NewBuilder(ctx, t.pool, stage, t.home)
	if err != nil {
		return Restored{}, err
	}
	defer builder.Close()
	if latest := builder.Latest(); r.Versions.Schema > latest.Schema || r.Versions.JobQueue > latest.JobQueue {
		return Restored{}, r.blame(fmt.Errorf("%w: its schema is at version %d and its job queue at %d, and this release knows only up to %d and %d; "+
			"use the release that the portal ran, or a later one", ErrNewer, r.Versions.Schema, r.Versions.JobQueue, latest.Schema, latest.JobQueue))
	}
	if err := t.check(ctx); err != nil {
		return Restored{}, err
	}
	// If this fails too, or the process is killed, the next restore clears the stage.
	defer func() { _, _ = t.pool.Exec(context.WithoutCancel(ctx), "DROP SCHEMA IF EXISTS "+stage+" CASCADE") }()
	if err := pgx.BeginFunc(ctx, t.pool, func(tx pgx.Tx) error { return prepare(ctx, tx) }); err != nil {
		return Restored{}, err
	}
	if err := builder.MigrateTo(ctx, r.Versions); err != nil {
		return Restored{}, err
	}
	l := loader{reader: r}
	if err := pgx.BeginFunc(ctx, builder.Pool, func(tx pgx.Tx) error { return l.load(ctx, tx) }); ctx.Err() != nil {
		return Restored{}, ctx.Err()
	} else if err != nil {
		return Restored{}, r.blame(err)
	}
	if err := builder.MigrateTo(ctx, builder.Latest()); err != nil {
		return Restored{}, err
	}
	// A portal that had lost its connections may have come back.
	if err := t.check(ctx); err != nil {
		return Restored{}, err
	}
	return Restored{r.Manifest, l.leftOut}, pgx.BeginFunc(ctx, t.pool, func(tx pgx.Tx) error { return t.swap(ctx, tx) })
}

// check refuses a database that is in use, or that holds anything which the restore was not told to replace.
func (t target) check(ctx context.Context) error {
	if err := t.awaitAlone(ctx); err != nil {
		return err
	}
	tables, err := listTables(ctx, t.pool)
	if err != nil || len(tables) == 0 {
		return err
	}
	switch ours, err := isBerths(ctx, t.pool); {
	case err != nil:
		return err
	case !ours:
		return fmt.Errorf("the database has tables that are not Berth's, such as %s: restore into an empty one", tables[0].Name)
	case !t.replace:
		return ErrNotEmpty
	}
	views, err := texts(ctx, t.pool, `
		SELECT DISTINCT view.oid::regclass::text
		FROM pg_rewrite r JOIN pg_class view ON view.oid = r.ev_class
		JOIN pg_depend d ON d.classid = r.tableoid AND d.objid = r.oid JOIN pg_class used ON used.oid = d.refobjid
		WHERE used.relnamespace = `+here+` AND view.relnamespace <> used.relnamespace ORDER BY 1`)
	if len(views) > 0 {
		return fmt.Errorf("views in other schemas would go with the tables: drop %s first, or restore into an empty database", strings.Join(views, ", "))
	}
	return err
}

// awaitAlone goes by connections, since a pooler keeps a portal from holding a lock. Every portal has some.
func (t target) awaitAlone(ctx context.Context) error {
	for deadline := time.Now().Add(leaveTime); ; {
		others, err := texts(ctx, t.pool, `
			SELECT DISTINCT format('%L from %s', application_name, coalesce(host(client_addr), 'this host')) FROM pg_stat_activity
			WHERE datname = current_database() AND application_name <> $1 AND coalesce(backend_type, 'client backend') = 'client backend'
			  AND (usename = session_user OR application_name = 'berth') ORDER BY 1`, ownName)
		if err != nil || len(others) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w by %s: stop every portal, and any pooler such as PgBouncer", ErrInUse, strings.Join(others, ", "))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(leavePoll):
		}
	}
}

var createExtension = regexp.MustCompile(`(?m)^CREATE EXTENSION IF NOT EXISTS \w+`)

// prepare makes an empty stage. Extensions are made beforehand where they are to stay, since only a superuser could move them.
func prepare(ctx context.Context, tx pgx.Tx) error {
	statements := []string{"DROP SCHEMA IF EXISTS " + stage + " CASCADE", "CREATE SCHEMA " + stage}
	names, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	for _, name := range names {
		text, err := fs.ReadFile(migrations.Files, name)
		if err != nil {
			return err
		}
		statements = append(statements, createExtension.FindAllString(string(text), -1)...)
	}
	return execAll(ctx, tx, statements...)
}

// swap moves objects, not the schemas, so that home keeps its owner, grants and extensions.
func (t target) swap(ctx context.Context, tx pgx.Tx) error {
	if err := execAll(ctx, tx, exactText, "CREATE SCHEMA "+replaced); err != nil {
		return err
	}
	ours, err := isBerths(ctx, tx)
	if err == nil && ours {
		err = move(ctx, tx, t.home, replaced)
	}
	if err == nil {
		err = move(ctx, tx, stage, t.home)
	}
	if err != nil {
		return err
	}
	// Without CASCADE, the second fails if a migration has made a kind of object that move does not know.
	return execAll(ctx, tx, "DROP SCHEMA "+replaced+" CASCADE", "DROP SCHEMA "+stage)
}

// move leaves out what belongs to an extension, and what follows its table or type.
func move(ctx context.Context, tx pgx.Tx, from, to string) error {
	statements, err := texts(ctx, tx, `
		SELECT format('ALTER %s %s SET SCHEMA %I', CASE o.type WHEN 'statistics object' THEN 'statistics' ELSE o.type END, o.identity, $2::text)
		FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
		WHERE d.refclassid = 'pg_namespace'::regclass AND d.refobjid = (SELECT oid FROM pg_namespace WHERE nspname = $1)
		  AND d.deptype = 'n' AND o.type <> 'extension' AND NOT EXISTS (
			SELECT FROM pg_depend part WHERE part.classid = d.classid AND part.objid = d.objid AND part.objsubid = 0
			AND (part.deptype IN ('e', 'i') OR part.deptype = 'a' AND o.type = 'sequence'))
		ORDER BY o.type NOT IN ('function', 'procedure', 'aggregate')`, from, to)
	if err != nil {
		return fmt.Errorf("list what the schema %s holds: %w", from, err)
	}
	return execAll(ctx, tx, statements...)
}
