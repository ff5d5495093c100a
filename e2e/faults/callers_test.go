package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// tally is what the callers have seen.
type tally struct {
	booked, edited, released, reported, refused, retries atomic.Int64

	mu         sync.Mutex
	violations []string
}

func (t *tally) violated(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.violations = append(t.violations, fmt.Sprintf(format, args...))
}

func (t *tally) found() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.violations)
}

// caller reaches every portal with one token, as through a load balancer.
type caller struct {
	*tally
	portals []*client.Client
	random  *rand.Rand
}

// persist repeats a call, on any portal, until it has an answer. It says whether the first attempt had it.
func persist[T any](ctx context.Context, c *caller, call func(*client.Client) (T, error)) (out T, atOnce bool, err error) {
	first := c.random.IntN(len(c.portals))
	for attempt := 0; ; attempt++ {
		out, err = call(c.portals[(first+attempt)%len(c.portals)])
		if p, ok := errors.AsType[*wire.Problem](err); ok && p.Status == http.StatusInternalServerError {
			c.violated("a fault was answered with 500, not 503")
		}
		if !client.Away(err) || ctx.Err() != nil {
			return out, attempt == 0, err
		}
		c.retries.Add(1)
		time.Sleep(50 * time.Millisecond)
	}
}

// isRefusal reports whether the portal has said no, for a reason that the state of the plan can give.
func (c *caller) isRefusal(err error) bool {
	p, ok := errors.AsType[*wire.Problem](err)
	if ok && p.Status == http.StatusConflict {
		c.refused.Add(1)
		return true
	}
	if err != nil {
		c.violated("a call failed: %v", err)
	}
	return false
}

// receipt is what a client was told about one of its requests.
type receipt struct {
	key string
	// booked is nil for a refusal. The others are nil unless that call was made and acknowledged.
	booked, edited, released *wire.Booking
	// unsure says that an edit was refused when repeated, and so may have been made the first time.
	unsure bool
	// long says that it could not have ended by itself.
	long bool
}

// book makes bookings until stop is closed, and sees each call through.
func (c *caller) book(ctx context.Context, stop <-chan struct{}, name, team string) (receipts []receipt) {
	for n := 0; rest(stop, time.Duration(50+c.random.IntN(300))*time.Millisecond); n++ {
		r := receipt{key: fmt.Sprint(name, "-", n), long: c.random.IntN(3) == 0}
		request := wire.BookingRequest{Team: team, Pool: "h100", Name: r.key, GPUs: 1 + c.random.IntN(3), Duration: fmt.Sprint(1+c.random.IntN(3), "s")}
		switch kind := c.random.IntN(6); {
		case r.long:
			request.Duration = "1h"
		case kind == 0:
			request.Interruptible = true
		case kind == 1:
			request.Start = new(time.Now().Add(2 * time.Second).Truncate(time.Second))
		}
		b, _, err := persist(ctx, c, func(p *client.Client) (wire.Booking, error) { return p.Book(ctx, request, r.key) })
		if !c.isRefusal(err) && err == nil {
			r.booked = &b
			c.booked.Add(1)
			c.change(ctx, &r)
		}
		receipts = append(receipts, r)
	}
	return receipts
}

// change edits some bookings, and releases the long ones. Neither call needs a key: each names the result that it wants.
func (c *caller) change(ctx context.Context, r *receipt) {
	if c.random.IntN(3) == 0 {
		edit := wire.BookingEdit{Name: new(r.key + " edited"), Duration: new("4s")}
		if r.long {
			edit.Duration = new("2h")
		}
		b, atOnce, err := persist(ctx, c, func(p *client.Client) (wire.Booking, error) { return p.Edit(ctx, r.booked.ID, edit) })
		if r.unsure = c.isRefusal(err) && !atOnce; err == nil {
			r.edited = &b
			c.edited.Add(1)
		}
	}
	if r.long {
		time.Sleep(time.Duration(c.random.IntN(400)) * time.Millisecond)
		b, _, err := persist(ctx, c, func(p *client.Client) (wire.Booking, error) { return p.Release(ctx, r.booked.ID) })
		if !c.isRefusal(err) && err == nil {
			r.released = &b
			c.released.Add(1)
		}
	}
}

func rest(stop <-chan struct{}, d time.Duration) bool {
	select {
	case <-stop:
		return false
	case <-time.After(d):
		return true
	}
}

// agent stands in for a node's: it reports every second once, and keeps what it could not send.
type agent struct {
	node, token string
	// reportedTo is the end of what has been acknowledged.
	reportedTo time.Time
	// withheld begins a second that it never reports, so that the check has one loss to find.
	withheld time.Time
}

// report has someone's process on the last GPU, booked or not, so that such time is charged too.
func (a *agent) report(from time.Time) wire.Report {
	r := wire.Report{From: from, To: from.Add(time.Second)}
	for i := range 8 {
		r.GPUs = append(r.GPUs, wire.GPUReport{
			UUID: fmt.Sprintf("GPU-%s-%d", a.node, i), Index: i, Model: sitetest.H100, Health: wire.HealthOK, Utilization: new(0.0), Processes: []wire.Process{},
		})
	}
	if !a.withheld.IsZero() {
		r.GPUs[7].Utilization, r.GPUs[7].Processes = new(90.0), []wire.Process{{PID: 4000, UID: new(int64(1000)), User: "stray", Exe: "/usr/bin/python3"}}
	}
	return r
}

func (a *agent) run(ctx context.Context, stop <-chan struct{}, c *caller) {
	for more := true; more; {
		more = rest(stop, time.Second)
		var batch wire.Reports
		to := a.reportedTo
		for ; time.Since(to) >= time.Second; to = to.Add(time.Second) {
			if !to.Equal(a.withheld) {
				batch.Reports = append(batch.Reports, a.report(to))
			}
		}
		if len(batch.Reports) == 0 {
			continue
		}
		if _, _, err := persist(ctx, c, func(p *client.Client) (wire.Checkin, error) { return p.Report(ctx, batch) }); err != nil {
			c.violated("a report failed: %v", err)
			return
		}
		a.reportedTo = to
		c.reported.Add(int64(len(batch.Reports)))
	}
}
