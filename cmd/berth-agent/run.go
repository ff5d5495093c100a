package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/agent"
)

// settingNames gives the fields of agent.Config the names by which people set them.
var settingNames = map[string]string{
	"URL":       "BERTH_URL",
	"JoinToken": "BERTH_JOIN_TOKEN",
	"Node":      "--node",
	"StateDir":  "--state-dir",
}

func runCommand() *cobra.Command {
	cfg := agent.Config{Version: version}
	var library string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Report to the portal until stopped",
		Long: `Report to the portal until stopped.

Environment:
  BERTH_URL          the portal's URL
  BERTH_JOIN_TOKEN   a join token from an admin; needed until the node has enrolled`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg.URL = strings.TrimSpace(os.Getenv("BERTH_URL"))
			cfg.JoinToken = strings.TrimSpace(os.Getenv("BERTH_JOIN_TOKEN"))
			if cfg.StateDir == "" {
				return errors.New("--state-dir: name a folder in which to keep the node's token")
			}
			if err := agent.CheckInterval(cfg.Interval); err != nil {
				return fmt.Errorf("--interval: %w", err)
			}
			source := newSource(library)
			defer source.Close()
			cfg.Source, cfg.Log = source, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))

			err := cfg.Run(cmd.Context())
			if wrong, ok := errors.AsType[*agent.SettingError](err); ok {
				return fmt.Errorf("%s: %w", cmp.Or(settingNames[wrong.Field], wrong.Field), wrong.Err)
			}
			return err
		},
	}
	host, _ := os.Hostname() // without one, Run asks for --node
	cmd.Flags().StringVar(&cfg.Node, "node", host, "this node's `name` in the portal")
	cmd.Flags().DurationVar(&cfg.Interval, "interval", agent.DefaultInterval, "time between reports")
	cmd.Flags().StringVar(&cfg.StateDir, "state-dir", defaultStateDir(), "`folder` that keeps the node's token")
	libraryFlag(cmd, &library)
	return cmd
}

// defaultStateDir is empty for a user without a home.
func defaultStateDir() string {
	if os.Geteuid() == 0 {
		return "/var/lib/berth-agent"
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "berth-agent")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "state", "berth-agent")
}
