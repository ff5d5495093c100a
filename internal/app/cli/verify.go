package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/app/server"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func verifyCommand(env Env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that the database agrees with itself",
		Long: `Check that no GPU is given twice, that every second is accounted for and charged
once, that closed months are as they were closed, and that changes are audited.

It reads the database of "berth serve" (BERTH_DATABASE_URL, or the embedded
server under BERTH_DATA_DIR) as of one instant, and changes nothing. Portals may
run meanwhile.

Exit status: 0 every rule holds; 1 the checks could not be run; 3 a rule is broken.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := server.ReadSettings(env.Getenv)
			if err != nil {
				return err
			}
			v, err := server.Verify(cmd.Context(), settings)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(env.Stdout, v)
			} else {
				printVerification(env.Stdout, v)
			}
			if err == nil && v.Violations > 0 {
				return exitf(exitRefused, "violations found: %d", v.Violations)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func printVerification(w io.Writer, v wire.Verification) {
	for _, check := range v.Checks {
		if check.Violations == 0 {
			say(w, "ok      %s", check.Rule)
			continue
		}
		say(w, "BROKEN  %s", check.Rule)
		for _, example := range check.Examples {
			say(w, "          %s", example)
		}
		if more := check.Violations - int64(len(check.Examples)); more > 0 {
			say(w, "          and %d more", more)
		}
	}
	fmt.Fprintln(w)
	say(w, "Read: bookings %d, runs %d, spans %d, charges %d.", v.Bookings, v.Runs, v.Spans, v.Charges)
	if v.DirtyGPUs+v.DirtyDays > 0 {
		say(w, "Waiting for a sweep, and checked only up to there: GPUs %d, days %d.", v.DirtyGPUs, v.DirtyDays)
	}
}
