package web

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/handlers/pages"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const (
	// Bodies over smallBody share bodyBudget; one that is larger still has it alone.
	// Decoded, a body takes about ten times its size.
	smallBody, bodyBudget = 64 << 10, 8 << 20
	// turnLength is when a request that goes on, such as an upload or a slow client's download, gives its turn to the next.
	turnLength = 10 * time.Second
)

var errBusy = &problem.Error{
	Code: problem.Unavailable, RetryAfter: 3 * time.Second,
	Message: "The portal has more requests than it can take, and did nothing with this one. Try again in a moment.",
}

// lane bounds the requests of one kind of caller, so that no kind can crowd out another.
type lane struct {
	// A request has a place from its arrival to its end, and a turn while it is worked on.
	places, turns, bodies *semaphore.Weighted
	patience              time.Duration
}

func newLane(atOnce, waiting int64, patience time.Duration) *lane {
	return &lane{semaphore.NewWeighted(atOnce + waiting), semaphore.NewWeighted(atOnce), semaphore.NewWeighted(bodyBudget), patience}
}

// lanes has no lane for health checks and static files, which cost next to nothing.
type lanes struct {
	people, agents, metrics *lane
	agentShed               func()
}

func newLanes(agentShed func()) lanes {
	return lanes{
		agentShed: agentShed,
		people:    newLane(64, 512, 5*time.Second),
		// Every node of a large fleet may call at once.
		agents:  newLane(32, 2048, 10*time.Second),
		metrics: newLane(2, 8, 5*time.Second),
	}
}

func (ls lanes) of(path string) *lane {
	switch {
	case path == "/healthz" || path == "/readyz" || strings.HasPrefix(path, "/static/"):
		return nil
	case path == "/metrics":
		return ls.metrics
	case strings.HasPrefix(path, api.Root+"/agent/"):
		return ls.agents
	}
	return ls.people
}

// admit sheds the requests that find no place, or get no turn in time.
func (ls lanes) admit(next http.Handler) http.Handler {
	toProgram, toBrowser := api.Refuse(errBusy), pages.Refuse(errBusy)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch l := ls.of(r.URL.Path); {
		case l == nil:
			next.ServeHTTP(w, r)
		case l.serve(next, w, r):
		case l == ls.people && !strings.HasPrefix(r.URL.Path, api.Root+"/"):
			toBrowser.ServeHTTP(w, r)
		case l == ls.agents:
			ls.agentShed()
			toProgram.ServeHTTP(w, r)
		default:
			toProgram.ServeHTTP(w, r)
		}
	})
}

func (l *lane) serve(next http.Handler, w http.ResponseWriter, r *http.Request) (served bool) {
	if !l.places.TryAcquire(1) {
		return false
	}
	defer l.places.Release(1)
	weight := weigh(r)
	ctx, cancel := context.WithTimeout(r.Context(), l.patience)
	defer cancel()
	// This comes first, so that large bodies wait without taking the turns of small ones.
	if weight > 0 && l.bodies.Acquire(ctx, weight) != nil {
		return false
	}
	unload := sync.OnceFunc(func() { l.bodies.Release(weight) })
	defer unload()
	if l.turns.Acquire(ctx, 1) != nil {
		return false
	}
	yield := sync.OnceFunc(func() { l.turns.Release(1) })
	defer yield()
	defer time.AfterFunc(turnLength, yield).Stop()
	if isUpload(r) {
		// For as long as it had any of the budget, a body that needs all of it could not come in.
		defer time.AfterFunc(turnLength, unload).Stop()
	}
	next.ServeHTTP(w, r)
	return true
}

// weigh says how much of the budget a body needs. One of unknown length is read until it proves small or not.
func weigh(r *http.Request) int64 {
	switch {
	case isUpload(r):
		return maxFormBytes // It is streamed.
	case r.ContentLength > smallBody:
		return min(r.ContentLength, bodyBudget)
	case r.ContentLength >= 0:
		return 0
	}
	// The handler meets a failure again when it reads on.
	head, _ := io.ReadAll(io.LimitReader(r.Body, smallBody+1))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), r.Body), r.Body}
	if len(head) > smallBody {
		return bodyBudget
	}
	return 0
}
