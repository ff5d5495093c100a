package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/reference"
)

func noSettings(string) string { return "" }

func TestReferenceOfCommandsIsUpToDate(t *testing.T) {
	t.Parallel()
	reference.Hold(t, "berth.md", reference.Commands(rootCommand(Env{Getenv: noSettings}), map[string]string{"run --node": "the host's name"}))
}

func TestHelpListsTheSettings(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	assert.Zero(t, Run(t.Context(), []string{"help", "settings"}, Env{Getenv: noSettings, Stdout: &out, Stderr: &out}))
	assert.Contains(t, out.String(), "  BERTH_LOG_FORMAT\n      text or json.\n      Default: text.\n")
}

func TestHelpShowsASwitchWithoutAValue(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	assert.Zero(t, Run(t.Context(), []string{"verify", "--help"}, Env{Getenv: noSettings, Stdout: &out, Stderr: &out}))
	assert.Contains(t, out.String(), "Flags:\n  -h, --help   help for verify\n      --json   print the result as JSON\n")
}
