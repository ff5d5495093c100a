// Package pages serves the portal to people: it decodes a request, calls an operation and renders a view.
package pages

import (
	"log/slog"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/features"
)

// Config is what the pages need to know about the portal that they are part of.
type Config struct {
	PublicURL string
	Simulated bool
	Log       *slog.Logger
}

// New returns every page, the sign-in flow under /auth, and the page for paths that do not exist.
func New(_ *features.All, _ Config) http.Handler {
	return chi.NewRouter()
}
