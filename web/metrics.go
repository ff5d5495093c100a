package web

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/singleflight"

	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/features"
)

// readLimit is below the ten seconds for which Prometheus waits by default.
const readLimit = 8 * time.Second

// Metrics answers Prometheus, with figures of this process, and of the site. Those of the site are read
// from the database at each scrape, and so every portal has the same.
type Metrics struct {
	// Process takes more metrics of this process.
	Process *prometheus.Registry

	features *features.All
	log      *slog.Logger
	requests *prometheus.HistogramVec
	reads    singleflight.Group
}

// NewMetrics makes the metrics of a portal.
func NewMetrics(f *features.All, version string, log *slog.Logger) *Metrics {
	m := &Metrics{Process: prometheus.NewRegistry(), features: f, log: log}
	m.Process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	gauge(m.Process, "berth_build_info", "1, with the portal's version.", "version").WithLabelValues(version).Set(1)
	m.requests = promauto.With(m.Process).NewHistogramVec(prometheus.HistogramOpts{
		Name: "berth_http_request_duration_seconds", Help: "How long requests took, by route and status.",
	}, []string{"route", "status"})
	return m
}

func (m *Metrics) observe(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// serve takes the token of anyone who may see the fleet, such as a service account's.
func (m *Metrics) serve(w http.ResponseWriter, r *http.Request) {
	actor, err := api.Authenticate(r.Context(), m.features, r.Header.Get("Authorization"))
	var site prometheus.Gatherer
	if err == nil {
		site, err = readSite(r.Context(), m.features, actor)
	}
	if err != nil {
		p := problem.From(err)
		http.Error(w, p.Message, p.Code.Status())
		return
	}
	m.send(w, r, site)
}

// WithoutToken is for an address that only the monitor reaches. It answers while the
// database is away too. Scrapes that overlap share one reading, so they take one connection at most.
func (m *Metrics) WithoutToken() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		read, err, _ := m.reads.Do("", func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), readLimit)
			defer cancel()
			return readSite(ctx, m.features, access.AsSystem())
		})
		if err != nil {
			m.log.WarnContext(r.Context(), "cannot read the site's metrics", "error", err)
		}
		site, _ := read.(prometheus.Gatherer)
		m.send(w, r, site)
	})
}

// send takes a nil site for one that could not be read.
func (m *Metrics) send(w http.ResponseWriter, r *http.Request, site prometheus.Gatherer) {
	scrape := prometheus.NewRegistry()
	gauge(scrape, "berth_database_up", "1 if this scrape could read the database.").WithLabelValues().Set(oneIf(site != nil))
	all := prometheus.Gatherers{m.Process, scrape}
	if site != nil {
		all = append(all, site)
	}
	promhttp.HandlerFor(all, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func gauge(in *prometheus.Registry, name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(in).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

func oneIf(so bool) float64 {
	if so {
		return 1
	}
	return 0
}
