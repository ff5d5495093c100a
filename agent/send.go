package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/agent/spool"
	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const (
	batchLimit   = 200
	firstBackoff = time.Second
	lastBackoff  = time.Minute
	flushTimeout = 2 * time.Second
	// freshFor is how old the newest report may be for the orders in its answer to count.
	freshFor = 20 * time.Second
)

// sender takes the spool to the portal, in order.
type sender struct {
	cfg   Config
	spool *spool.Spool
	join  *client.Client // nil without a join token
	node  *client.Client // nil until the node has a token

	clock    clockWatch
	stopping bool
}

func newSender(cfg Config) (*sender, error) {
	s := &sender{cfg: cfg}
	if _, err := s.client(""); err != nil {
		return nil, &SettingError{"URL", err}
	}
	token, err := cfg.loadToken()
	if err == nil && token != "" {
		s.node, err = s.client(token)
	}
	if err != nil {
		return nil, &SettingError{"StateDir", err}
	}
	if cfg.JoinToken == "" {
		if s.node == nil {
			return nil, &SettingError{"JoinToken", fmt.Errorf("not set, and %q has not enrolled yet; an admin can make a join token in the portal", cfg.Node)}
		}
		return s, nil
	}
	if s.join, err = s.client(cfg.JoinToken); err != nil {
		return nil, &SettingError{"JoinToken", err}
	}
	// A join token may be good only once, so find out first whether its fruit can be kept.
	if s.node == nil {
		if err := cfg.tokenFile().Prepare(); err != nil {
			return nil, &SettingError{"StateDir", err}
		}
	}
	return s, nil
}

func (s *sender) client(token string) (*client.Client, error) {
	return client.New(s.cfg.URL, token, client.WithTransport(s.cfg.Transport))
}

// run sends until ctx ends. It gives up only when the portal refuses a node's first enrolment.
func (s *sender) run(ctx context.Context) error {
	backoff, trouble := firstBackoff, ""
	for {
		err := s.deliver(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // A call that the stop cut short is no failure.
		}
		if err == nil {
			if trouble != "" {
				s.cfg.Log.Info("the portal takes reports again")
			}
			backoff, trouble = firstBackoff, ""
			select {
			case <-s.spool.Added():
			case <-ctx.Done():
				return nil
			}
			continue
		}
		if fatal := s.settingAtFault(err); fatal != nil {
			return fatal
		}
		if err.Error() != trouble {
			trouble = err.Error()
			s.cfg.Log.Warn("cannot report; keeping the reports and trying again", "cause", trouble)
		}
		// The jitter keeps a fleet from coming back all at once.
		backoff = max(backoff, min(2*client.RetryAfter(err), lastBackoff))
		if !sleep(ctx, backoff/2+rand.N(backoff/2)) {
			return nil
		}
		backoff = min(2*backoff, lastBackoff)
	}
}

func (s *sender) settingAtFault(err error) error {
	var problem *wire.Problem
	if s.node != nil || !errors.As(err, &problem) {
		return nil
	}
	switch problem.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return &SettingError{"JoinToken", err}
	case http.StatusConflict, http.StatusUnprocessableEntity:
		return &SettingError{"Node", err}
	}
	return nil
}

// deliver empties the spool, enrolling at most once on the way.
func (s *sender) deliver(ctx context.Context) error {
	if s.node != nil {
		err := s.drain(ctx)
		var problem *wire.Problem
		if !errors.As(err, &problem) || problem.Status != http.StatusUnauthorized {
			return err
		}
		if s.join == nil {
			return fmt.Errorf("the portal refuses this node's token; restart the agent with a new join token: %w", err)
		}
	}
	if err := s.enroll(ctx); err != nil {
		return fmt.Errorf("cannot enrol: %w", err)
	}
	return s.drain(ctx)
}

func (s *sender) enroll(ctx context.Context) error {
	enrollment, err := s.join.Enroll(ctx, s.cfg.Node)
	if err != nil {
		return err
	}
	if enrollment.Token == "" {
		return errors.New("the answer holds no token; is this the portal's URL?")
	}
	node, err := s.client(enrollment.Token)
	if err != nil {
		return err
	}
	s.node = node
	s.cfg.Log.Info("enrolled")
	if err := s.cfg.tokenFile().Save(savedToken{s.cfg.Node, enrollment.Token}); err != nil {
		s.cfg.Log.Error("cannot keep the node's token; the next start will need a join token", "cause", err)
	}
	return nil
}

// drain sends batches until none is left. A report that the portal will never
// take is dropped, so that it does not hold up those behind it.
func (s *sender) drain(ctx context.Context) error {
	for size, refused := batchLimit, false; ; {
		batch, all, err := s.spool.Oldest(size)
		if err != nil {
			return err
		}
		if len(batch) == 0 {
			if refused {
				// A clock that is far off gets every report refused. An empty list still shows it to both sides.
				_ = s.send(ctx, nil, false)
			}
			return nil
		}
		err = s.send(ctx, batch, all)
		if refused = err != nil; !refused {
			continue
		}
		index, named := refusedIndex(err, len(batch))
		switch {
		case !named && !refusesContent(err):
			return err
		case !named && len(batch) > 1:
			size = len(batch) / 2
		default:
			bad := batch[index]
			s.cfg.Log.Warn("the portal refused a report; dropping it", "from", bad.From, "to", bad.To, "cause", err)
			s.spool.Remove(bad)
		}
	}
}

// send makes one call; all says that no report waits behind batch.
func (s *sender) send(ctx context.Context, batch []spool.Entry, all bool) error {
	reports := make([]wire.Report, len(batch))
	for i, entry := range batch {
		reports[i] = entry.Report
	}
	asked := s.cfg.Now()
	checkin, err := s.node.Report(ctx, wire.Reports{Reports: reports, SentAt: new(asked.UTC())})
	if err != nil {
		return err
	}
	answered := s.cfg.Now()
	s.spool.Remove(batch...)
	s.clock.compare(s.cfg.Log, asked, answered, checkin.Now)
	s.cfg.Source.Observe(checkin)
	// Orders count only if the portal gave them knowing what runs here now.
	if all && s.cfg.Enforcer != nil && !s.stopping && answered.Sub(batch[len(batch)-1].To).Abs() <= freshFor {
		s.cfg.Enforcer.Obey(checkin.Orders, asked)
	}
	return nil
}

// refusedIndex gives the report, of n, that err names.
func refusedIndex(err error, n int) (index int, named bool) {
	var problem *wire.Problem
	if errors.As(err, &problem) && problem.Index != nil && *problem.Index >= 0 && *problem.Index < n {
		return *problem.Index, true
	}
	return 0, false
}

// refusesContent reports whether the same batch would be refused again, while a part of it might pass.
func refusesContent(err error) bool {
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		return problem.Status == http.StatusRequestEntityTooLarge || problem.Status == http.StatusUnprocessableEntity
	}
	proxy, ok := errors.AsType[*client.StatusError](err)
	return ok && proxy.Status == http.StatusRequestEntityTooLarge
}

// flush makes one short try at what is left when the agent stops.
func (s *sender) flush(ctx context.Context) {
	if s.node == nil {
		return
	}
	s.stopping = true
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	if err := s.drain(ctx); err != nil {
		s.cfg.Log.Warn("stopping with reports unsent", "reports", s.spool.Len(), "cause", err)
	}
}
