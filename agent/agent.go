// Package agent samples a node's GPUs and reports them to the portal.
//
// Collecting and sending run apart, with a spool between them, so that a
// portal that is away leaves no hole in the readings.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/berth-gpu/berth/agent/enforce"
	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/agent/spool"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Bounds of Config.Interval. The portal calls a node silent after two minutes, so one report may go missing.
const (
	DefaultInterval = 15 * time.Second
	MinInterval     = time.Second
	MaxInterval     = time.Minute
)

// DefaultSpoolBytes holds several days of an 8-GPU node's reports.
const DefaultSpoolBytes = 256 << 20

// Sample is what a node's GPUs are doing at one moment.
type Sample struct {
	Driver wire.Driver
	// GPUs is empty unless the driver's state is ok. A GPU's nil Processes
	// means that they could not be listed.
	GPUs []wire.GPUReport
	// Host is nil where the node's own load is not known.
	Host *wire.Host
}

// Source is a node's GPUs. Sample and Observe may be called at the same time.
type Source interface {
	// Sample reads the GPUs within seconds. A failure to do so is a driver state, not an error.
	Sample(ctx context.Context) Sample
	// Observe is given each answer of the portal.
	Observe(wire.Checkin)
}

// Config describes one agent. URL, Node and Source are required.
type Config struct {
	URL        string // the portal's
	Node       string
	Source     Source
	JoinToken  string        // needed until the node has a token of its own
	StateDir   string        // keeps the node's token and the spool; if empty, every Run enrols, and reports wait in memory
	Interval   time.Duration // between reports; DefaultInterval if zero
	SpoolBytes int64         // DefaultSpoolBytes if zero
	Version    string

	// A simulated node leaves these out, and then neither reads nor touches the host that it runs on.
	Host     host.Root
	System   host.Programs
	Enforcer *enforce.Enforcer

	Log       *slog.Logger      // slog.Default if nil
	Now       func() time.Time  // time.Now if nil
	Transport http.RoundTripper // http.DefaultTransport if nil
}

// SettingError says which field of a Config keeps the agent from starting.
type SettingError struct {
	Field string
	Err   error
}

func (e *SettingError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }

// Run reports until ctx ends, and then returns nil. It outlasts a missing driver
// and a missing portal; its only errors are of type *SettingError.
func (c Config) Run(ctx context.Context) error {
	c = c.withDefaults()
	if err := c.check(); err != nil {
		return err
	}
	out, err := newSender(c)
	if err != nil {
		return err
	}
	if out.spool, err = spool.Open(c.spoolDir(), c.SpoolBytes, c.Log); err != nil {
		c.Log.Warn("cannot open the spool; keeping reports in memory", "cause", err)
		out.spool, _ = spool.Open("", c.SpoolBytes, c.Log) // cannot fail without a folder
	}
	if c.Host != "" {
		if err := c.Host.CheckPIDNamespace(); err != nil {
			c.Log.Warn("processes may be missed; run berth-agent doctor", "cause", err)
		}
	}

	ctx, cancel := context.WithCancel(ctx)
	var collecting sync.WaitGroup
	collecting.Go(func() { c.collect(ctx, func(r wire.Report) { out.spool.Add(c.complete(r)) }) })
	err = out.run(ctx)
	cancel()
	collecting.Wait()
	if err != nil {
		return err
	}
	out.flush(context.WithoutCancel(ctx))
	return nil
}

// Inspect returns the report that Run would send first. It needs only c.Source.
func (c Config) Inspect(ctx context.Context) wire.Report {
	c = c.withDefaults()
	var w window
	meter := c.meter()
	if meter != nil {
		meter.Read(c.Now())
		sleep(ctx, host.ShortestRate)
	}
	w.add(c.sample(ctx, meter))
	to := wholeSecond(c.Now())
	return c.complete(w.report(to.Add(-time.Second), to, c.Version))
}

// spoolDir names the node, so that a host cloned from another does not send that one's reports.
func (c Config) spoolDir() string {
	if c.StateDir == "" {
		return ""
	}
	return filepath.Join(c.StateDir, "spool-"+url.PathEscape(c.Node))
}

func (c Config) withDefaults() Config {
	c.Interval = cmp.Or(c.Interval, DefaultInterval)
	c.SpoolBytes = cmp.Or(c.SpoolBytes, DefaultSpoolBytes)
	c.Log = cmp.Or(c.Log, slog.Default()).With("node", c.Node)
	if c.Now == nil {
		c.Now = time.Now
	}
	return c
}

func (c Config) check() error {
	switch {
	case c.Source == nil:
		return &SettingError{"Source", errors.New("not set")}
	case strings.TrimSpace(c.Node) == "":
		return &SettingError{"Node", errors.New("the node needs a name")}
	}
	if err := CheckInterval(c.Interval); err != nil {
		return &SettingError{"Interval", err}
	}
	return nil
}

// CheckInterval says what is wrong with d as the time between reports.
func CheckInterval(d time.Duration) error {
	if d < MinInterval || d > MaxInterval || d%time.Second != 0 {
		return fmt.Errorf("must be whole seconds from %.0fs to %.0fs, not %s", MinInterval.Seconds(), MaxInterval.Seconds(), d)
	}
	return nil
}

// sleep reports whether all of d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
