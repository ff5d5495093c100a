package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func usageCommand(env Env) *cobra.Command {
	var month, team, by string
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "See what your teams have used, and what it costs",
		Long:    "See a month's GPU-hours and cost, with the part that was held idle. A running\nbooking's charges may lag by 15 minutes.",
		Example: "  berth usage\n  berth usage --month 2026-02 --team vision --by person --json",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&month, "month", "", "such as 2026-03 (default the present one)")
	cmd.Flags().StringVar(&team, "team", "", "only this team")
	cmd.Flags().StringVar(&by, "by", "team", "one row per team, or within a team per person, project, pool or booking")
	completeTeamAndPool(cmd, env)
	completeWords(cmd, "by", "team", "person", "project", "pool", "booking")
	return withPortal(cmd, env, func(ctx context.Context, t *terminal, _ []string) error {
		u, err := t.usage(ctx, month, team, by)
		if err != nil {
			return err
		}
		if t.json || len(u.Rows) == 0 {
			return t.line(u, "No use in %s.", u.Month)
		}
		return printRows(t.Stdout, u.cells())
	})
}

// usageTable has one shape, whatever its rows stand for.
type usageTable struct {
	Month    string `json:"month"`
	Currency string `json:"currency"`
	wire.Total
	Rows []wire.Group `json:"rows"`
}

// cells leaves money out where no hour has a price.
func (u usageTable) cells() [][]string {
	rows := [][]string{{u.Month, "GPU-HOURS", "UNPRICED", "COST " + u.Currency, "OF IT IDLE"}}
	for _, g := range append(u.Rows, wire.Group{Name: "Total", Total: u.Total}) {
		rows = append(rows, []string{cmp.Or(g.Name, "-"), shortHours(g.GPUHours), shortHours(g.UnpricedGPUHours), g.Amount, g.IdleAmount})
	}
	if u.UnpricedGPUHours == u.GPUHours {
		for i := range rows {
			rows[i] = rows[i][:2]
		}
	}
	return rows
}

func (t *terminal) usage(ctx context.Context, month, team, by string) (usageTable, error) {
	owed, err := t.portal.Chargeback(ctx, month, team)
	u := usageTable{Month: owed.From, Currency: owed.Currency, Total: owed.Total, Rows: []wire.Group{}}
	if err != nil || by == "team" {
		for _, row := range owed.Teams {
			u.Rows = append(u.Rows, wire.Group{Name: row.Team, Total: row.Total})
		}
		return u, err
	}
	if team, err = t.team(ctx, team); err != nil {
		return u, err
	}
	s, err := t.portal.Statement(ctx, u.Month, team)
	rows, known := map[string][]wire.Group{"person": s.ByPerson, "project": s.ByProject, "pool": s.ByPool, "booking": s.ByBooking}[by]
	if !known {
		return u, exitf(exitUsage, "--by must be team, person, project, pool or booking, not %q", by)
	}
	u.Total, u.Rows = s.Total, rows
	return u, err
}
