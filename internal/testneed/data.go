package testneed

import (
	"os"
	"path/filepath"
	"testing"
)

const dataSetting = "BERTH_TEST_DATA"

// Data returns the path of a file in the folder of real data, BERTH_TEST_DATA, which is
// no part of the repository. A relative folder is taken from the module's root. Without
// the file the test is skipped, even with CI=true, since nobody can install it.
func Data(tb testing.TB, name string) string {
	tb.Helper()
	folder := os.Getenv(dataSetting)
	if folder == "" {
		tb.Skipf("needs real data; set %s to the folder that holds %s", dataSetting, name)
	}
	if !filepath.IsAbs(folder) {
		root, err := Root()
		if err != nil {
			tb.Fatal(err)
		}
		folder = filepath.Join(root, folder)
	}
	path := filepath.Join(folder, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("needs real data; set %s to the folder that holds %s: %v", dataSetting, name, err)
	}
	return path
}
