// Package help has what the help of both programs has in common.
package help

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// PlainSwitches has the help of a program and its commands show a boolean flag as --json, not as --json[=true|false].
func PlainSwitches(root *cobra.Command) {
	usage := root.UsageFunc()
	// Cobra adds --help and --version only as a command runs, so this cannot be done sooner.
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "bool" {
				flag.Value = plainSwitch{flag.Value}
			}
		})
		return usage(cmd)
	})
}

// plainSwitch lacks the method IsBoolFlag, by which pflag decides on the suffix.
type plainSwitch struct{ pflag.Value }
