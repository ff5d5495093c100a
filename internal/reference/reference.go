// Package reference makes the pages in docs/reference from the code. "make generate"
// writes them by running the tests whose names begin with TestReference.
package reference

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/testneed"
)

const (
	writeSetting = "BERTH_TEST_WRITE_REFERENCE"
	heading      = "<!-- Written by \"make generate\": change the code, not this page. -->\n"
)

// Hold requires a page to have this text, or has it written.
func Hold(t *testing.T, name, text string) {
	t.Helper()
	root, err := testneed.Root()
	require.NoError(t, err)
	path := filepath.Join(root, "docs", "reference", name)
	if os.Getenv(writeSetting) != "" {
		require.NoError(t, os.WriteFile(path, []byte(heading+text), 0o644))
	}
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, heading+text, string(stored), "run make generate")
}

// Commands is a page with the help of a program and all its commands. Some flags
// have a default that depends on the machine, and defaults words those, under a key such as "run --node".
func Commands(root *cobra.Command, defaults map[string]string) string {
	var page strings.Builder
	fmt.Fprintf(&page, "# %s\n\n```text\n%s\n```\n\n| Command | Does |\n|---|---|\n", root.Name(), cmp.Or(root.Long, root.Short))
	commands := runnable(root)
	for _, cmd := range commands {
		fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", cmd.CommandPath(), strings.ReplaceAll(cmd.CommandPath(), " ", "-"), cmd.Short)
	}
	for _, cmd := range commands {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.DefValue = cmp.Or(defaults[cmd.Name()+" --"+flag.Name], flag.DefValue) })
		parts := []string{cmd.UseLine(), cmp.Or(cmd.Long, cmd.Short+".")}
		if cmd.HasExample() {
			parts = append(parts, "Examples:\n"+cmd.Example)
		}
		if _, flags, has := strings.Cut(cmd.UsageString(), "\nFlags:\n"); has {
			parts = append(parts, "Flags:\n"+strings.TrimRight(flags, "\n"))
		}
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n```\n", cmd.CommandPath(), strings.Join(parts, "\n\n"))
	}
	return page.String()
}

func runnable(parent *cobra.Command) (commands []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() && cmd.Runnable() {
			commands = append(commands, cmd)
		}
		commands = append(commands, runnable(cmd)...)
	}
	return commands
}
