package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	migrationLock = 0x6265727468 // "berth"
	lockRetry     = 100 * time.Millisecond
)

// LockSchema keeps others from migrating, and so any portal from starting, until unlock is called.
// It holds an advisory lock in a transaction of its own. That works through
// PgBouncer, and takes no connection from a pool that may have only one.
func LockSchema(ctx context.Context, pool *pgxpool.Pool) (unlock func(), err error) {
	conn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	// Closing the connection ends the transaction, and so the lock.
	unlock = func() { _ = conn.Close(context.WithoutCancel(ctx)) }
	if err := awaitLock(ctx, conn); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// awaitLock polls, because a statement that waited would hold a snapshot, and
// the migrating portal's CREATE INDEX CONCURRENTLY would wait for that in turn.
func awaitLock(ctx context.Context, conn *pgx.Conn) error {
	const begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0"
	for {
		if _, err := conn.Exec(ctx, begin); err != nil {
			return err
		}
		var locked bool
		err := conn.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock($1)", pgx.QueryExecModeSimpleProtocol, migrationLock).Scan(&locked)
		if err != nil || locked {
			return err
		}
		// Behind PgBouncer an open transaction keeps a server connection, which the migrating portal may need.
		if _, err := conn.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockRetry):
		}
	}
}
