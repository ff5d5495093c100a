// Package db connects to Postgres and keeps its schema up to date.
package db

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	leastConnections = 16
	connectTimeout   = 10 * time.Second
	oldestPostgres   = 15
	// keepAlive has Postgres drop the locks of a portal whose machine has vanished in half a minute, not two hours.
	keepAlive = "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
	// Beside large tables, Postgres would compile queries that take a millisecond for a quarter of a second.
	noJIT = "SET jit = off"
)

// The driver's own message quotes the URL, and cannot always find the password
// in a malformed one, so it is never passed on.
var errBadURL = errors.New("the database URL is not valid: it should look like " +
	"postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=require, with special characters " +
	"in the password percent-encoded, and any certificate files that it names readable")

// Open connects to the database at url, and checks that it answers. The pool
// has at least 16 connections unless the URL sets pool_max_conns. Timestamps
// are read as UTC. No error holds the password.
func Open(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := prepare(ctx, url)
	if err != nil {
		return nil, err
	}
	return pgxpool.NewWithConfig(ctx, config)
}

// prepare makes the pool's configuration, to suit the server that answers.
func prepare(ctx context.Context, url string) (*pgxpool.Config, error) {
	config, err := configure(url)
	if err != nil {
		return nil, err
	}
	conn := config.ConnConfig
	pooled, err := checkServer(ctx, conn)
	if err != nil {
		return nil, fmt.Errorf("cannot use Postgres at %s: %w", net.JoinHostPort(conn.Host, strconv.Itoa(int(conn.Port))), err)
	}
	if pooled {
		// A named statement would stay behind on a server connection that the next transaction does not get.
		conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) (err error) {
		scanAsUTC(conn.TypeMap())
		if !pooled {
			_, err = conn.Exec(ctx, keepAlive+"; "+noJIT)
		}
		return err
	}
	return config, nil
}

func configure(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || strings.TrimSpace(url) == "" {
		return nil, errBadURL
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = max(config.MaxConns, leastConnections)
	}
	if config.PingTimeout == 0 {
		config.PingTimeout = pingTimeout
	}
	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "berth"
	}
	// Date arithmetic in SQL must not depend on how the server was set up.
	conn.RuntimeParams["timezone"] = "UTC"
	return config, nil
}

// scanAsUTC replaces the types that hold timestamps, which otherwise scan in
// the process's local zone.
func scanAsUTC(types *pgtype.Map) {
	instant := &pgtype.Type{Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC}}
	interval := &pgtype.Type{Name: "tstzrange", OID: pgtype.TstzrangeOID, Codec: &pgtype.RangeCodec{ElementType: instant}}
	types.RegisterTypes([]*pgtype.Type{
		instant,
		interval,
		{Name: "_timestamptz", OID: pgtype.TimestamptzArrayOID, Codec: &pgtype.ArrayCodec{ElementType: instant}},
		{Name: "_tstzrange", OID: pgtype.TstzrangeArrayOID, Codec: &pgtype.ArrayCodec{ElementType: interval}},
		{Name: "tstzmultirange", OID: pgtype.TstzmultirangeOID, Codec: &pgtype.MultirangeCodec{ElementType: interval}},
	})
}

// checkServer also finds out whether a pooler stands in between: it makes up the process id that it greets a client with.
func checkServer(ctx context.Context, config *pgx.ConnConfig) (pooled bool, err error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	var major, pid int64
	const ask = "SELECT current_setting('server_version_num')::int / 10000, pg_backend_pid()"
	if err := conn.QueryRow(ctx, ask, pgx.QueryExecModeSimpleProtocol).Scan(&major, &pid); err != nil {
		return false, err
	}
	if major < oldestPostgres {
		return false, fmt.Errorf("it is version %d, and Berth needs %d or later", major, oldestPostgres)
	}
	return pid != int64(conn.PgConn().PID()), nil
}
