package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/admin/orgfile"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func applyCommand(env Env) *cobra.Command {
	var path string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Create and update what an organisation file names",
		Long: `Create and update the settings, pools, rates, teams and quotas that a file
names, all or none, and leave the rest alone. It calls the portal at BERTH_URL
with the admin's token in BERTH_TOKEN.`,
		Example: "  berth apply -f org.yaml --dry-run\n  berth apply -f org.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := env.readOrgFile(path)
			if err != nil {
				return err
			}
			portal, err := env.portal()
			if err != nil {
				return err
			}
			applied, err := portal.Apply(cmd.Context(), text, dryRun)
			if p, ok := errors.AsType[*wire.Problem](err); ok && p.Code == string(problem.Invalid) {
				return fmt.Errorf("%s: %w", fileName(path), err)
			} else if err != nil {
				return err
			}
			printApplied(env.Stdout, applied)
			return nil
		},
	}
	cmd.Flags().StringVarP(&path, "file", "f", "", "the YAML file, or - for standard input")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would change, and change nothing")
	cobra.CheckErr(cmd.MarkFlagRequired("file"))
	return cmd
}

func (env Env) readOrgFile(path string) ([]byte, error) {
	from, err := env.open(path)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	text, err := io.ReadAll(io.LimitReader(from, orgfile.MaxBytes+1))
	if len(text) > orgfile.MaxBytes {
		return nil, fmt.Errorf("%s is larger than %d MB", fileName(path), orgfile.MaxBytes>>20)
	}
	return text, err
}

// open opens a file, or with - standard input.
func (env Env) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(env.Stdin), nil
	}
	return os.Open(path)
}

func fileName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func printApplied(out io.Writer, applied wire.Applied) {
	for _, change := range applied.Changes {
		fmt.Fprintf(out, "%-8s %s\n", change.Outcome, change.What)
		for _, d := range change.Differences {
			if d.Before == "" {
				fmt.Fprintf(out, "           %s: %s\n", d.Key, d.After)
			} else {
				fmt.Fprintf(out, "           %s: %s -> %s\n", d.Key, d.Before, cmp.Or(d.After, "(not set)"))
			}
		}
	}
	switch {
	case len(applied.Changes) == 0:
		fmt.Fprintln(out, "Nothing to change.")
	case applied.DryRun:
		fmt.Fprintln(out, "This was a dry run: nothing has changed.")
	}
}

func exportCommand(env Env) *cobra.Command {
	return &cobra.Command{
		Use:     "export",
		Short:   "Print the organisation as a file that apply reads",
		Example: "  berth export > org.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			portal, err := env.portal()
			if err != nil {
				return err
			}
			text, err := portal.Export(cmd.Context())
			if err == nil {
				_, err = env.Stdout.Write(text)
			}
			return err
		},
	}
}
