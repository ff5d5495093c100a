package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/usage"
)

const (
	sampleGPUs = 128
	// warmUp is left out, since in it every table gets its first pages, and every booking begins.
	warmUp = 2 * time.Hour
)

// Every table that is not named here counts as kept for good.
var (
	// detail is pruned, or packed, after some time.
	detail = []string{"readings", "packed_host_readings", "hours", "sightings", "process_claims", "messages"}
	// passing has what goes on or waits just now, and does not grow with time.
	passing = []string{"fresh_readings", "fresh_host_readings", "open_spans", "accruals", "dirty_gpus", "dirty_hours", "dirty_days", "plan_changes", "promises"}
	// rewritten are the other tables whose rows keep changing.
	rewritten = []string{
		"spans", "hours", "line_sums", "subtotals", "charged_days", "span_hours", "team_energy", "summed", "peaks_summed", "bookings", "runs", "gpus", "nodes",
		"borrowing", "demand_hours",
	}
)

// sizes has the bytes of each table, with its indexes.
type sizes map[string]float64

// sample is a small site on a clock of its own, in a database of its own.
type sample struct {
	*builder
	agents []sampleAgent
}

type sampleAgent struct {
	*sim.Reporter
	actor access.Actor
}

// measureStorage plays a day on a sample, and sees by how much each table grows, with its indexes.
func measureStorage(ctx context.Context, h *harness) (err error) {
	const name = "storage_sample"
	for _, sql := range []string{"DROP DATABASE IF EXISTS " + name, "CREATE DATABASE " + name} {
		if _, err := h.db.Exec(ctx, sql); err != nil {
			return err
		}
	}
	config := h.db.Config()
	config.ConnConfig.Database, config.ConnConfig.RuntimeParams["synchronous_commit"] = name, "off"
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		pool.Close()
		_, dropErr := h.db.Exec(context.WithoutCancel(ctx), "DROP DATABASE "+name)
		err = errors.Join(err, dropErr)
	}()
	s, err := newSample(ctx, pool, min(h.GPUs, sampleGPUs))
	if err != nil {
		return err
	}
	before, after, err := s.playDay(ctx)
	if err != nil {
		return err
	}
	h.printStorage(s.GPUs, before, after)
	peak, err := s.rebuildAll(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(h.out, "\nRebuilding all of that time at once, as after a day's pause, gave the same spans, and took %d MB of heap.\n", peak/1e6)
	return nil
}

func (s sample) playDay(ctx context.Context) (before, after sizes, err error) {
	var played, packed [2]sizes
	// A table's maps take 32 kB at once when it is first vacuumed, and a four-thousandth of its size after that.
	const measure = `SELECT json_object_agg(relname, pg_total_relation_size(relid) - pg_relation_size(relid, 'fsm') - pg_relation_size(relid, 'vm'))
		FROM pg_stat_user_tables`
	for i, length := range []time.Duration{warmUp, 24 * time.Hour} {
		if err := s.play(ctx, length); err != nil {
			return nil, nil, err
		}
		if err := s.db.QueryRow(ctx, measure).Scan(&played[i]); err != nil {
			return nil, nil, err
		}
	}
	// The hourly sums are packed as they would be weeks later: first those of the warm-up, then the day's.
	for i := range packed {
		if err := s.db.Do(ctx, s.admin, "reading.pack", func(tx *change.Tx) error {
			_, err := usage.PackOldestDay(ctx, tx, s.now.Truncate(24*time.Hour))
			return err
		}); err != nil {
			return nil, nil, err
		}
		if err := s.db.QueryRow(ctx, measure).Scan(&packed[i]); err != nil {
			return nil, nil, err
		}
		played[i]["packed_hours"] = packed[i]["packed_hours"]
	}
	return played[0], played[1], nil
}

func (h *harness) printStorage(gpus int, before, after sizes) {
	grown := maps.Clone(after)
	for table := range grown {
		if !slices.Contains(passing, table) {
			grown[table] -= before[table]
		}
	}
	tables := slices.SortedFunc(maps.Keys(grown), func(a, b string) int { return cmp.Or(cmp.Compare(grown[b], grown[a]), cmp.Compare(a, b)) })
	row := func(name, target string, counts func(table string) bool) {
		var total float64
		var parts []string
		for _, table := range tables {
			if kB := grown[table] / 1000 / float64(gpus); counts(table) && kB != 0 {
				total, parts = total+kB, append(parts, fmt.Sprintf("`%s` %.2f", table, kB))
			}
		}
		h.row(name, fmt.Sprintf("%.1f kB", total), strings.Join(parts, "; "), target)
	}
	h.table("Storage", "What", "For each GPU and day", "Of which", "Target")
	row("Detail", "under 100 kB", func(table string) bool { return slices.Contains(detail, table) })
	row("Kept for good: every other table", "under 5 kB", func(table string) bool { return !slices.Contains(detail, table) && !slices.Contains(passing, table) })
	row("Passing through: in all, not for each day, and more if each report has a call of its own", "", func(table string) bool { return slices.Contains(passing, table) })
	fmt.Fprintf(h.out, "\nThe growth of tables and indexes, without their maps of free space, over a simulated day, on a site of %d GPUs with a queue. The portal's own operations took in a report "+
		"for every %s, in calls of %s, after each of which the sweeps and a plain `VACUUM` ran.\n", gpus, reportEvery, ops.SweepHours.Every)
}

func newSample(ctx context.Context, pool *pgxpool.Pool, gpus int) (s sample, err error) {
	if err := db.Migrate(ctx, pool); err != nil {
		return s, err
	}
	// The day that is measured begins ten minutes past midnight, when the hour before has been packed.
	began := time.Now().UTC().Truncate(24 * time.Hour).Add(10*time.Minute - warmUp)
	s.builder = &builder{site: site{GPUs: gpus, BuiltAt: began, AdminToken: newSecret()}, now: began, founded: began, progress: io.Discard}
	if s.db, err = change.New(pool, func() time.Time { return s.now }); err != nil {
		return s, err
	}
	s.All = features.New(s.db, auth.Config{BootstrapToken: s.AdminToken}, notify.SMTP{})
	if s.admin, err = s.Auth.FromBearer(ctx, s.AdminToken); err != nil {
		return s, err
	}
	for _, step := range []func(context.Context) error{s.addTeams, s.addNodes, s.addBookings} {
		if err := step(ctx); err != nil {
			return s, err
		}
	}
	for _, n := range s.Nodes {
		actor, err := s.Auth.FromBearer(ctx, n.Token)
		if err != nil {
			return s, err
		}
		s.agents = append(s.agents, sampleAgent{reporterOf(n, began), actor})
	}
	return s, nil
}

func (s sample) play(ctx context.Context, length time.Duration) error {
	for end := s.now.Add(length); s.now.Before(end); {
		from := s.now
		s.now = from.Add(ops.SweepHours.Every)
		for _, a := range s.agents {
			var reports []wire.Report
			for at := from; at.Before(s.now); at = at.Add(reportEvery) {
				reports = append(reports, a.Report(at, at.Add(reportEvery)))
			}
			answer, err := s.Checkins.Report(ctx, a.actor, reports)
			if err != nil {
				return err
			}
			a.Observe(answer)
		}
		for _, sweep := range []func(context.Context, access.Actor) error{
			s.Schedule.Tidy, s.Spans.Rebuild, s.Findings.Review, s.Chargeback.Post, s.Spans.SumHours, s.Spans.PackReadings,
			s.Insight.SumSpans, s.Insight.SumPeaks, s.Capacity.SumDemand,
		} {
			if err := sweep(ctx, access.AsSystem()); err != nil {
				return err
			}
		}
		// It stands in for autovacuum, which goes by the real clock.
		if _, err := s.db.Exec(ctx, "VACUUM (INDEX_CLEANUP ON) "+strings.Join(slices.Concat(passing, rewritten), ", ")); err != nil {
			return err
		}
	}
	return nil
}

// rebuildAll returns by how many bytes the heap grew at most.
func (s sample) rebuildAll(ctx context.Context) (peak uint64, err error) {
	const digest = "SELECT md5(string_agg(spans::text, '' ORDER BY gpu_id, from_at)) FROM spans"
	var before, after string
	if _, err := s.db.Exec(ctx, "INSERT INTO dirty_gpus SELECT id, installed_at FROM gpus"); err != nil {
		return 0, err
	}
	if err := s.db.QueryRow(ctx, digest).Scan(&before); err != nil {
		return 0, err
	}
	heap := func() uint64 {
		read := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(read)
		return read[0].Value.Uint64()
	}
	runtime.GC()
	least := heap()
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for peak = least; pause(watching, time.Millisecond); {
			peak = max(peak, heap())
		}
	})
	err = s.Spans.Rebuild(ctx, access.AsSystem())
	stop()
	watcher.Wait()
	if err = errors.Join(err, s.db.QueryRow(ctx, digest).Scan(&after)); err == nil && after != before {
		err = errors.New("the spans that were rebuilt from packs differ from those built as the reports came")
	}
	return peak - least, err
}
