package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

const bookings, reports = "/api/v1/bookings", "/api/v1/agent/reports"

// crowd sends requests to a handler that takes a fixed time over each, on synctest's clock.
type crowd struct {
	sync.WaitGroup
	t                  *testing.T
	handler            http.Handler
	working, served    atomic.Int64
	bytesRead, refused atomic.Int64
	agentsShed         atomic.Int64
}

func newCrowd(t *testing.T, takes time.Duration) *crowd {
	c := &crowd{t: t}
	c.handler = newLanes(func() { c.agentsShed.Add(1) }).admit(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		c.working.Add(1)
		defer c.working.Add(-1)
		n, _ := io.Copy(io.Discard, r.Body)
		c.bytesRead.Add(n)
		time.Sleep(takes)
		c.served.Add(1)
	}))
	return c
}

func (c *crowd) send(path string, body io.Reader) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	c.handler.ServeHTTP(answer, httptest.NewRequestWithContext(c.t.Context(), http.MethodPost, path, body))
	if answer.Code == http.StatusServiceUnavailable {
		c.refused.Add(1)
	}
	return answer
}

// rush returns when each of the requests is worked on, waits or has been refused.
func (c *crowd) rush(n int, path, body string) {
	for range n {
		c.Go(func() { c.send(path, strings.NewReader(body)) })
	}
	synctest.Wait()
}

func TestAFloodIsShedAndStarvesNeitherAgentsNorHealthChecks(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, 2*time.Second)
		c.rush(1000, bookings, "{}")
		assert.EqualValues(t, 64, c.working.Load())
		assert.EqualValues(t, 1000-64-512, c.refused.Load(), "at once")

		for path, want := range map[string]string{bookings: `"code":"unavailable"`, "/book": "<p>The portal has more requests than it can take"} {
			answer := c.send(path, nil)
			assert.Equal(t, http.StatusServiceUnavailable, answer.Code)
			assert.Equal(t, "3", answer.Header().Get("Retry-After"))
			assert.Contains(t, answer.Body.String(), want)
		}
		for _, path := range []string{reports, "/healthz", "/readyz", "/metrics", "/static/berth.js"} {
			c.rush(1, path, "")
		}
		assert.EqualValues(t, 64+5, c.working.Load())

		c.Wait()
		assert.EqualValues(t, 3*64+5, c.served.Load(), "those whose turn came within five seconds")
		assert.Equal(t, http.StatusOK, c.send(bookings, nil).Code)
	})
}

func TestLargeBodiesAreReadAFewAtATimeAndHoldUpNoSmallOne(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c, large := newCrowd(t, time.Second), strings.Repeat("x", 4<<20)
		c.rush(100, reports, large)
		// These two do not say how long they are.
		c.Go(func() { c.send(reports, io.MultiReader(strings.NewReader(large))) })
		c.Go(func() { c.send(reports, io.MultiReader(strings.NewReader("small"))) })
		synctest.Wait()
		assert.EqualValues(t, bodyBudget+len("small"), c.bytesRead.Load())
		c.Wait()
		assert.Positive(t, c.refused.Load())
	})
}

func TestOnlyTheSheddingOfAnAgentsCallIsToldToTheFleet(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, time.Millisecond)
		c.rush(64+512+5, bookings, "")
		c.rush(32+2048+3, reports, "")
		c.Wait()
		assert.EqualValues(t, 8, c.refused.Load())
		assert.EqualValues(t, 3, c.agentsShed.Load())
	})
}

func TestRequestsThatGoOnDoNotKeepOthersOut(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, time.Minute)
		c.rush(64, bookings, "")
		time.Sleep(turnLength)
		assert.Equal(t, http.StatusOK, c.send(bookings, nil).Code)
		c.Wait()
	})
}

func TestALargeSitesBusiestTrafficIsNotShed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, 50*time.Millisecond)
		for range 16 {
			c.Go(func() {
				for range 100 {
					c.send(bookings, nil)
				}
			})
		}
		c.rush(1250, reports, "{}")
		for range 5 * 400 {
			c.Go(func() { c.send(reports, nil) })
			time.Sleep(time.Second / 400)
		}
		c.Wait()
		assert.Zero(t, c.refused.Load())
	})
}
