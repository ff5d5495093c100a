package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// measureReports has the nodes report at the usual rate, and at five times that, while the portal does nothing else but sweep.
func measureReports(ctx context.Context, h *harness) error {
	if h.quiet {
		return errors.New("reports cannot be measured with -quiet")
	}
	defer h.reporter.every.Store(int64(reportEvery))
	if err := h.awaitSpans(ctx); err != nil {
		return err
	}
	h.table(fmt.Sprintf("Reports, reconciled, over %s at each rate", h.window),
		"Each node reports every", "Offered", "Acknowledged", "Portal", "Postgres", "Together", "Oldest dirty mark: at worst", "At the end", "Target")
	for _, rate := range []struct {
		every  time.Duration
		target string
	}{{reportEvery, "under 0.5 cores"}, {reportEvery / 5, "not falling behind"}} {
		h.reporter.every.Store(int64(rate.every))
		// Each node takes up the rate with its next report.
		pause(ctx, reportEvery)
		began, before, acknowledged := time.Now(), h.cpu(), h.reporter.acknowledged.Load()
		var worst, age time.Duration
		for time.Since(began) < h.window && pause(ctx, time.Second) {
			var err error
			if age, err = h.oldestMark(ctx); err != nil {
				return err
			}
			worst = max(worst, age)
		}
		used, took := h.cpu().since(before), time.Since(began).Seconds()
		cores := func(d time.Duration) string { return fmt.Sprintf("%.2f cores", d.Seconds()/took) }
		h.row(rate.every.String(), fmt.Sprintf("%.1f/s", float64(len(h.Nodes))/rate.every.Seconds()),
			fmt.Sprintf("%.1f/s", float64(h.reporter.acknowledged.Load()-acknowledged)/took),
			cores(used.portal), cores(used.postgres), cores(used.portal+used.postgres), worst.String(), age.String(), rate.target)
	}
	return ctx.Err()
}

// oldestMark is how far back the spans are out of date. A report is as old as it is long when it comes, and then waits for a sweep.
func (h *harness) oldestMark(ctx context.Context) (time.Duration, error) {
	now, oldest := time.Now(), time.Time{}
	err := h.db.QueryRow(ctx, "SELECT least(min(from_at), $1) FROM dirty_gpus", now).Scan(&oldest)
	return now.Sub(oldest).Round(time.Second), err
}

// awaitSpans lets the portal catch up on the time for which the site has stood still.
func (h *harness) awaitSpans(ctx context.Context) error {
	const patience = 2 * time.Minute
	for began := time.Now(); pause(ctx, reportEvery); {
		if age, err := h.oldestMark(ctx); err != nil || age < time.Minute || time.Since(began) > patience {
			return err
		}
	}
	return ctx.Err()
}
