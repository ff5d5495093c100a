package server

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
)

const (
	// drainTime is how long a stop waits for requests and jobs, and cancelTime for the jobs that it then cancels.
	drainTime, cancelTime = 10 * time.Second, 5 * time.Second
	// proxiedStopDelay lets a load balancer look at /readyz before the port closes.
	proxiedStopDelay = 5 * time.Second
)

var (
	errStopping = errors.New("the portal is stopping")
	// A portal does not start its Postgres a second time. Whatever restarts the portal does.
	errPostgresEnded = errors.New("the embedded Postgres has ended; postgres.log in BERTH_DATA_DIR may say why, and the next start recovers its data")
)

func readStopDelay(text string, proxied bool, wrong func(name, format string, args ...any)) time.Duration {
	if text == "" && proxied {
		return proxiedStopDelay
	}
	delay, err := time.ParseDuration(text)
	if text != "" && (err != nil || delay < 0) {
		wrong("BERTH_STOP_DELAY", "must be a duration such as 5s, not %q", text)
	}
	return delay
}

// ready says why the portal should be sent no requests. It never waits, however busy the portal is.
func (p *Portal) ready(context.Context) error {
	if p.stopping.Load() {
		return errStopping
	}
	return p.link.Err()
}

// drain says that the portal is not ready, serves on for the stop delay, and then lets requests and jobs finish.
func (p *Portal) drain(ctx context.Context, server *http.Server, workers *river.Client[pgx.Tx]) error {
	p.stopping.Store(true)
	server.SetKeepAlivesEnabled(false)
	ctx = context.WithoutCancel(ctx)
	gently, cancel := context.WithTimeout(ctx, p.stopDelay+drainTime)
	defer cancel()

	var jobs sync.WaitGroup
	var ofJobs, ofRequests error
	jobs.Go(func() {
		if workers.Stop(gently) != nil {
			p.Log.WarnContext(ctx, "cancelling the jobs that have not finished; they run again later")
			limited, cancel := context.WithTimeout(ctx, cancelTime)
			defer cancel()
			ofJobs = workers.StopAndCancel(limited)
		}
	})
	time.Sleep(p.stopDelay)
	if server.Shutdown(gently) != nil {
		p.Log.WarnContext(ctx, "cutting off the requests that have not finished")
		ofRequests = server.Close()
	}
	jobs.Wait()
	return errors.Join(ofRequests, ofJobs)
}
