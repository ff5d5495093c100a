package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const (
	bookingClients = 16
	releases       = 50
)

// ask is a request as soon as possible, for a job of the usual mix.
type ask struct {
	Team     string `json:"team"`
	Pool     string `json:"pool"`
	GPUs     int    `json:"gpus"`
	Duration string `json:"duration"`
}

func (h *harness) drawAsk(random *rand.Rand) (caller, ask) {
	t, j := h.Teams[random.IntN(len(h.Teams))], drawJob(random, h.quota())
	return bearer(t.Token), ask{t.Name, poolName, j.gpus, fmt.Sprint(j.duration.Hours(), "h")}
}

func (h *harness) latencies(work string, times []time.Duration, cpu cpuTime, target string) {
	each := func(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000/float64(len(times))) }
	h.row(work, strconv.Itoa(len(times)), ms(percentile(times, 50)), ms(percentile(times, 99)), ms(percentile(times, 100)),
		each(cpu.portal), each(cpu.postgres), target)
}

func (h *harness) latencyTable(title string) {
	h.table(title, "Work", "Count", "p50", "p99", "Longest", "Portal's CPU for each", "Postgres's", "Target")
}

func measureQuotes(ctx context.Context, h *harness) error {
	if err := h.awaitSpans(ctx); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 1))
	h.latencyTable("Quotes")
	for _, round := range []struct {
		work   string
		quotes int
	}{{"The first, which loads the plan", 1}, {"With its choices and the team's budget, one client", 100 * h.samples}} {
		times, before := make([]time.Duration, round.quotes), h.cpu()
		for i := range times {
			who, body := h.drawAsk(random)
			r, err := h.call(ctx, who, http.MethodPost, "/api/v1/quotes", body)
			if err != nil {
				return err
			}
			times[i] = r.took
		}
		h.latencies(round.work, times, h.cpu().since(before), "p99 under 10 ms")
	}
	return nil
}

// measureBookings makes the queue grow by half, with the usual number of samples.
func measureBookings(ctx context.Context, h *harness) error {
	perClient := max(1, h.GPUs*h.samples/40/bookingClients)
	times := make([]time.Duration, bookingClients*perClient)
	clients, ctx := errgroup.WithContext(ctx)
	began, before := time.Now(), h.cpu()
	for client := range bookingClients {
		clients.Go(func() (err error) {
			random := rand.New(rand.NewPCG(2, uint64(client)))
			for i := 0; i < perClient && err == nil; i++ {
				times[client*perClient+i], err = h.book(ctx, random)
			}
			return err
		})
	}
	if err := clients.Wait(); err != nil {
		return err
	}
	rate := float64(len(times)) / time.Since(began).Seconds()
	h.latencyTable("Bookings")
	h.latencies(fmt.Sprintf("Durable, each with a promise, %d clients: %.0f a second", bookingClients, rate), times, h.cpu().since(before),
		"400 a second, p99 under 100 ms")
	return nil
}

func (h *harness) book(ctx context.Context, random *rand.Rand) (time.Duration, error) {
	who, body := h.drawAsk(random)
	r, err := h.call(ctx, who, http.MethodPost, "/api/v1/bookings", body, caller{"Idempotency-Key", newSecret()})
	if err != nil {
		return 0, err
	}
	var booked wire.Booking
	if err := json.Unmarshal(r.body, &booked); err != nil {
		return 0, err
	}
	if r.status != http.StatusCreated || booked.PromisedStart == nil {
		return 0, fmt.Errorf("booking %v is not new, or has no promise", booked.ID)
	}
	return r.took, nil
}

// measureReleases times a release and the reading of a booking that it has let start. One that lets none start is not counted.
func measureReleases(ctx context.Context, h *harness) error {
	rows, _ := h.db.Query(ctx, `SELECT id FROM bookings WHERE state = 'active' ORDER BY md5(id::text) LIMIT $1`, 4*releases)
	running, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return err
	}
	var times []time.Duration
	before := h.cpu()
	for i := 0; i < len(running) && len(times) < releases; i++ {
		took, err := h.handOver(ctx, running[i])
		if err == nil {
			times = append(times, took)
		} else if !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
	}
	if len(times) == 0 {
		return errors.New("no release let a booking start")
	}
	h.latencyTable("Releases")
	h.latencies("From a release until the next booking is seen to run", times, h.cpu().since(before), "under 1 s")
	return nil
}

func (h *harness) handOver(ctx context.Context, id int64) (time.Duration, error) {
	admin, began := bearer(h.AdminToken), time.Now()
	if _, err := h.call(ctx, admin, http.MethodPost, fmt.Sprintf("/api/v1/bookings/%d/release", id), nil); err != nil {
		return 0, err
	}
	var next int64
	if err := h.db.QueryRow(ctx, `SELECT n.booking_id FROM runs r JOIN runs n ON n.gpu_id = r.gpu_id AND NOT n.finished WHERE r.booking_id = $1 LIMIT 1`,
		id).Scan(&next); err != nil {
		return 0, err
	}
	r, err := h.get(ctx, admin, fmt.Sprintf("/api/v1/bookings/%d", next))
	if err != nil {
		return 0, err
	}
	var started wire.Booking
	if err := json.Unmarshal(r.body, &started); err != nil || started.State != "active" {
		return 0, errors.Join(err, fmt.Errorf("booking %d holds GPUs, and is %s", next, started.State))
	}
	return time.Since(began), nil
}
