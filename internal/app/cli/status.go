package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// overview is the answer of berth status.
type overview struct {
	Me           wire.Me           `json:"me"`
	Availability wire.Availability `json:"availability"`
	Bookings     []wire.Booking    `json:"bookings"`
}

func statusCommand(env Env) *cobra.Command {
	var team, duration string
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "See what is free, when more can be had, and your bookings",
		Long:    "See what is free in each pool, when 1, 2, 4 and 8 GPUs can next be had, and\nyour bookings that run or wait.",
		Example: "  berth status\n  berth status --for 2d --team vision --json",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&team, "team", "", "whose quota counts (default that of your last booking)")
	cmd.Flags().StringVar(&duration, "for", "", "the `duration` that you need (default that of your last booking, or 4h)")
	completeTeamAndPool(cmd, env)
	return withPortal(cmd, env, func(ctx context.Context, t *terminal, _ []string) (err error) {
		o := overview{Me: t.me}
		if o.Availability, err = t.portal.Availability(ctx, team, duration); err != nil {
			return err
		}
		if o.Bookings, err = t.portal.Bookings(ctx, client.BookingFilter{States: liveStates, Mine: true}); err != nil {
			return err
		}
		if t.json {
			return printJSON(t.Stdout, o)
		}
		if err := t.printAvailability(o.Availability); err != nil {
			return err
		}
		say(t.Stdout, "")
		if len(o.Bookings) == 0 {
			say(t.Stdout, "You have no booking that runs or waits.")
			return nil
		}
		return t.printBookings(o.Bookings, false)
	})
}

func (t *terminal) printAvailability(a wire.Availability) error {
	switch {
	case len(a.Pools) == 0:
		say(t.Stdout, "No node has reported a GPU yet.")
		return nil
	case a.Team == "":
		say(t.Stdout, "%s is in no team, and so cannot book.", t.me.Name)
	default:
		say(t.Stdout, "When %s can have GPUs for %s, in the team %s:", t.me.Name, a.Duration, a.Team)
	}
	rows := [][]string{{"POOL", "FREE", "1 GPU", "2 GPUS", "4 GPUS", "8 GPUS"}}
	var notes [][]string
	for _, pool := range a.Pools {
		row := []string{pool.Pool, fmt.Sprintf("%d of %d", pool.Free, pool.GPUs)}
		for _, p := range pool.Prospects {
			// The portal's time was read a moment before these were worked out.
			if p.Start != nil && p.Reason == nil && p.Start.Sub(t.me.Now) < time.Minute {
				row = append(row, "now")
			} else {
				row = append(row, t.moment(p.Start))
			}
		}
		// A short row would end the columns for those below it.
		for len(row) < len(rows[0]) {
			row = append(row, "-")
		}
		if pool.Closed != "" {
			notes = append(notes, []string{pool.Closed})
		}
		rows = append(rows, row)
	}
	return printRows(t.Stdout, append(rows, notes...))
}
