// Package cli has the commands of the berth program.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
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
		Use:           "berth",
		Short:         "Berth is the portal through which an organisation shares its GPUs.",
		Version:       env.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(serveCommand(env), demoCommand(env), applyCommand(env), exportCommand(env), importCommand(env), simulateCommand(env))
	root.AddCommand(verifyCommand(env))
	addTerminalCommands(root, env)
	root.AddCommand(backupCommand(env), restoreCommand(env))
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
