package agent

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// backlogLimit is a day of reports at the default interval.
const backlogLimit = 5760

// backlog holds the reports that the portal has not taken yet, oldest first.
// When it is full the oldest gives way.
type backlog struct {
	limit int
	log   *slog.Logger
	added chan struct{}

	mu          sync.Mutex
	reports     []*wire.Report
	overflowing bool
}

func newBacklog(limit int, log *slog.Logger) *backlog {
	return &backlog{limit: limit, log: log, added: make(chan struct{}, 1)}
}

func (b *backlog) add(r wire.Report) {
	b.mu.Lock()
	defer b.mu.Unlock()
	full := len(b.reports) == b.limit
	if full {
		b.reports = slices.Delete(b.reports, 0, 1)
		if !b.overflowing {
			b.log.Warn("too many reports wait for the portal; dropping the oldest", "kept", b.limit)
		}
	}
	b.overflowing = full
	b.reports = append(b.reports, &r)
	select {
	case b.added <- struct{}{}:
	default:
	}
}

// oldest returns up to n reports, and keeps them.
func (b *backlog) oldest(n int) []*wire.Report {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.reports[:min(n, len(b.reports))])
}

// remove goes by identity, not by place: some may have given way while they were being sent.
func (b *backlog) remove(done ...*wire.Report) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reports = slices.DeleteFunc(b.reports, func(r *wire.Report) bool { return slices.Contains(done, r) })
}

func (b *backlog) len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.reports)
}
