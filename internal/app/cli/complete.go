package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/protocol/client"
)

// completionPatience keeps a portal that is away from freezing the shell.
const completionPatience = 3 * time.Second

// fromPortal completes with what the portal knows, and with nothing if it cannot be asked.
func fromPortal(env Env, list func(context.Context, *client.Client) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		var words []string
		portal, err := env.portal()
		if err == nil {
			words, err = list(ctx, portal)
		}
		if err != nil {
			cobra.CompDebugln(plain(err.Error()), false)
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeBookings(env Env) cobra.CompletionFunc {
	ids := fromPortal(env, func(ctx context.Context, portal *client.Client) (words []string, err error) {
		bookings, err := portal.Bookings(ctx, client.BookingFilter{States: liveStates, Mine: true, Limit: 100})
		for _, b := range bookings {
			words = append(words, cobra.CompletionWithDesc(plain(b.ID), plain(fmt.Sprintf("%d × %s, %s %s", b.GPUs, b.Pool, b.State, b.Name))))
		}
		return words, err
	})
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return cobra.NoFileCompletions(cmd, args, typed)
		}
		return ids(cmd, args, typed)
	}
}

// completeTeamAndPool completes whichever of the two flags a command has.
func completeTeamAndPool(cmd *cobra.Command, env Env) {
	completeFlag(cmd, "team", fromPortal(env, func(ctx context.Context, portal *client.Client) ([]string, error) {
		me, err := portal.Me(ctx)
		if err != nil {
			return nil, err
		}
		teams, err := teamsOf(ctx, portal, me)
		for i, team := range teams {
			teams[i] = plain(team)
		}
		return teams, err
	}))
	completeFlag(cmd, "pool", fromPortal(env, func(ctx context.Context, portal *client.Client) (words []string, err error) {
		pools, err := portal.Pools(ctx)
		for _, pool := range pools {
			words = append(words, cobra.CompletionWithDesc(plain(pool.Name), fmt.Sprintf("%d of %d free", pool.Free, pool.GPUs)))
		}
		return words, err
	}))
}

func completeWords(cmd *cobra.Command, flag string, words ...string) {
	completeFlag(cmd, flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if cmd.Flags().Lookup(flag) != nil {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
	}
}
