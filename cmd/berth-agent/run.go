package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/agent/enforce"
)

// settingNames gives the fields of agent.Config the names by which people set them.
var settingNames = map[string]string{
	"URL":       "BERTH_URL",
	"JoinToken": "BERTH_JOIN_TOKEN",
	"Node":      "--node",
	"StateDir":  "--state-dir",
}

func runCommand() *cobra.Command {
	cfg := hostConfig()
	var (
		library  string
		signals  bool
		spoolMiB int32
	)
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Report to the portal until stopped",
		Long: `Report to the portal until stopped.

Environment:
  BERTH_URL          the portal's URL
  BERTH_JOIN_TOKEN   a join token from an admin; needed until the node has enrolled
  BERTH_CA_FILE      a private authority's certificate, as PEM
  BERTH_LOG_FORMAT   text or json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if spoolMiB < 1 {
				return fmt.Errorf("--spool-mib: must be at least 1, not %d", spoolMiB)
			}
			cfg.SpoolBytes = int64(spoolMiB) << 20
			if err := agent.CheckInterval(cfg.Interval); err != nil {
				return fmt.Errorf("--interval: %w", err)
			}
			log, err := newLog(cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			source := newSource(library)
			defer source.Close()
			source.Keep(cfg.StateDir, log)
			cfg.Source, cfg.Log = source, log
			cfg.Enforcer = enforce.New(enforce.Config{
				Signals: signals, Terminals: enforce.HostTerminals(), StateDir: cfg.StateDir, Log: cfg.Log, Now: time.Now,
			})

			err = cfg.Run(cmd.Context())
			if wrong, ok := errors.AsType[*agent.SettingError](err); ok {
				return fmt.Errorf("%s: %w", cmp.Or(settingNames[wrong.Field], wrong.Field), wrong.Err)
			}
			return err
		},
	}
	nodeFlags(cmd, &cfg)
	systemFlag(cmd, &cfg)
	cmd.Flags().DurationVar(&cfg.Interval, "interval", agent.DefaultInterval, "time between reports")
	cmd.Flags().Int32Var(&spoolMiB, "spool-mib", agent.DefaultSpoolBytes>>20, "the most disk, in `MiB`, for reports that wait for the portal")
	cmd.Flags().BoolVar(&signals, "enforce", false, "signal processes when the portal orders it")
	libraryFlag(cmd, &library)
	return cmd
}
