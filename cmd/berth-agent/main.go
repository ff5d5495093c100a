// Command berth-agent reports a node's GPUs to a Berth portal.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/agent/nvml"
	"github.com/berth-gpu/berth/internal/app/help"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// version is set by the linker.
var version = "dev"

const readerName = "read-nvml"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := rootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "berth-agent:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "berth-agent",
		Short:             "Report this node's GPUs to a Berth portal",
		Version:           version,
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.AddCommand(runCommand(), inspectCommand(), doctorCommand(), readerCommand())
	help.PlainSwitches(root)
	return root
}

func inspectCommand() *cobra.Command {
	var library string
	cfg := hostConfig()
	cmd := &cobra.Command{
		Use:   "inspect",
		Short: "Print one report as JSON, and send nothing",
		Long:  "Print one report as JSON, and send nothing. The exit status is 1 if the GPUs cannot be read.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			source := newSource(library)
			defer source.Close()
			cfg.Source = source
			report := cfg.Inspect(cmd.Context())
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetIndent("", "  ")
			if err := out.Encode(report); err != nil {
				return err
			}
			if report.Driver.State != wire.DriverOK {
				return fmt.Errorf("cannot read the GPUs: %s", report.Driver.Message)
			}
			return nil
		},
	}
	libraryFlag(cmd, &library)
	systemFlag(cmd, &cfg)
	return cmd
}

// readerCommand is the child process of an nvml.Source.
func readerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    readerName + " LIBRARY",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return nvml.Serve(args[0]) },
	}
}

func hostConfig() agent.Config {
	return agent.Config{Version: version, Host: host.Local, System: host.SystemPrograms()}
}

func newSource(library string) *nvml.Source { return nvml.NewSource(readerName, "--", library) }

func libraryFlag(cmd *cobra.Command, library *string) {
	cmd.Flags().StringVar(library, "nvml-library", nvml.DefaultLibrary, "`path` of the driver's NVML library")
}
