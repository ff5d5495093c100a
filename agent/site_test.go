package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// site is all that surrounds an agent inside a synctest bubble: its GPUs, clock, portal and log.
// The agent takes mu; a test touches the fields only through change, or after pass.
type site struct {
	t   *testing.T
	cfg agent.Config
	mu  sync.Mutex

	sample   agent.Sample
	checkins int
	skew     time.Duration
	log      strings.Builder

	away       bool
	refuse     func([]wire.Report) *wire.Problem
	token      string
	enrolments int
	calls      int
	reports    []wire.Report
	sentAt     *time.Time
	orders     func([]wire.Report) []wire.Order
}

func newSite(t *testing.T) *site {
	s := &site{t: t, sample: oneGPU(wire.GPUReport{})}
	s.cfg = agent.Config{
		URL: "http://portal.test", Node: "node-1", JoinToken: "join", StateDir: t.TempDir(),
		Source: s, Transport: s, Log: slog.New(slog.NewTextHandler(&s.log, nil)),
		Now: func() time.Time {
			s.mu.Lock()
			defer s.mu.Unlock()
			return time.Now().Add(s.skew)
		},
	}
	return s
}

func oneGPU(gpu wire.GPUReport) agent.Sample {
	gpu.UUID, gpu.Health = "GPU-a", wire.HealthOK
	return agent.Sample{Driver: wire.Driver{State: wire.DriverOK}, GPUs: []wire.GPUReport{gpu}}
}

func (s *site) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func(cfg agent.Config) { done <- cfg.Run(ctx) }(s.cfg)
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(s.t, <-done)
	})
	s.t.Cleanup(stop)
	synctest.Wait()
	return stop
}

// pass moves the bubble's clock on, and lets the agent come to rest.
func (s *site) pass(d time.Duration) {
	s.change(func() {}) // orders what the test has read before what the agent writes next
	<-time.After(d)
	synctest.Wait()
}

func (s *site) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// intervals gives each report's ends in seconds since the bubble began.
func (s *site) intervals() (out [][2]float64) {
	zero := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, r := range s.reports {
		out = append(out, [2]float64{r.From.Sub(zero).Seconds(), r.To.Sub(zero).Seconds()})
	}
	return out
}

func (s *site) requireNoGaps() {
	s.t.Helper()
	for i := 1; i < len(s.reports); i++ {
		require.Equal(s.t, s.reports[i-1].To, s.reports[i].From, "report %d", i)
	}
}

func (s *site) Sample(context.Context) agent.Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sample
}

func (s *site) Observe(wire.Checkin) { s.change(func() { s.checkins++ }) }

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	if s.away {
		return nil, errors.New("connection refused")
	}
	w := httptest.NewRecorder()
	if problem := s.serve(w, r); problem != nil {
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(problem.Status)
		assert.NoError(s.t, json.NewEncoder(w).Encode(problem))
	}
	return w.Result(), nil
}

func (s *site) serve(w http.ResponseWriter, r *http.Request) *wire.Problem {
	switch r.URL.Path + " " + r.Header.Get("Authorization") {
	case "/api/v1/agent/enroll Bearer join":
		s.enrolments++
		s.token = fmt.Sprint("token-", s.enrolments)
		assert.NoError(s.t, json.NewEncoder(w).Encode(wire.Enrollment{Token: s.token}))
	case "/api/v1/agent/reports Bearer " + s.token:
		var in wire.Reports
		assert.NoError(s.t, json.NewDecoder(r.Body).Decode(&in))
		s.sentAt = in.SentAt
		if s.refuse != nil {
			if problem := s.refuse(in.Reports); problem != nil {
				return problem
			}
		}
		s.reports = append(s.reports, in.Reports...)
		checkin := wire.Checkin{Now: time.Now()}
		if s.orders != nil {
			checkin.Orders = s.orders(in.Reports)
		}
		assert.NoError(s.t, json.NewEncoder(w).Encode(checkin))
	default:
		return &wire.Problem{Status: http.StatusUnauthorized, Detail: "The token is not known."}
	}
	return nil
}

func inBubble(t *testing.T, test func(*testing.T, *site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newSite(t)) })
}
