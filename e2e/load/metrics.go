package main

import "context"

// measureMetrics scrapes the portal as Prometheus would, with a token.
func measureMetrics(ctx context.Context, h *harness) error {
	h.table("A scrape", "Page", "As", "First", "Then", "p50", "p95", "Size", "Portal's CPU", "Postgres's CPU")
	return h.measurePage(ctx, page{"/metrics", "admin", bearer(h.AdminToken)})
}
