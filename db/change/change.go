// Package change runs one operation's transaction, with its audit events and
// the jobs that it enqueues: all of it happens, or none.
package change

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/berth-gpu/berth/db/auditdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Postgres error codes that the portal acts on.
const (
	deadlock           = "40P01"
	exclusionViolation = "23P01"
	uniqueViolation    = "23505"
	// These two begin a class of codes.
	dataException      = "22"
	integrityViolation = "23"
)

const deadlockAttempts = 4

// DB is what features reach the database and the clock through.
// Reads that change nothing use the pool directly.
type DB struct {
	*pgxpool.Pool
	clock  func() time.Time
	jobs   *river.Client[pgx.Tx]
	memory sync.Map
}

// New wraps a pool whose schema is up to date.
func New(pool *pgxpool.Pool, clock func() time.Time) (*DB, error) {
	jobs, err := river.NewClient(riverpgxv5.New(pool), &river.Config{})
	if err != nil {
		return nil, fmt.Errorf("make the job client: %w", err)
	}
	return &DB{Pool: pool, clock: clock, jobs: jobs}, nil
}

// Now reads the clock, in the whole seconds that everything is counted in.
func (d *DB) Now() time.Time {
	return d.clock().UTC().Truncate(time.Second)
}

// Tx is one operation's transaction.
type Tx struct {
	pgx.Tx
	Actor access.Actor

	db     *DB
	action string
	now    time.Time
	// audited are written together, before the commit.
	audited []auditdb.InsertEventsParams
	atEnd   []func(panicked bool)
}

// Now is the operation's one timestamp. The first call reads the clock, so
// take locks first: then times never run backwards among a lock's holders.
func (t *Tx) Now() time.Time {
	if t.now.IsZero() {
		t.now = t.db.Now()
	}
	return t.now
}

// Enqueue adds a job, which exists only if the transaction commits.
// A zero time means at once.
func (t *Tx) Enqueue(ctx context.Context, args river.JobArgs, at time.Time) error {
	if _, err := t.db.jobs.InsertTx(ctx, t.Tx, args, &river.InsertOpts{ScheduledAt: at}); err != nil {
		return fmt.Errorf("enqueue %s: %w", args.Kind(), err)
	}
	return nil
}

// Do runs fn in a transaction and commits it. The action, such as
// "booking.create", names the operation in the audit log. After a deadlock fn
// runs again, so it must have no effect outside the transaction. If fn denies
// the actor, that is audited after the rollback. Every change passes here, so
// this is where a token is held to its scope.
func (d *DB) Do(ctx context.Context, actor access.Actor, action string, fn func(*Tx) error) error {
	if err := actor.RequireScope(action); err != nil {
		return d.Check(ctx, actor, action, err)
	}
	return d.run(ctx, actor, action, fn, (*Tx).commit)
}

// DryRun is Do, rolled back.
func (d *DB) DryRun(ctx context.Context, actor access.Actor, action string, fn func(*Tx) error) error {
	return d.run(ctx, actor, action, fn, (*Tx).Rollback)
}

type ending func(*Tx, context.Context) error

func (t *Tx) commit(ctx context.Context) error {
	if err := t.writeAudit(ctx); err != nil {
		return err
	}
	return t.Commit(ctx)
}

func (d *DB) run(ctx context.Context, actor access.Actor, action string, fn func(*Tx) error, end ending) error {
	var err error
	for range deadlockAttempts {
		if err = d.attempt(ctx, actor, action, fn, end); !hasCode(err, deadlock) {
			break
		}
	}
	if hasCode(err, exclusionViolation) {
		return fmt.Errorf("%w: %w", problem.New(problem.Conflict, "Those GPUs are taken at that time."), err)
	}
	return d.Check(ctx, actor, action, err)
}

func (d *DB) attempt(ctx context.Context, actor access.Actor, action string, fn func(*Tx) error, end ending) error {
	begun, err := d.Begin(ctx)
	if err != nil {
		return fmt.Errorf("begin %s: %w", action, err)
	}
	tx, panicked := &Tx{Tx: begun, Actor: actor, db: d, action: action}, true
	defer func() {
		for _, fn := range tx.atEnd {
			fn(panicked)
		}
		// After a commit this does nothing; after an error, that error matters more.
		_ = tx.Rollback(context.WithoutCancel(ctx))
	}()

	err = fn(tx)
	if panicked = false; err != nil {
		return err
	}
	return end(tx, ctx)
}

// IsDuplicate reports whether err is the violation of a unique index.
func IsDuplicate(err error) bool { return hasCode(err, uniqueViolation) }

// IsRejected reports whether Postgres has refused some data, as opposed to failing.
func IsRejected(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(pgErr.Code, dataException) || strings.HasPrefix(pgErr.Code, integrityViolation))
}

// IsMissing reports whether err is a query's finding no row.
func IsMissing(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// NullID is an id as a column has it: null for zero.
func NullID(id int64) *int64 {
	if id == 0 {
		return nil
	}
	return &id
}

// ID is the opposite of NullID.
func ID(column *int64) int64 {
	if column == nil {
		return 0
	}
	return *column
}

func hasCode(err error, code string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == code
}

// Snapshot runs reads that must agree with each other. It takes no locks.
func (d *DB) Snapshot(ctx context.Context, fn func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, d, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, fn)
}

// Check audits err if it is a denial, and returns it. It is for reads, which
// have no transaction of their own to do that.
func (d *DB) Check(ctx context.Context, actor access.Actor, action string, err error) error {
	if problem.Is(err, problem.Forbidden) {
		return auditedError{errors.Join(err, d.auditDenial(ctx, actor, action, err))}
	}
	return err
}

// ReuseQueryPlans has Postgres plan the transaction's queries once for all values. It is for one whose queries find
// a few rows by a list of keys: Postgres would plan those anew each time, which takes longer than running them.
func (t *Tx) ReuseQueryPlans(ctx context.Context) error {
	if _, err := t.Exec(ctx, "SET LOCAL plan_cache_mode = force_generic_plan"); err != nil {
		return fmt.Errorf("have query plans reused: %w", err)
	}
	return nil
}
