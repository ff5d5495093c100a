package agent

import (
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// maxGap is the longest time between two samples that a report may cover.
// A longer one means that the host slept or that its clock was set.
const maxGap = 30 * time.Second

// cutter cuts a stream of samples into reports of whole seconds.
type cutter struct {
	interval time.Duration
	version  string
	emit     func(wire.Report)

	open     window    // the samples since from
	from     time.Time // where the next report begins
	due      time.Time // when it is to end
	latest   Sample
	latestAt time.Time
}

// add takes a sample that was read between began and ended. The first sample, and
// one that shows a change of condition, is reported at once and by itself, so that
// no report mixes a working GPU with a failed one.
func (c *cutter) add(s Sample, began, ended time.Time) {
	now := wholeSecond(ended)
	cut := now.Add(-time.Second)
	if start := wholeSecond(began); start.Before(cut) && now.Sub(start) <= maxGap {
		cut = start
	}
	switch {
	case !c.continuesAt(now):
		c.close(c.latestAt)
		c.open, c.from, c.due = window{}, cut, now
	case !sameCondition(c.latest, s):
		c.close(cut)
		c.open, c.due = window{}, c.from.Add(time.Second)
	}
	c.open.add(s)
	c.latest, c.latestAt = s, now
	if !now.Before(c.due) {
		c.close(now)
	}
}

func (c *cutter) continuesAt(now time.Time) bool {
	return !now.Before(c.latestAt) && now.Sub(c.latestAt) <= maxGap
}

// close emits the open report, if it would cover any time.
func (c *cutter) close(to time.Time) {
	if !to.After(c.from) {
		return
	}
	if c.open.empty() {
		c.open.repeat(c.latest)
	}
	c.emit(c.open.report(c.from, to, c.version))
	c.open, c.from, c.due = window{}, to, to.Add(c.interval)
}

func sameCondition(a, b Sample) bool {
	return a.Driver.State == b.Driver.State && slices.EqualFunc(a.GPUs, b.GPUs, func(x, y wire.GPUReport) bool {
		return x.UUID == y.UUID && x.Health == y.Health
	})
}

// wholeSecond also drops the monotonic reading, so that a clock that is set shows as a jump.
func wholeSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
