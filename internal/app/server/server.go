// Package server wires a portal together from its settings, and runs it.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/jobs"
	"github.com/berth-gpu/berth/web"
)

// Options are what a program decides about its portal, and no setting can.
type Options struct {
	Version   string
	Simulated bool
	Log       io.Writer
	// Patient has queries wait for a stalled database, in place of failing, until Watch is called.
	Patient bool
}

// Portal is a portal whose address is bound and whose database is ready.
type Portal struct {
	// URL is its public URL.
	URL      string
	DB       *change.DB
	Features *features.All
	Log      *slog.Logger

	options  Options
	jobLog   *slog.Logger
	metrics  *web.Metrics
	listener net.Listener
	closers  []func() error

	link      *db.Link
	stopDelay time.Duration
	stopping  atomic.Bool
	// postgresEnded is nil unless the server is the embedded one.
	postgresEnded <-chan struct{}
}

// Listen binds the settings' address, and says under which URL it is reached.
func Listen(ctx context.Context, s Settings) (net.Listener, string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Listen)
	if err != nil {
		return nil, "", fmt.Errorf("BERTH_LISTEN: %w", err)
	}
	// The port is the listener's, since the setting may have left it to the system.
	host, _, _ := net.SplitHostPort(s.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	addr, _ := listener.Addr().(*net.TCPAddr)
	return listener, cmp.Or(s.URL, "http://"+net.JoinHostPort(host, strconv.Itoa(addr.Port))), nil
}

// Open starts the database if need be, and migrates it. The portal takes over
// the listener, and must be closed.
func Open(ctx context.Context, s Settings, listener net.Listener, url string, options Options) (_ *Portal, err error) {
	p := &Portal{URL: url, options: options, listener: listener, stopDelay: s.StopDelay}
	p.Log = s.logger(options.Log, s.LogLevel)
	// River says at info level that it has started, every time; that is noise here.
	p.jobLog = s.logger(options.Log, max(s.LogLevel, slog.LevelWarn))
	p.closers = append(p.closers, func() error {
		// Serving has mostly closed it already.
		_ = listener.Close()
		return nil
	})
	defer func() {
		if err != nil {
			err = errors.Join(err, p.Close())
		}
	}()

	certificate, err := p.secure(s.TLS)
	if err != nil {
		return nil, err
	}
	databaseURL, setting := s.DatabaseURL, "BERTH_DATABASE_URL"
	if databaseURL == "" {
		dir := s.dataDir()
		embedded, err := localpg.Start(ctx, localpg.Options{Dir: dir, BinDir: s.PostgresBin})
		if err != nil {
			return nil, fmt.Errorf("start the embedded Postgres (BERTH_DATA_DIR is %s): %w", dir, err)
		}
		p.closers = append(p.closers, embedded.Stop)
		p.postgresEnded = embedded.Ended()
		databaseURL, setting = embedded.URL(), "the embedded Postgres"
		p.Log.InfoContext(ctx, "started the embedded Postgres", "dir", dir)
	}
	if p.link, err = db.Connect(ctx, databaseURL); err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	p.closers = append(p.closers, func() error {
		p.link.Close()
		return nil
	})
	if err := db.Migrate(ctx, p.link.Pool); err != nil {
		return nil, err
	}
	if p.DB, err = change.New(p.link.Pool, time.Now); err != nil {
		return nil, err
	}
	s.SignIn.PublicURL = url
	p.Features = features.New(p.DB, s.SignIn, s.Mail)
	if !options.Patient {
		p.Watch()
	}
	if err := p.monitor(ctx, s.MetricsListen, certificate); err != nil {
		return nil, err
	}
	return p, nil
}

// Watch ends the patience of Options.Patient. It is called once, and not during Close.
func (p *Portal) Watch() { p.link.Watch(p.Log, p.Features.ListenAnew) }

// Serve answers requests and runs jobs until ctx ends, and then lets both finish.
func (p *Portal) Serve(ctx context.Context) error {
	handler, err := web.New(p.Features, web.Config{
		PublicURL: p.URL, Version: p.options.Version, Simulated: p.options.Simulated, Metrics: p.metrics, Log: p.Log, Ready: p.ready,
	})
	if err != nil {
		return err
	}
	workers, err := jobs.NewClient(p.DB.Pool, p.Features, p.jobLog)
	if err != nil {
		return err
	}
	defer p.timeJobs(workers)()
	// Cancelling the context given to Start would abort running jobs.
	if err := workers.Start(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("start the jobs: %w", err)
	}
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(p.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(p.listener) }()
	select {
	case err = <-failed:
	case <-p.postgresEnded:
		err = errPostgresEnded
	case <-ctx.Done():
	}
	return errors.Join(err, p.drain(ctx, server, workers))
}

// Close lets go of the database, and stops it if it is the embedded one.
func (p *Portal) Close() error {
	var errs []error
	for _, closer := range slices.Backward(p.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// Run is a whole life of a portal.
func Run(ctx context.Context, s Settings, options Options) (err error) {
	listener, url, err := Listen(ctx, s)
	if err != nil {
		return err
	}
	portal, err := Open(ctx, s, listener, url, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, portal.Close()) }()
	portal.Log.InfoContext(ctx, "serving", "url", url, "listen", listener.Addr().String(), "version", options.Version)
	if !portal.Features.Auth.Configured() {
		portal.Log.WarnContext(ctx, "nobody can sign in until BERTH_OIDC_ISSUER, BERTH_OIDC_CLIENT_ID and BERTH_OIDC_CLIENT_SECRET are set; tokens work")
	}
	return portal.Serve(ctx)
}
