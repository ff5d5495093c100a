package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/tabular"
)

func TestImportRefusesAHugeFileOrAFolderBeforeItCallsThePortal(t *testing.T) {
	t.Parallel()
	huge := filepath.Join(t.TempDir(), "huge.csv")
	require.NoError(t, os.WriteFile(huge, nil, 0o600))
	require.NoError(t, os.Truncate(huge, tabular.MaxBytes+1))
	for path, want := range map[string]string{huge: "huge.csv: the file is larger than 1 GB", t.TempDir(): "it is a folder"} {
		var out strings.Builder
		assert.Equal(t, exitFailed, Run(t.Context(), []string{"import", "usage", path}, Env{Stdout: &out, Stderr: &out}))
		assert.Contains(t, out.String(), want)
	}
}
