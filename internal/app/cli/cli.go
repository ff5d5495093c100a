// Package cli has the commands of the berth program.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/protocol/client"
)

// Env is the world around a command.
type Env struct {
	Version        string
	Getenv         func(string) string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// The exit statuses.
const (
	exitFailed = 1
	exitUsage  = 2
)

// Run runs one command line, and returns its exit status.
func Run(ctx context.Context, args []string, env Env) int {
	started := false
	root := &cobra.Command{
		Use:           "berth",
		Short:         "Berth is the portal through which an organisation shares its GPUs.",
		Version:       env.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			// Cobra checks these only later, when a mistake would pass for a failure.
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			started = err == nil
			return err
		},
	}
	root.AddCommand(serveCommand(env), demoCommand(env), applyCommand(env), exportCommand(env), importCommand(env), simulateCommand(env))
	root.SetArgs(args)
	root.SetIn(env.Stdin)
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(env.Stderr, "berth:", err)
	if !started {
		fmt.Fprintf(env.Stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}

// portal is the client for the portal that the environment names.
func (env Env) portal() (*client.Client, error) {
	token := env.Getenv("BERTH_TOKEN")
	if token == "" {
		return nil, errors.New("BERTH_TOKEN is not set; an admin's token, such as the portal's BERTH_BOOTSTRAP_TOKEN, will do")
	}
	c, err := client.New(cmp.Or(env.Getenv("BERTH_URL"), "http://127.0.0.1:8080"), token)
	if err != nil {
		return nil, fmt.Errorf("BERTH_URL or BERTH_TOKEN: %w", err)
	}
	return c, nil
}
