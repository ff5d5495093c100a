package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/internal/protocol/client"
)

// nodeFlags are those by which run and doctor find the node's token.
func nodeFlags(cmd *cobra.Command, cfg *agent.Config) {
	name, _ := os.Hostname() // without one, Run asks for --node
	cmd.Flags().StringVar(&cfg.Node, "node", name, "this node's `name` in the portal")
	cmd.Flags().StringVar(&cfg.StateDir, "state-dir", defaultStateDir(), "`folder` that keeps the node's token and its waiting reports")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		cfg.URL = strings.TrimSpace(os.Getenv("BERTH_URL"))
		cfg.JoinToken = strings.TrimSpace(os.Getenv("BERTH_JOIN_TOKEN"))
		if cfg.StateDir == "" {
			return errors.New("--state-dir: name a folder in which to keep the node's token")
		}
		var err error
		if cfg.Transport, err = client.Trusting(strings.TrimSpace(os.Getenv("BERTH_CA_FILE"))); err != nil {
			return fmt.Errorf("BERTH_CA_FILE: %w", err)
		}
		return nil
	}
}

func newLog(to io.Writer) (*slog.Logger, error) {
	switch format := strings.ToLower(strings.TrimSpace(os.Getenv("BERTH_LOG_FORMAT"))); format {
	case "", "text":
		return slog.New(slog.NewTextHandler(to, nil)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, nil)), nil
	default:
		return nil, fmt.Errorf("BERTH_LOG_FORMAT: must be text or json, not %q", format)
	}
}

func systemFlag(cmd *cobra.Command, cfg *agent.Config) {
	const usage = "one more desktop or driver program, as `PATH=WHO`; WHO is a uid, system or any (repeatable)"
	cmd.Flags().Func("system-process", usage, func(text string) error {
		program, err := host.ParseProgram(text)
		cfg.System = append(cfg.System, program)
		return err
	})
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
