// Package testneed is how a test says that it needs something which the
// machine may lack. Without it the test is skipped; with CI=true it fails.
package testneed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// reportSetting names a file that collects a line for each skipped test, from
// which "make test" tells what it left out.
const reportSetting = "BERTH_TEST_LEFT_OUT"

// Program returns the path of the first of the names that is on PATH.
// If none is, it calls Missing.
func Program(tb testing.TB, what, howToAdd string, names ...string) string {
	tb.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(tb, what, howToAdd)
	return ""
}

// Compiler returns the path of a C compiler.
func Compiler(tb testing.TB) string {
	tb.Helper()
	return Program(tb, "a C compiler", "install gcc or clang", "cc", "gcc", "clang")
}

// Missing ends a test that cannot run without what, such as "Chromium".
// howToAdd is an instruction, such as "install chromium".
func Missing(tb testing.TB, what, howToAdd string) {
	tb.Helper()
	need := fmt.Sprintf("%s: %s", what, howToAdd)
	if os.Getenv("CI") == "true" {
		tb.Fatalf("with CI=true no test is left out, and this one needs %s", need)
	}
	if err := report(need); err != nil {
		tb.Fatalf("record in %s that this test needs %s: %v", reportSetting, need, err)
	}
	tb.Skipf("needs %s", need)
}

func report(need string) error {
	path := os.Getenv(reportSetting)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(need + "\n")
	return errors.Join(err, file.Close())
}
