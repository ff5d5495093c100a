package agent

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const samplePeriod = 3 * time.Second

// collect samples the source until ctx ends, and emits reports that join end to end.
func (c Config) collect(ctx context.Context, emit func(wire.Report)) {
	reports := cutter{interval: c.Interval, version: c.Version, emit: emit}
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
		reports.add(sample, began, c.Now())
		if !sleep(ctx, min(samplePeriod, reports.due.Sub(c.Now()))) {
			break
		}
	}
	if now := wholeSecond(c.Now()); reports.continuesAt(now) {
		reports.close(now)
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
