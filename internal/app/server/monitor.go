package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/riverqueue/river"

	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/web"
)

func (s Settings) logger(to io.Writer, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if s.LogJSON {
		return slog.New(web.WithRequestIDs(slog.NewJSONHandler(to, options)))
	}
	return slog.New(web.WithRequestIDs(slog.NewTextHandler(to, options)))
}

// monitor makes the portal's metrics. With an address, it serves them there until the portal is closed.
func (p *Portal) monitor(ctx context.Context, address string, certificate *certificate) error {
	p.metrics = web.NewMetrics(p.Features, p.options.Version, p.Log)
	add, pool := promauto.With(p.metrics.Process), p.DB.Pool
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "berth_database_connections_in_use", Help: "Connections that this portal is using."},
		func() float64 { return float64(pool.Stat().AcquiredConns()) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "berth_database_connections_max", Help: "Connections that it may open."},
		func() float64 { return float64(pool.Stat().MaxConns()) })
	add.NewCounterFunc(prometheus.CounterOpts{Name: "berth_database_wait_seconds_total", Help: "Time spent waiting for a connection."},
		func() float64 { return pool.Stat().EmptyAcquireWaitTime().Seconds() })
	if certificate != nil {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: "berth_tls_certificate_expiry_timestamp_seconds", Help: "When the certificate that it serves expires."},
			func() float64 { return float64(certificate.current().Leaf.NotAfter.Unix()) })
	}
	if address == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("BERTH_METRICS_LISTEN: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", p.metrics.WithoutToken())
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute, WriteTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // If it fails, Prometheus says that the portal is down.
	p.closers = append(p.closers, server.Close)
	p.Log.InfoContext(ctx, "serving metrics without a token", "listen", listener.Addr().String())
	return nil
}

// timeJobs measures the jobs that this portal runs, until stop is called.
func (p *Portal) timeJobs(workers *river.Client[pgx.Tx]) (stop func()) {
	took := promauto.With(p.metrics.Process).NewHistogramVec(prometheus.HistogramOpts{
		Name: "berth_job_duration_seconds", Help: "How long the jobs that this portal ran took, by kind and outcome.",
		Buckets: []float64{0.01, 0.05, 0.25, 1, 5, 15, 60, 300},
	}, []string{"kind", "outcome"})
	events, stop := workers.Subscribe(river.EventKindJobCompleted, river.EventKindJobFailed, river.EventKindJobCancelled, river.EventKindJobSnoozed)
	go func() {
		for event := range events {
			kind := event.Job.Kind
			if sweep := (task.Sweep{}); kind == sweep.Kind() && json.Unmarshal(event.Job.EncodedArgs, &sweep) == nil {
				kind += ":" + sweep.Name
			}
			took.WithLabelValues(kind, strings.TrimPrefix(string(event.Kind), "job_")).Observe(event.JobStats.RunDuration.Seconds())
		}
	}()
	return stop
}
