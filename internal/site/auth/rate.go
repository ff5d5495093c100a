package auth

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Request rates, which each portal counts for itself. A minute's worth may come at once.
const (
	// RequestsPerMinute is for each person, service account, node or join token.
	RequestsPerMinute = 30_000
	// These are for each client address.
	FailedTokensPerMinute   = 600
	SignInsPerMinute        = 600
	TerminalLoginsPerMinute = 120
	TerminalPollsPerMinute  = 6_000
)

// remembered bounds a throttle's memory. Whoever is forgotten starts afresh.
const remembered = 50_000

type limit struct {
	perMinute int
	what      string
}

var (
	requests       = limit{RequestsPerMinute, "requests by one caller"}
	failedTokens   = limit{FailedTokensPerMinute, "refused tokens from one address"}
	signIns        = limit{SignInsPerMinute, "sign-ins from one address"}
	signInReturns  = limit{SignInsPerMinute, "returns from the identity provider to one address"}
	terminalLogins = limit{TerminalLoginsPerMinute, "terminal logins from one address"}
	terminalPolls  = limit{TerminalPollsPerMinute, "polls for a token from one address"}
)

// bucket has the figure in it, so that a changed cap counts at once.
type bucket struct {
	limit
	who string
}

type throttle struct {
	now func() time.Time

	mu      sync.Mutex
	buckets *simplelru.LRU[bucket, *rate.Limiter]
}

func newThrottle(now func() time.Time) *throttle {
	buckets, _ := simplelru.NewLRU[bucket, *rate.Limiter](remembered, nil) // It refuses only a size below one.
	return &throttle{now: now, buckets: buckets}
}

func (t *throttle) admit(l limit, who string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	limiter, known := t.buckets.Get(bucket{l, who})
	if !known {
		limiter = rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
		t.buckets.Add(bucket{l, who}, limiter)
	}
	now := t.now()
	if limiter.AllowN(now, 1) {
		return nil
	}
	seconds := int(math.Ceil((1 - limiter.TokensAt(now)) * 60 / float64(l.perMinute)))
	refusal := problem.New(problem.RateLimited, "The limit of %d a minute on %s is reached. Try again in %d s.", l.perMinute, l.what, seconds)
	refusal.RetryAfter = time.Duration(seconds) * time.Second
	return refusal
}

func (a *Auth) admit(actor access.Actor) error {
	return a.callers.admit(requests, fmt.Sprint(actor.Kind, "/", actor.ID))
}

func (a *Auth) admitAddress(ctx context.Context, l limit) error {
	address, _ := ctx.Value(addressKey{}).(string)
	return a.addresses.admit(l, address)
}
