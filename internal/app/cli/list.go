package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

var liveStates = []string{"pending_approval", "scheduled", "queued", "active"}

func listCommand(env Env) *cobra.Command {
	var filter client.BookingFilter
	var all, everyone bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List your bookings",
		Long:    "List your bookings that run or wait, newest first.",
		Example: "  berth list\n  berth list --all --limit 10\n  berth list --everyone --team vision --state active --json",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&all, "all", "a", false, "also those that are over")
	flags.BoolVar(&everyone, "everyone", false, "other people's too")
	flags.StringSliceVar(&filter.States, "state", nil, "only those in these `states`")
	flags.StringVar(&filter.Team, "team", "", "only this team's")
	flags.StringVar(&filter.Pool, "pool", "", "only this pool's")
	flags.IntVar(&filter.Limit, "limit", 100, "at most this many; 0 for all")
	cmd.MarkFlagsMutuallyExclusive("all", "state")
	completeTeamAndPool(cmd, env)
	completeWords(cmd, "state", append([]string{"ended", "cancelled", "rejected"}, liveStates...)...)
	return withPortal(cmd, env, func(ctx context.Context, t *terminal, _ []string) error {
		limit := filter.Limit
		if limit < 0 {
			return exitf(exitUsage, "--limit must not be negative")
		} else if limit > 0 {
			filter.Limit++ // to see whether there are more
		}
		if filter.Mine = !everyone; !all && len(filter.States) == 0 {
			filter.States = liveStates
		}
		bookings, err := t.portal.Bookings(ctx, filter)
		if err != nil {
			return err
		}
		if limit > 0 && len(bookings) > limit {
			bookings = bookings[:limit]
			say(t.Stderr, "These are the newest %d; --limit 0 lists all.", limit)
		}
		if t.json || len(bookings) == 0 {
			return t.line(bookings, "No bookings.")
		}
		return t.printBookings(bookings, everyone)
	})
}

func (t *terminal) printBookings(bookings []wire.Booking, owners bool) error {
	row := func(owner string, cells ...string) []string {
		if owners {
			return append(cells, owner)
		}
		return cells
	}
	rows := [][]string{row("OWNER", "ID", "STATE", "GPUS", "NODES", "START", "END", "TEAM", "NAME")}
	for _, b := range bookings {
		state := b.State
		switch {
		case b.Noticed:
			state += ", on notice"
		case b.Active() && b.Borrowed:
			state += ", borrowed"
		case b.State == "rejected" && b.Approval != nil:
			state += ": " + b.Approval.Reason
		case b.Outcome != "":
			state += ", " + b.Outcome
		}
		rows = append(rows, row(b.Owner,
			b.ID, state, fmt.Sprintf("%d × %s", b.GPUs, b.Pool), cmp.Or(nodesOf(b), "-"), t.moment(b.Start), t.moment(b.End), b.Team, cmp.Or(b.Name, "-")))
	}
	return printRows(t.Stdout, rows)
}
