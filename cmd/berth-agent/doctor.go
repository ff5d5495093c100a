package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/agent"
)

func doctorCommand() *cobra.Command {
	cfg := hostConfig()
	var library string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check what the agent needs, and say how to mend it",
		Long: `Check the driver, the PID namespace, permissions, the clock and the portal that BERTH_URL names.
Run it as the agent's user, with the agent's settings. It changes nothing. The exit status is 1 if a check fails.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			source := newSource(library)
			defer source.Close()
			if err := source.Recall(cfg.StateDir); err != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "berth-agent: cannot read which GPUs were withdrawn:", err)
			}
			cfg.Source = source
			var failed []string
			for _, check := range cfg.Examine(cmd.Context()) {
				fmt.Fprintf(cmd.OutOrStdout(), "%-8s %-14s %s\n", check.Verdict, check.Name, check.Found)
				if check.Mend != "" {
					fmt.Fprintf(cmd.OutOrStdout(), "%23s %s\n", "", check.Mend)
				}
				if check.Verdict == agent.Failed {
					failed = append(failed, check.Name)
				}
			}
			if len(failed) > 0 {
				return fmt.Errorf("checks failed: %s", strings.Join(failed, ", "))
			}
			return nil
		},
	}
	nodeFlags(cmd, &cfg)
	libraryFlag(cmd, &library)
	return cmd
}
