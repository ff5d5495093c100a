package floors_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// "make test" relies on this, and runs the core's tests without the race detector.
func TestTheCoreStartsNoGoroutine(t *testing.T) {
	t.Parallel()
	core, starts := os.DirFS("../../internal/core"), regexp.MustCompile(`(?m)^\s*go \w|\.Go\(|AfterFunc\(`)
	require.NoError(t, fs.WalkDir(core, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		source, err := fs.ReadFile(core, path)
		assert.Empty(t, string(starts.Find(source)), path)
		return err
	}))
}
