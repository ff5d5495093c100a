package web

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/elastic"
	"github.com/berth-gpu/berth/internal/planning/insight"
)

type metrics struct {
	features *features.All
	process  *prometheus.Registry
	requests *prometheus.HistogramVec
}

func newMetrics(f *features.All) *metrics {
	m := &metrics{features: f, process: prometheus.NewRegistry(), requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "berth_http_request_duration_seconds", Help: "How long requests took, by route and status.",
	}, []string{"route", "status"})}
	m.process.MustRegister(m.requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) observe(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// serve takes the token of anyone who may see the fleet, such as a service account's.
func (m *metrics) serve(w http.ResponseWriter, r *http.Request) {
	actor, err := api.Authenticate(r.Context(), m.features, r.Header.Get("Authorization"))
	var pools []insight.Pool
	if err == nil {
		pools, err = m.features.Insight.Pools(r.Context(), actor)
	}
	var elastics []elastic.Pool
	if err == nil {
		elastics, err = m.features.Elastic.Pools(r.Context(), actor)
	}
	if err != nil {
		p := problem.From(err)
		http.Error(w, p.Message, p.Code.Status())
		return
	}
	promhttp.HandlerFor(prometheus.Gatherers{m.process, poolMetrics(pools), elasticMetrics(elastics)}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func poolMetrics(pools []insight.Pool) prometheus.Gatherer {
	gpus := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "berth_gpus", Help: "GPUs by pool and state."}, []string{"pool", "state"})
	queued := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "berth_queued_bookings", Help: "Bookings that wait, by pool."}, []string{"pool"})
	for _, pool := range pools {
		for _, state := range span.States {
			gpus.WithLabelValues(pool.Name, string(state)).Set(float64(pool.States[state]))
		}
		queued.WithLabelValues(pool.Name).Set(float64(pool.Waiting))
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(gpus, queued)
	return registry
}

func elasticMetrics(pools []elastic.Pool) prometheus.Gatherer {
	wanted := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "berth_elastic_nodes_wanted", Help: "Nodes that an elastic pool wants in service."}, []string{"pool"})
	serving := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "berth_elastic_nodes_serving", Help: "Nodes that it has in service."}, []string{"pool"})
	removable := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "berth_elastic_node_removable", Help: "1 for each node that is offered for removal."}, []string{"pool", "node"})
	for _, pool := range pools {
		wanted.WithLabelValues(pool.Name).Set(float64(pool.Wanted))
		serving.WithLabelValues(pool.Name).Set(float64(pool.Serving()))
		for _, node := range pool.Named(elastic.Removable) {
			removable.WithLabelValues(pool.Name, node).Set(1)
		}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(wanted, serving, removable)
	return registry
}
