package db

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	probeEvery = time.Second
	// The database is away if it answers neither a ping nor, after that, a new connection.
	pingTimeout, reconnectTimeout = 2 * time.Second, 3 * time.Second
	// longGap between two answers means that this process has not been running.
	longGap = 10 * time.Second
	// deadAfter ends a connection that has been dropped without a word while new ones work, as by a firewall.
	deadAfter = 30 * time.Second

	tooManyConnections = "53300"
)

var dialer = net.Dialer{
	KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: deadAfter / 2, Interval: deadAfter / 6, Count: 3},
	Control:         limitUnacknowledged,
}

// ErrAway is what a Link's queries fail with while the database does not answer.
var ErrAway = errors.New("the database does not answer")

// Link is a pool that never waits for a database that is away. A database that has
// gone silent would hold each query until TCP gives up, which takes a quarter of an hour.
// So the link probes it, on a connection that a busy pool cannot delay. When that fails it
// closes every connection, in use or not, and refuses new ones until a probe succeeds.
type Link struct {
	*pgxpool.Pool

	probe   *pgconn.Config
	conn    *pgconn.PgConn
	stop    context.CancelFunc
	watched sync.WaitGroup

	mu sync.Mutex
	// present ends when the database goes away, and is replaced when it is back.
	present context.Context
	sever   context.CancelFunc
}

// Connect is Open for a portal, which must then call Watch.
func Connect(ctx context.Context, url string) (*Link, error) {
	config, err := prepare(ctx, url)
	if err != nil {
		return nil, err
	}
	l := &Link{probe: config.ConnConfig.Config.Copy(), stop: func() {}}
	l.present, l.sever = context.WithCancel(context.Background())
	config.ConnConfig.DialFunc = l.dial
	if l.Pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	return l, nil
}

// Watch starts the probing, which goes on until Close. It calls resumed when the database is
// back, before any query goes through, and when this process has been suspended.
func (l *Link) Watch(log *slog.Logger, resumed func()) {
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	l.watched.Go(func() {
		defer l.hangUp()
		// Without the monotonic reading, time for which the machine was suspended counts.
		for answered := time.Now().Round(0); ; {
			err := l.ask(ctx)
			if ctx.Err() != nil {
				return
			}
			if err == nil {
				if l.Err() != nil || time.Since(answered) > longGap {
					resumed()
				}
				answered = time.Now().Round(0)
			}
			l.note(log, err)
			select {
			case <-time.After(probeEvery):
			case <-ctx.Done():
				return
			}
		}
	})
}

// Err is ErrAway while the database is, and else nil. It does not wait.
func (l *Link) Err() error {
	if l.current().Err() != nil {
		return ErrAway
	}
	return nil
}

// Close closes the pool. The probing outlasts that, so that a silent database cannot hold it up.
func (l *Link) Close() {
	l.Pool.Close()
	l.stop()
	l.watched.Wait()
}

func (l *Link) current() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.present
}

func (l *Link) note(log *slog.Logger, failure error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch wasAway := l.present.Err() != nil; {
	case failure != nil && !wasAway:
		log.Error("the database is away; answering 503 until it is back", "error", failure)
		l.sever()
		l.Reset()
	case failure == nil && wasAway:
		log.Info("the database is back")
		l.present, l.sever = context.WithCancel(context.Background())
	}
}

func (l *Link) ask(ctx context.Context) error {
	if l.conn != nil {
		limited, cancel := context.WithTimeout(ctx, pingTimeout)
		defer cancel()
		if l.conn.Ping(limited) == nil {
			return nil
		}
		l.hangUp()
	}
	limited, cancel := context.WithTimeout(ctx, reconnectTimeout)
	defer cancel()
	conn, err := pgconn.ConnectConfig(limited, l.probe)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == tooManyConnections {
		return nil // It is there, and the connections that the pool has are good.
	} else if err != nil {
		return err
	}
	// PgBouncer lets a client in without a server behind it.
	l.conn = conn
	if err = conn.Ping(limited); err != nil {
		l.hangUp()
	}
	return err
}

func (l *Link) hangUp() {
	if l.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
		defer cancel()
		_ = l.conn.Close(ctx) // It is closed even if the goodbye fails.
		l.conn = nil
	}
}

func (l *Link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	present := l.current()
	if present.Err() != nil {
		return nil, ErrAway
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(present, cancel)()
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return tiedConn{conn, context.AfterFunc(present, func() { _ = conn.Close() })}, nil
}

// tiedConn is closed when the database goes away.
type tiedConn struct {
	net.Conn
	untie func() bool
}

func (c tiedConn) Close() error {
	c.untie()
	return c.Conn.Close()
}
