package cli

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/berth-gpu/berth/internal/app/supervise"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

type runFlags struct {
	requestFlags
	node, signal          string
	poll, grace, overstay time.Duration
}

func runCommand(env Env) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run --for DURATION [flags] -- COMMAND [ARG...]",
		Short: "Book GPUs on this host, run a command on them, and release them",
		Long: `Book GPUs on this host, wait for them, and run a command with
CUDA_VISIBLE_DEVICES and BERTH_BOOKING set. Signals are passed on. When the
command ends, its outcome is recorded and the booking is released. When the
booking ends first, the command gets TERM, and KILL after --grace. While the
portal cannot be reached, the command runs on, until --overstay after its end.

With --interruptible, the command gets the checkpoint signal on notice, is
stopped when the run ends, and is started again when the booking resumes. A
command that ends after that signal is started again whatever its status.

Exit status: the command's, or 128 plus the signal that ended it or the wait;
2 bad flags; 124 the booking ended before the command; 125 nothing could be
booked, or the booking followed; 126 the command cannot be run; 127 it was not found.`,
		Example: `  berth run --gpus 2 --for 4h -- python train.py
  berth run --gpus 8 --for 2d --interruptible --checkpoint-signal TERM -- ./train.sh --resume`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := flags.run(cmd, env, args)
			if err != nil {
				exit := classify(cmd.Context(), err)
				exit.status = status
				return exit
			}
			if status != 0 {
				return &exitError{status: status}
			}
			return nil
		},
	}
	flags.add(cmd, env)
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&flags.node, "node", hostname(), "this host's `name` in the portal")
	cmd.Flags().StringVar(&flags.signal, "checkpoint-signal", "USR1", "the `signal` sent on notice: "+strings.Join(wire.CheckpointSignals, ", ")+" or none")
	cmd.Flags().DurationVar(&flags.grace, "grace", 10*time.Second, "the time between TERM and KILL")
	cmd.Flags().DurationVar(&flags.overstay, "overstay", time.Minute, "how long the command may run past its end while the portal is away")
	pollFlag(cmd, &flags.poll)
	completeWords(cmd, "checkpoint-signal", append([]string{"none"}, wire.CheckpointSignals...)...)
	return cmd
}

// run checks all that it can before it books, so that a mistake does not wait in the queue.
func (f runFlags) run(cmd *cobra.Command, env Env, args []string) (status int, err error) {
	ctx, job := cmd.Context(), supervise.Job{Args: args, Poll: f.poll, Grace: f.grace, Overstay: f.overstay}
	if f.overstay < 0 {
		return exitUsage, errors.New("--overstay must not be negative")
	}
	if name := strings.TrimPrefix(strings.ToUpper(f.signal), "SIG"); slices.Contains(wire.CheckpointSignals, name) {
		job.Checkpoint = unix.SignalNum("SIG" + name)
	} else if name != "NONE" {
		return exitUsage, errors.New("--checkpoint-signal must be " + strings.Join(wire.CheckpointSignals, ", ") + " or none")
	}
	if job.Path, err = exec.LookPath(args[0]); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return supervise.ExitNotFound, err
	} else if err != nil {
		return supervise.ExitCannotRun, err
	}
	t, err := connect(ctx, output{Env: env})
	if err != nil {
		return supervise.ExitFailed, err
	}
	job.Signals = supervise.Listen()
	if job.Booking, err = f.book(ctx, t); err != nil {
		return supervise.ExitFailed, t.withAlternatives(ctx, err, "run", f.rest(cmd, args)...)
	}
	job.Portal, job.Describe = t.portal, t.describe
	job.Say = func(line string) { say(env.Stderr, "berth: %s", line) }
	return supervise.Run(ctx, job), nil
}

// book leaves the checkpoint signal off the booking, or an enforcing agent would send it a second time.
func (f runFlags) book(ctx context.Context, t *terminal) (wire.Booking, error) {
	f.Nodes, f.Supervised = []string{f.node}, true
	r, err := t.request(ctx, f.requestFlags)
	if err != nil {
		return wire.Booking{}, err
	}
	return t.book(ctx, r, "")
}

// rest is the part of the command line that is not in a request.
func (f runFlags) rest(cmd *cobra.Command, args []string) (words []string) {
	if cmd.Flags().Changed("checkpoint-signal") {
		words = append(words, "--checkpoint-signal", f.signal)
	}
	if cmd.Flags().Changed("grace") {
		words = append(words, "--grace", f.grace.String())
	}
	if cmd.Flags().Changed("overstay") {
		words = append(words, "--overstay", f.overstay.String())
	}
	return slices.Concat(words, []string{"--"}, args)
}
