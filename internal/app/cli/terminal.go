package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// addTerminalCommands adds those for people who use GPUs, and lists them before an admin's.
func addTerminalCommands(root *cobra.Command, env Env) {
	const using, running = "using", "running"
	root.AddGroup(&cobra.Group{ID: using, Title: "Using GPUs:"}, &cobra.Group{ID: running, Title: "Running the portal:"})
	for _, cmd := range root.Commands() {
		cmd.GroupID = running
	}
	for _, cmd := range []*cobra.Command{
		loginCommand(env), logoutCommand(env), statusCommand(env), quoteCommand(env), bookCommand(env), listCommand(env),
		extendCommand(env), releaseCommand(env), waitCommand(env), envCommand(env), usageCommand(env), runCommand(env), reportCommand(env),
	} {
		cmd.GroupID = using
		root.AddCommand(cmd)
	}
}

// output is where a command's answer goes, as JSON or for people.
type output struct {
	Env
	json bool
}

// line answers with value, or for people with one line.
func (o output) line(value any, format string, args ...any) error {
	if o.json {
		return printJSON(o.Stdout, value)
	}
	say(o.Stdout, format, args...)
	return nil
}

// withOutput gives a command --json, and the exit statuses that its help names.
func withOutput(cmd *cobra.Command, env Env, run func(context.Context, output, []string) error) *cobra.Command {
	out := output{Env: env}
	cmd.Flags().BoolVar(&out.json, "json", false, "print the answer, or the failure, as JSON")
	cmd.Long += exitHelp
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd.Context(), out, args)
		if err == nil {
			return nil
		}
		exit := classify(cmd.Context(), err)
		if out.json {
			_ = printJSON(env.Stdout, exit.problem()) // The failure also goes to standard error.
		}
		return exit
	}
	return cmd
}

// terminal is a command's link to the portal.
type terminal struct {
	output
	portal *client.Client
	me     wire.Me
	zone   *time.Location
}

// withPortal is withOutput for a command that needs a login.
func withPortal(cmd *cobra.Command, env Env, run func(context.Context, *terminal, []string) error) *cobra.Command {
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	return withOutput(cmd, env, func(ctx context.Context, out output, args []string) error {
		t, err := connect(ctx, out)
		if err != nil {
			return err
		}
		return run(ctx, t, args)
	})
}

func connect(ctx context.Context, out output) (t *terminal, err error) {
	t = &terminal{output: out}
	if t.portal, err = out.portal(); errors.Is(err, errNoToken) {
		return nil, &exitError{status: exitDenied, cause: err}
	} else if err != nil {
		return nil, err
	}
	if t.me, err = retry(ctx, func() (wire.Me, error) { return t.portal.Me(ctx) }); err != nil {
		return nil, err
	}
	if t.zone, err = period.LoadZone(t.me.Timezone); err != nil {
		return nil, fmt.Errorf("your time zone: %w", err)
	}
	return t, nil
}

// retry repeats a call, for about two seconds, while the portal is away. The call must be safe to repeat.
func retry[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for wait := 125 * time.Millisecond; ; wait *= 2 {
		out, err := call()
		asked := client.RetryAfter(err)
		if !client.Away(err) || wait > time.Second || asked > longestRetryAfter || pause(ctx, max(wait, asked)) != nil {
			return out, err
		}
	}
}

// longestRetryAfter is the most that a person at a terminal is kept waiting between two tries.
const longestRetryAfter = 5 * time.Second

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func pollFlag(cmd *cobra.Command, poll *time.Duration) {
	*poll = 2 * time.Second
	cmd.Flags().Func("poll", "the `time` between two looks at the portal (default 2s)", func(text string) (err error) {
		if *poll, err = time.ParseDuration(text); err == nil && *poll < 10*time.Millisecond {
			return errors.New("must be at least 10ms")
		}
		return err
	})
}

// hostname is the name under which this host's agent enrols by default; empty if it has none.
func hostname() string {
	name, _ := os.Hostname()
	return name
}

// moment words a time in the person's zone, which it names.
func (t *terminal) moment(at *time.Time) string {
	switch {
	case at == nil:
		return "-"
	case at.Sub(t.me.Now).Abs() > 6*24*time.Hour:
		return at.In(t.zone).Format("Mon 2 Jan 2006 15:04 MST")
	}
	return at.In(t.zone).Format("Mon 15:04 MST")
}

// describe words how a booking stands, in one line.
func (t *terminal) describe(b wire.Booking) string {
	text, request := t.standing(b), b.Approval
	if request == nil || request.State == "approved" || request.State == "withdrawn" {
		return text
	}
	if request.Kind == "edit" {
		text += " Approval was asked for " + request.Summary + "."
	}
	if text += " " + request.Outcome; request.State == "pending" {
		text += " Without an answer it lapses " + t.moment(&request.ExpiresAt) + "."
	}
	return text
}

func (t *terminal) standing(b wire.Booking) string {
	what := fmt.Sprintf("Booking %s (%d × %s)", b.ID, b.GPUs, b.Pool)
	switch {
	case b.State == "ended":
		return what + " has ended."
	case b.Over():
		return what + " is " + b.State + "."
	case b.Active() && b.Noticed:
		return fmt.Sprintf("%s has had notice: its GPUs are needed from %s.", what, t.moment(b.End))
	case b.Active():
		what += " runs on " + nodesOf(b)
		if b.Borrowed {
			what += ", on borrowed GPUs,"
		}
		if b.End == nil {
			return what + " with no end."
		}
		return what + " until " + t.moment(b.End) + "."
	case b.State == "pending_approval":
		return what + " needs approval."
	case b.State == "scheduled":
		return what + " starts " + t.moment(b.Start) + "."
	case b.PromisedStart != nil:
		what += " waits, and starts by " + t.moment(b.PromisedStart) + "."
	default:
		what += " waits, with no promised start."
	}
	if b.Reason != nil {
		what += " " + b.Reason.Text
	}
	return what
}

func nodesOf(b wire.Booking) string {
	nodes := make([]string, len(b.Placement))
	for i, on := range b.Placement {
		nodes[i] = on.Node
	}
	return strings.Join(nodes, ", ")
}

// show answers with a booking.
func (t *terminal) show(b wire.Booking) error { return t.line(b, "%s", t.describe(b)) }
