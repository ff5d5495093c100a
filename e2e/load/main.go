// Command load builds a large simulated site, runs a portal on it, and measures
// that over HTTP. It prints Markdown. It reads CPU time and memory from /proc,
// and so needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/berth-gpu/berth/internal/admin/ops"
)

// measurement prints its own table.
type measurement struct {
	name string
	run  func(context.Context, *harness) error
}

// measurements run in this order: those that only read come first, and memory last.
var measurements = []measurement{
	{"quotes", measureQuotes},
	{"pages", measurePages},
	{"metrics", measureMetrics},

	// From here on they change the site.
	{"reports", measureReports},
	{"storage", measureStorage},
	{"releases", measureReleases},
	{"bookings", measureBookings},

	{"memory", measureMemory},
}

type options struct {
	gpus int
	// only is empty for every measurement.
	only []string
	keep string
	// berth is a program to run as the portal, in place of this one.
	berth    string
	profiles string
	quiet    bool
	match    *regexp.Regexp
	samples  int
	patience time.Duration
	window   time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if os.Getenv(portalSetting) != "" {
		os.Exit(bePortal(ctx))
	}
	o, err := parseOptions(os.Args[1:])
	if err == nil {
		err = run(ctx, o, os.Stdout, os.Stderr)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}

func parseOptions(args []string) (o options, err error) {
	names := []string{"none"}
	for _, m := range measurements {
		names = append(names, m.name)
	}
	flags := flag.NewFlagSet("load", flag.ExitOnError)
	flags.IntVar(&o.gpus, "gpus", 1000, "the size of the site, with which everything in it scales")
	only := flags.String("only", "", "the measurements to make, with commas between: "+strings.Join(names, ", "))
	flags.StringVar(&o.keep, "keep", "", "a `folder` in which the site is built, or found, and left")
	flags.StringVar(&o.berth, "berth", "", "a berth `program` to measure, in place of the code that this one was built from")
	flags.StringVar(&o.profiles, "profiles", "", "a `folder` for the portal's CPU and heap profiles, one of each for a measurement")
	flags.BoolVar(&o.quiet, "quiet", false, "keep the nodes from going silent without sending their reports")
	match := flags.String("match", "", "measure only the pages whose address matches this `regexp`")
	flags.IntVar(&o.samples, "samples", 20, "requests for each page; quotes and bookings grow with it")
	flags.DurationVar(&o.patience, "patience", 5*time.Second, "ask for a page no more once it has taken this long in all")
	flags.DurationVar(&o.window, "window", ops.SweepHours.Every, "how long reports are measured at each rate; less than the default may miss a sweep")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.only = strings.FieldsFunc(*only, func(r rune) bool { return r == ',' })
	for _, name := range o.only {
		if !slices.Contains(names, name) {
			return o, fmt.Errorf("-only: there is no measurement %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	switch {
	case o.gpus < 2*gpusPerNode || o.gpus%gpusPerNode != 0:
		return o, fmt.Errorf("-gpus must be a multiple of %d, and at least %d", gpusPerNode, 2*gpusPerNode)
	case o.samples < 1:
		return o, errors.New("-samples must be at least 1")
	case o.berth != "" && o.profiles != "":
		return o, errors.New("-profiles cannot be had of the program given with -berth")
	}
	o.match, err = regexp.Compile(*match)
	return o, err
}

func run(ctx context.Context, o options, out, progress io.Writer) (err error) {
	dir := o.keep
	if dir == "" {
		if dir, err = os.MkdirTemp("", "berth-load-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	s, err := openSite(ctx, dir, o.gpus, progress)
	if err != nil || slices.Contains(o.only, "none") {
		return err
	}
	h := &harness{options: o, site: s, dir: dir, out: out}
	defer func() { err = errors.Join(err, h.close()) }()
	if err := h.start(ctx); err != nil {
		return err
	}
	if err := h.describe(ctx); err != nil {
		return err
	}
	for _, m := range measurements {
		if len(o.only) > 0 && !slices.Contains(o.only, m.name) {
			continue
		}
		if failure := h.profiled(ctx, m.name, func() error { return m.run(ctx, h) }); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", m.name, failure))
		}
	}
	return err
}
