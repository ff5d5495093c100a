package dbtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// seedSetting names a folder that the packages of one run share. Making and migrating a server's data costs
// more than the tests of most packages do, so the first package leaves its data there for the others to copy.
const seedSetting = "BERTH_TEST_SEED"

// sow fills dir with the data of a stopped server that has the migrated template.
func sow(ctx context.Context, shared, dir string) error {
	seed, err := awaitSeed(ctx, shared)
	if err != nil {
		return err
	}
	// Unlike os.CopyFS, cp keeps the owner and the modes, which Postgres checks.
	if output, err := exec.CommandContext(ctx, "cp", "-pR", seed+"/.", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("copy %s: %w: %s", seed, err, output)
	}
	return nil
}

// awaitSeed makes the seed, unless another package has or is at it.
func awaitSeed(ctx context.Context, shared string) (string, error) {
	lock, err := os.Open(shared)
	if err != nil {
		return "", fmt.Errorf("%s: %w", seedSetting, err)
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	seed := filepath.Join(shared, "seed")
	if _, err := os.Stat(seed); !errors.Is(err, fs.ErrNotExist) {
		return seed, err
	}
	first := &server{dir: seed + ".new"}
	if err = first.open(ctx); err == nil {
		err = first.migrate(ctx)
	}
	if err = errors.Join(err, first.stop()); err != nil {
		return "", errors.Join(err, os.RemoveAll(first.dir))
	}
	return seed, os.Rename(first.dir, seed)
}
