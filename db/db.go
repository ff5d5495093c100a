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
	config, err := configure(url)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("make the connection pool: %w", err)
	}
	if err := checkServer(ctx, pool); err != nil {
		pool.Close()
		address := net.JoinHostPort(config.ConnConfig.Host, strconv.Itoa(int(config.ConnConfig.Port)))
		return nil, fmt.Errorf("cannot use Postgres at %s: %w", address, err)
	}
	return pool, nil
}

func configure(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || strings.TrimSpace(url) == "" {
		return nil, errBadURL
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = max(config.MaxConns, leastConnections)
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
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		scanAsUTC(conn.TypeMap())
		// Large tables make Postgres compile queries that take a millisecond, for a quarter of a second.
		// PgBouncer would refuse this as a parameter of the connection.
		_, err := conn.Exec(ctx, "SET jit = off")
		return err
	}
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

func checkServer(ctx context.Context, pool *pgxpool.Pool) error {
	var major int
	if err := pool.QueryRow(ctx, "SELECT current_setting('server_version_num')::int / 10000").Scan(&major); err != nil {
		return err
	}
	if major < oldestPostgres {
		return fmt.Errorf("it is version %d, and Berth needs %d or later", major, oldestPostgres)
	}
	return nil
}
