package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func quoteCommand(env Env) *cobra.Command {
	var flags requestFlags
	cmd := &cobra.Command{
		Use:     "quote --for DURATION",
		Short:   "See when a booking would start, and what it would cost",
		Long:    "See when a booking would start, and what it would cost. Nothing is booked.",
		Example: "  berth quote --gpus 8 --for 2d\n  berth quote --gpus 2 --for 4h --at 14:00 --pool h100 --json",
		Args:    cobra.NoArgs,
	}
	flags.add(cmd, env)
	flags.addWish(cmd)
	flags.addOwner(cmd)
	return withPortal(cmd, env, func(ctx context.Context, t *terminal, _ []string) error {
		r, err := t.request(ctx, flags)
		if err != nil {
			return err
		}
		q, err := retry(ctx, func() (wire.Quote, error) { return t.portal.Quote(ctx, r) })
		if err != nil {
			return t.withAlternatives(ctx, err, "book")
		}
		if t.json {
			return printJSON(t.Stdout, q)
		}
		return printRows(t.Stdout, append(t.quoteRows(q), []string{"To book", shellLine(append([]string{"berth", "book"}, t.flagsOf(r)...)...)}))
	})
}

func (t *terminal) quoteRows(q wire.Quote) [][]string {
	start, hours := t.moment(q.Start), shortHours(q.GPUHours)
	switch {
	case q.Borrowed:
		start += ", on borrowed GPUs"
	case q.PromisedStart == nil:
		start += ", not promised"
	}
	size := []string{"GPU-hours", hours}
	if q.Cost != nil {
		size = []string{"Cost", *q.Cost + " " + q.Currency + " for " + hours + " GPU-hours"}
	}
	rows := [][]string{{"Start", start}, {"End", t.moment(q.End)}, size}
	if q.Reason != nil {
		rows = append(rows, []string{"Waits", q.Reason.Text})
	}
	if q.Approval != nil {
		rows = append(rows, []string{"Approval", "from " + q.Approval.From + ". " + q.Approval.Why})
	}
	if q.Budget != nil {
		rows = append(rows, []string{"Budget", q.Budget.Left + " " + q.Currency + " left afterwards"})
	}
	return rows
}

// shortHours drops a decimal's trailing zeros.
func shortHours(decimal string) string {
	if !strings.Contains(decimal, ".") {
		return decimal
	}
	return strings.TrimSuffix(strings.TrimRight(decimal, "0"), ".")
}

func bookCommand(env Env) *cobra.Command {
	var flags requestFlags
	var key string
	cmd := &cobra.Command{
		Use:   "book --for DURATION",
		Short: "Book GPUs",
		Long: `Book GPUs, as soon as possible or from a fixed start. It does not wait for them.
A refusal names its cause, and the commands that would be accepted.`,
		Example: `  berth book --gpus 2 --for 4h
  berth book --gpus 8 --for 2d --at '2026-03-30 09:00' --pool h100 --name pretrain
  id=$(berth book --for 1h --json | jq -r .id) && berth wait "$id"`,
		Args: cobra.NoArgs,
	}
	flags.add(cmd, env)
	flags.addWish(cmd)
	flags.addOwner(cmd)
	cmd.Flags().StringVar(&key, "idempotency-key", "", "a `key` with which repeating this command books nothing more")
	return withPortal(cmd, env, func(ctx context.Context, t *terminal, _ []string) error {
		r, err := t.request(ctx, flags)
		if err != nil {
			return err
		}
		b, err := t.book(ctx, r, key)
		if err != nil {
			return t.withAlternatives(ctx, err, "book")
		}
		return t.show(b)
	})
}

func extendCommand(env Env) *cobra.Command {
	var by, total string
	var overtime bool
	cmd := &cobra.Command{
		Use:               "extend [ID] --by DURATION",
		Short:             "Give a booking more time",
		Long:              "Give a booking more time, or leave it as it was and say what would fit." + whichHelp,
		Example:           "  berth extend 42 --by 2h\n  berth extend --total 12h --overtime",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBookings(env),
	}
	cmd.Flags().StringVar(&by, "by", "", "the `duration` to add")
	cmd.Flags().StringVar(&total, "total", "", "the new `duration` in all")
	cmd.Flags().BoolVar(&overtime, "overtime", false, "have the added time as a borrower, until the GPUs are needed")
	cmd.MarkFlagsOneRequired("by", "total")
	cmd.MarkFlagsMutuallyExclusive("by", "total")
	return withPortal(cmd, env, func(ctx context.Context, t *terminal, args []string) error {
		was, err := t.which(ctx, args)
		if err != nil {
			return err
		}
		// A total is sent, because a retry of "two hours more" could add four.
		if by != "" {
			if total, err = addDurations(was.Duration, by); err != nil {
				return exitf(exitUsage, "--by: %w", err)
			}
		}
		b, err := retry(ctx, func() (wire.Booking, error) {
			return t.portal.Edit(ctx, was.ID, wire.BookingEdit{Duration: &total, Overtime: overtime})
		})
		if err != nil {
			return withEdits(ctx, err, was.ID)
		}
		return t.show(b)
	})
}

func addDurations(present, added string) (string, error) {
	a, errA := period.ParseDuration(present)
	b, errB := period.ParseDuration(added)
	switch err := errors.Join(errA, errB); {
	case err != nil:
		return "", err
	case a == period.Open:
		return "", errors.New("the booking has no end to put off")
	case b == period.Open:
		return added, nil
	}
	return period.FormatDuration(a + b), nil
}

// withEdits adds to a refused extension those that would be accepted.
func withEdits(ctx context.Context, err error, id string) *exitError {
	exit := classify(ctx, err)
	for _, edit := range exit.problem().Edits {
		words := []string{"berth", "extend", id}
		if edit.Duration != nil {
			words = append(words, "--total", *edit.Duration)
		}
		if edit.Overtime {
			words = append(words, "--overtime")
		}
		exit.instead = append(exit.instead, shellLine(words...))
	}
	return exit
}

func releaseCommand(env Env) *cobra.Command {
	return withPortal(&cobra.Command{
		Use:               "release ID",
		Short:             "End a booking that runs, or cancel one that waits",
		Long:              "End a booking that runs, or cancel one that waits. Charging stops at once.\nDoing it again changes nothing.",
		Example:           "  berth release 42\n  berth release \"$BERTH_BOOKING\"",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeBookings(env),
	}, env, func(ctx context.Context, t *terminal, args []string) error {
		if args[0] == "" {
			return exitf(exitUsage, "the booking's id is empty")
		}
		b, err := retry(ctx, func() (wire.Booking, error) { return t.portal.Release(ctx, args[0]) })
		if err != nil {
			return err
		}
		return t.show(b)
	})
}
