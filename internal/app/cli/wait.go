package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const whichHelp = "\nWithout an id it takes BERTH_BOOKING, or else your only booking."

// which is the booking that a command is about.
func (t *terminal) which(ctx context.Context, args []string) (wire.Booking, error) {
	if slices.Contains(args, "") {
		return wire.Booking{}, exitf(exitUsage, "the booking's id is empty")
	}
	if id := cmp.Or(strings.Join(args, ""), t.Getenv("BERTH_BOOKING")); id != "" {
		return retry(ctx, func() (wire.Booking, error) { return t.portal.Booking(ctx, id) })
	}
	mine, err := t.portal.Bookings(ctx, client.BookingFilter{States: liveStates, Mine: true, Limit: 2})
	switch {
	case err != nil:
		return wire.Booking{}, err
	case len(mine) == 0:
		return wire.Booking{}, exitf(exitNotRunning, "you have no booking that runs or waits")
	case len(mine) > 1:
		return wire.Booking{}, exitf(exitUsage, "you have several bookings, so give an id; 'berth list' shows them")
	}
	return mine[0], nil
}

func waitCommand(env Env) *cobra.Command {
	var poll, timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait [ID]",
		Short: "Wait until a booking runs",
		Long: `Wait until a booking runs, and show on standard error why it does not yet. It
outlasts a portal that goes away. It exits with 6 if the booking is over, and
with 7 after --timeout. Giving up leaves the booking as it is.` + whichHelp,
		Example:           "  berth wait 42 && eval \"$(berth env 42)\"\n  berth wait --timeout 30m --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBookings(env),
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long (default never)")
	pollFlag(cmd, &poll)
	return withPortal(cmd, env, func(ctx context.Context, t *terminal, args []string) error {
		b, err := t.which(ctx, args)
		if err != nil {
			return err
		}
		limited := ctx
		if timeout != 0 {
			var cancel context.CancelFunc
			limited, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		switch now, err := t.await(limited, b, poll); {
		case err != nil && ctx.Err() == nil && limited.Err() != nil:
			return exitf(exitTimeout, "booking %s has not started within %s", b.ID, timeout)
		case err != nil:
			return err
		case now.Over():
			return exitf(exitNotRunning, "%s", t.describe(now))
		default:
			return t.show(now)
		}
	})
}

// await follows a booking until it runs or is over.
func (t *terminal) await(ctx context.Context, b wire.Booking, poll time.Duration) (wire.Booking, error) {
	var told string
	for news := t.describe(b); !b.Active() && !b.Over(); {
		if news != told {
			say(t.Stderr, "%s", news)
			told = news
		}
		if err := pause(ctx, poll); err != nil {
			return b, err
		}
		switch now, err := t.portal.Booking(ctx, b.ID); {
		case err == nil:
			b, news = now, t.describe(now)
		case ctx.Err() != nil || !client.Away(err):
			return b, err
		default:
			news = "Lost touch with the portal, and still waiting."
		}
	}
	return b, nil
}

func envCommand(env Env) *cobra.Command {
	var node string
	cmd := &cobra.Command{
		Use:   "env [ID]",
		Short: "Print the settings with which programs use a booking's GPUs",
		Long: `Print CUDA_VISIBLE_DEVICES and BERTH_BOOKING, quoted for eval in a POSIX shell.
It exits with 6 unless the booking runs, since until then its GPUs may change.` + whichHelp,
		Example:           "  eval \"$(berth env 42)\"\n  berth env 42 --node gpu-07 --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBookings(env),
	}
	cmd.Flags().StringVar(&node, "node", "", "whose GPUs to name, if the booking has several nodes (default this host)")
	return withPortal(cmd, env, func(ctx context.Context, t *terminal, args []string) error {
		b, err := t.which(ctx, args)
		if err != nil {
			return err
		}
		if !b.Active() {
			return exitf(exitNotRunning, "%s", t.describe(b))
		}
		here := cmp.Or(node, hostname())
		i := slices.IndexFunc(b.Placement, func(on wire.Placement) bool { return strings.EqualFold(on.Node, here) })
		if i < 0 && (node != "" || len(b.Placement) != 1) {
			return exitf(exitUsage, "booking %s has no GPUs on %s; choose with --node: %s", b.ID, here, nodesOf(b))
		} else if i < 0 {
			say(t.Stderr, "These GPUs are on %s, and this host is %s.", nodesOf(b), here)
		}
		settings := struct {
			Devices string `json:"CUDA_VISIBLE_DEVICES"`
			Booking string `json:"BERTH_BOOKING"`
		}{strings.Join(b.Placement[max(i, 0)].GPUUUIDs, ","), b.ID}
		return t.line(settings, "export CUDA_VISIBLE_DEVICES=%s BERTH_BOOKING=%s", shellWord(settings.Devices), shellWord(settings.Booking))
	})
}
