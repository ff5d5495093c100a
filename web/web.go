// Package web is the portal's router: what is mounted where, and the middleware that every request passes.
package web

import (
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/handlers/pages"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/web/static"
)

// maxFormBytes bounds the body of a request to a page. The API's routes have bounds of their own.
const maxFormBytes = 1 << 20

// compressible are the types of text that the portal sends.
var compressible = []string{"text/*", "application/json", "application/problem+json", "application/yaml", "image/svg+xml"}

// Config is what the router needs besides the features.
type Config struct {
	PublicURL string
	Version   string
	// Metrics is set by a caller who adds to them, or serves them elsewhere too.
	Metrics *Metrics
	// Simulated has every page say that the fleet is.
	Simulated bool
	Log       *slog.Logger
	// Ready says why the portal should be sent no requests. Without it, /readyz asks the database.
	Ready func(context.Context) error
}

// New returns the handler of the whole portal.
func New(f *features.All, config Config) (http.Handler, error) {
	public, err := url.Parse(config.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("read the public URL: %w", err)
	}
	// A proxy may have changed Host, so the portal's own origin is named as well.
	crossSite := http.NewCrossOriginProtection()
	if err := crossSite.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
		return nil, fmt.Errorf("trust the public URL: %w", err)
	}
	crossSite.SetDenyHandler(pages.CrossSite())
	metrics := config.Metrics
	if metrics == nil {
		metrics = NewMetrics(f, config.Version, config.Log)
	}
	if config.Ready == nil {
		config.Ready = f.Ops.Ready
	}

	router := chi.NewRouter()
	router.Use(awaitUploads, identify, observe(config.Log, metrics), recoverPanic(config.Log), secureHeaders(public.Scheme == "https"))
	router.Use(newLanes(f.Fleet.NoteShed).admit, noteClient(f))
	router.Use(middleware.Compress(gzip.BestSpeed, compressible...))
	router.Get("/healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	router.Get("/readyz", ready(config.Ready))
	router.Get("/metrics", metrics.serve)
	router.Handle("/static/*", static.Handler())
	// The API takes no cookies, so another site gains nothing by calling it.
	router.Mount(api.Root, api.New(f, config.Version, config.Log))
	router.With(crossSite.Handler, limitForms).
		Mount("/", pages.New(f, pages.Config{PublicURL: config.PublicURL, Simulated: config.Simulated, Log: config.Log}))
	return router, nil
}

// noteClient tells the limits per address where a request comes from.
func noteClient(f *features.All) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(w, r.WithContext(f.Auth.WithClient(r.Context(), r.RemoteAddr, r.Header.Values("X-Forwarded-For"))))
		})
	}
}

func ready(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
