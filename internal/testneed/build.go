package testneed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// Version is what the programs that tests build call themselves.
const Version = "1.2.3"

// Berth and Agent build the real programs, once for all tests of a package, and return their paths.
var (
	Berth = sync.OnceValues(func() (string, error) { return build("berth", "CGO_ENABLED=0") })
	Agent = sync.OnceValues(func() (string, error) { return build("berth-agent", "CGO_ENABLED=1") })
)

// build leaves the program in bin/test, where Go finds it up to date the next time.
// Packages are tested at the same time, so each has a folder of its own.
func build(name, cgo string) (string, error) {
	root, err := Root()
	here, failure := os.Getwd()
	if err = errors.Join(err, failure); err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "test", filepath.Base(here), name)
	cmd := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-ldflags=-w -X main.version="+Version, "-o", path, "./cmd/"+name)
	cmd.Dir, cmd.Env = root, append(os.Environ(), cgo)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, output)
	}
	return path, nil
}

// Root is the repository's folder.
func Root() (string, error) {
	folder, err := os.Getwd()
	for ; err == nil && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder, nil
		}
	}
	return "", errors.Join(err, errors.New("found no go.mod in the working folder or above it"))
}
