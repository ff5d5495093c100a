package released

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/migrations"
)

func TestReleasedMigrationsAreNotEdited(t *testing.T) {
	t.Parallel()
	names, err := fs.Glob(migrations.Files, "*.sql")
	require.NoError(t, err)
	var sums []string
	for _, name := range names {
		text, err := fs.ReadFile(migrations.Files, name)
		require.NoError(t, err)
		sums = append(sums, fmt.Sprintf("%s %x", name, sha256.Sum256(text)))
	}
	Keep(t, "migrations.txt", sums)
}

// named lists what the product's source has for the pattern's first group.
func named(t *testing.T, pattern string) (names []string) {
	t.Helper()
	find := regexp.MustCompile(pattern)
	for _, folder := range []string{"agent", "cmd", "internal/app", "web"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(Root(t), folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := os.ReadFile(path)
			for _, found := range find.FindAllSubmatch(source, -1) {
				names = append(names, string(found[1]))
			}
			return err
		}))
	}
	return names
}

func TestReleasedSettingsAreStillRead(t *testing.T) {
	t.Parallel()
	Keep(t, "settings.txt", named(t, `(?:get|[gG]etenv|LookupEnv)\("(BERTH_[A-Z_]+)"\)`))
}

func TestReleasedMetricsKeepTheirNames(t *testing.T) {
	t.Parallel()
	Keep(t, "metrics.txt", named(t, `(?:Name: |gauge\([\w.]+, )"(berth_[a-z_]+)"`))
}

func TestOnlyAChangeThatBreaksAScriptLosesALine(t *testing.T) {
	t.Parallel()
	commands := func(change func(book *cobra.Command)) []string {
		root, book := &cobra.Command{Use: "berth"}, &cobra.Command{Use: "book"}
		book.Flags().IntP("gpus", "g", 1, "")
		root.AddCommand(book)
		change(book)
		return Commands(root)
	}
	then := strings.Join(commands(func(*cobra.Command) {}), "\n")

	assert.Empty(t, lost(then, commands(func(book *cobra.Command) { book.Flags().Bool("new", false, "") })))
	assert.Equal(t, []string{"berth book --gpus int", "berth book -g is --gpus"}, lost(then, commands((*cobra.Command).ResetFlags)))
	assert.Equal(t, []string{"berth book"}, lost(then, commands(func(book *cobra.Command) { require.NoError(t, book.MarkFlagRequired("gpus")) })))
	assert.Len(t, lost(then, commands(func(book *cobra.Command) { book.Use = "reserve" })), 3)
}
