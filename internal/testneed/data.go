package testneed

import (
	"os"
	"path/filepath"
	"testing"
)

const dataSetting = "BERTH_TEST_DATA"

// Data returns the path of a file in the folder of real data, which is no part
// of the repository: BERTH_TEST_DATA, or else ../shared/data. A relative folder
// is taken from the module's root. Without the file the test is skipped, even
// with CI=true, since nobody can install it.
func Data(tb testing.TB, name string) string {
	tb.Helper()
	folder := os.Getenv(dataSetting)
	if folder == "" {
		folder = filepath.Join("..", "shared", "data")
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(moduleRoot(tb), folder)
	}
	path := filepath.Join(folder, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("needs real data; set %s to the folder that holds %s: %v", dataSetting, name, err)
	}
	return path
}

func moduleRoot(tb testing.TB) string {
	tb.Helper()
	folder, err := os.Getwd()
	if err != nil {
		tb.Fatalf("find the module's root: %v", err)
	}
	for {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			tb.Fatal("find the module's root: no go.mod above the test's folder")
		}
		folder = parent
	}
}
