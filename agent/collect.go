package agent

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const (
	samplePeriod = 3 * time.Second
	// maxGap is the longest time between two samples that a report may cover.
	// A longer one means that the host slept or that its clock was set.
	maxGap = 30 * time.Second
)

// collect samples the source until ctx ends, and emits reports that join end to end.
func (c Config) collect(ctx context.Context, emit func(wire.Report)) {
	line := timeline{interval: c.Interval, version: c.Version, emit: emit}
	meter := c.meter()
	var previous Sample
	for {
		began := c.Now()
		sample := c.sample(ctx, meter)
		if ctx.Err() != nil {
			break
		}
		logChanges(c.Log, previous, sample)
		previous = sample
		line.add(sample, began, c.Now())
		if !sleep(ctx, min(samplePeriod, line.due.Sub(c.Now()))) {
			break
		}
	}
	if now := wholeSecond(c.Now()); line.continuesAt(now) {
		line.close(now)
	}
}

func (c Config) meter() *host.Meter {
	if c.Host == "" {
		return nil
	}
	return host.NewMeter(c.Host)
}

// sample adds what the host knows to what the source says.
func (c Config) sample(ctx context.Context, meter *host.Meter) Sample {
	s := c.Source.Sample(ctx)
	if meter != nil {
		s.Host = meter.Read(c.Now())
	}
	for _, gpu := range s.GPUs {
		for i, p := range gpu.Processes {
			if c.System.Include(p) {
				gpu.Processes[i].System = true
			}
		}
	}
	if c.Enforcer != nil {
		c.Enforcer.See(s.GPUs)
	}
	return s
}

// complete adds to a report what is not sampled.
func (c Config) complete(r wire.Report) wire.Report {
	if c.Host != "" {
		r.BootedAt = c.Host.BootedAt()
	}
	if c.Enforcer != nil {
		r.Enforcing, r.Actions = c.Enforcer.Signals(), c.Enforcer.TakeActions()
	}
	return r
}

// timeline cuts a stream of samples into reports of whole seconds.
type timeline struct {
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
func (t *timeline) add(s Sample, began, ended time.Time) {
	now := wholeSecond(ended)
	cut := now.Add(-time.Second)
	if start := wholeSecond(began); start.Before(cut) && now.Sub(start) <= maxGap {
		cut = start
	}
	switch {
	case !t.continuesAt(now):
		t.close(t.latestAt)
		t.open, t.from, t.due = window{}, cut, now
	case !sameCondition(t.latest, s):
		t.close(cut)
		t.open, t.due = window{}, t.from.Add(time.Second)
	}
	t.open.add(s)
	t.latest, t.latestAt = s, now
	if !now.Before(t.due) {
		t.close(now)
	}
}

func (t *timeline) continuesAt(now time.Time) bool {
	return !now.Before(t.latestAt) && now.Sub(t.latestAt) <= maxGap
}

// close emits the open report, if it would cover any time.
func (t *timeline) close(to time.Time) {
	if !to.After(t.from) {
		return
	}
	if t.open.empty() {
		t.open.repeat(t.latest)
	}
	t.emit(t.open.report(t.from, to, t.version))
	t.open, t.from, t.due = window{}, to, to.Add(t.interval)
}

func sameCondition(a, b Sample) bool {
	return a.Driver.State == b.Driver.State && slices.EqualFunc(a.GPUs, b.GPUs, func(x, y wire.GPUReport) bool {
		return x.UUID == y.UUID && x.Health == y.Health
	})
}

// wholeSecond also drops the monotonic reading, so that a clock that is set shows as a jump.
func wholeSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

// logChanges speaks once for each change, however long a fault lasts.
func logChanges(log *slog.Logger, before, now Sample) {
	if d := now.Driver; d != before.Driver {
		switch {
		case d.State != wire.DriverOK:
			log.Warn("cannot read the GPUs; will keep trying", "state", d.State, "cause", d.Message)
		case d.Message != "":
			log.Warn("reading only some GPUs", "gpus", len(now.GPUs), "driver", d.Version, "cause", d.Message)
		default:
			log.Info("reading GPUs", "gpus", len(now.GPUs), "driver", d.Version)
		}
	}
	for _, gpu := range now.GPUs {
		was := wire.HealthOK
		if i := slices.IndexFunc(before.GPUs, func(g wire.GPUReport) bool { return g.UUID == gpu.UUID }); i >= 0 {
			was = before.GPUs[i].Health
		}
		switch gpu.Health {
		case was:
		case wire.HealthOK:
			log.Info("a GPU is well again", "gpu", gpu.UUID)
		default:
			log.Warn("a GPU has a fault", "gpu", gpu.UUID, "health", gpu.Health, "fault", gpu.Fault)
		}
	}
}
