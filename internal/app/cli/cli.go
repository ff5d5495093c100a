// Package cli has the commands of the berth program.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/app/help"
)

// Env is the world around a command.
type Env struct {
	Version        string
	Getenv         func(string) string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

func rootCommand(env Env) *cobra.Command {
	root := &cobra.Command{
		Use:   "berth",
		Short: "Berth is the portal through which an organisation shares its GPUs.",
		Long: `Berth is the portal through which an organisation shares its GPUs.

Commands that call a portal use the login of "berth login", unless these are set:
  BERTH_URL       the portal; default ` + defaultURL + `
  BERTH_TOKEN     a token; apply, export and import need an admin's
  BERTH_CA_FILE   a private authority's certificate, as PEM, to trust besides the system's

A command exits with 2 on a mistake in its arguments, and otherwise with 0 only if it succeeds.`,
		Version:       env.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(serveCommand(env), demoCommand(env), applyCommand(env), exportCommand(env), importCommand(env), simulateCommand(env))
	root.AddCommand(verifyCommand(env))
	addTerminalCommands(root, env)
	root.AddCommand(backupCommand(env), restoreCommand(env), settingsTopic())
	help.PlainSwitches(root)
	return root
}

// Run runs one command line, and returns its exit status.
func Run(ctx context.Context, args []string, env Env) int {
	root, started := rootCommand(env), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra checks these only later, when a mistake would pass for a failure.
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	root.SetArgs(args)
	root.SetIn(env.Stdin)
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		exit.print(env.Stderr)
		return exit.status
	}
	fmt.Fprintln(env.Stderr, "berth:", plainLines(err.Error()))
	if !started {
		fmt.Fprintf(env.Stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}
