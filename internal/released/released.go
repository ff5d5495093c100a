// Package released holds tests to what earlier releases promised. Each release
// has a folder in testdata/releases, which "make release-fixtures" writes by
// running the tests whose names begin with TestReleased.
package released

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/testneed"
)

// recordSetting names the release whose folder is to be written.
const recordSetting = "BERTH_TEST_RECORD_RELEASE"

// Recording reports whether a release's folder is being written.
func Recording() bool { return os.Getenv(recordSetting) != "" }

// Record writes a file of the release that is being recorded, if one is.
func Record(t *testing.T, name string, content []byte) {
	t.Helper()
	if Recording() {
		folder := filepath.Join(Root(t), "testdata", "releases", os.Getenv(recordSetting))
		require.NoError(t, os.MkdirAll(folder, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o644))
	}
}

// Each runs a subtest for every release, which reads that release's files.
func Each(t *testing.T, test func(t *testing.T, read func(name string) []byte)) {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join(Root(t), "testdata", "releases", "v*"))
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			test(t, func(name string) []byte {
				content, err := os.ReadFile(filepath.Join(folder, name))
				require.NoError(t, err)
				return content
			})
		})
	}
}

// Keep requires today's lines to include every one that a release has in the named file.
func Keep(t *testing.T, name string, today []string) {
	t.Helper()
	require.NotEmpty(t, today)
	today = slices.Compact(slices.Sorted(slices.Values(today)))
	Record(t, name, []byte(strings.Join(today, "\n")+"\n"))
	Each(t, func(t *testing.T, read func(string) []byte) {
		assert.Empty(t, lost(string(read(name)), today), "these lines of %s have gone or changed; see \"Releases\" in CONTRIBUTING.md", name)
	})
}

func lost(then string, today []string) []string {
	return slices.DeleteFunc(strings.Split(strings.TrimSpace(then), "\n"), func(line string) bool { return slices.Contains(today, line) })
}

// Commands has a line for each thing that a script may rely on: a command, an
// alias, a flag and its type, a short flag, and which flags a command requires.
func Commands(cmd *cobra.Command) []string {
	path := cmd.CommandPath()
	var lines, required []string
	for _, alias := range cmd.Aliases {
		lines = append(lines, path+" is also "+alias)
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		lines = append(lines, path+" --"+flag.Name+" "+flag.Value.Type())
		if flag.Shorthand != "" {
			lines = append(lines, path+" -"+flag.Shorthand+" is --"+flag.Name)
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			required = append(required, "--"+flag.Name)
		}
	})
	lines = append(lines, strings.Join(append([]string{path}, required...), " "))
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			lines = append(lines, Commands(child)...)
		}
	}
	return lines
}

// Root is the repository's folder.
func Root(t *testing.T) string {
	t.Helper()
	root, err := testneed.Root()
	require.NoError(t, err)
	return root
}
