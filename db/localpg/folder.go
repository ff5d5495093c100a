package localpg

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

const (
	dataFolder     = "postgres"
	newDataFolder  = "postgres.new"
	downloadFolder = "postgres.download"
	lockFile       = "postgres.lock"
	logFile        = "postgres.log"
	passwordFile   = "postgres.password"

	// noData is the version of data that does not exist yet.
	noData = 0
	// A longer log is set aside at the next start.
	longestLog = 16 << 20
)

// ErrInUse is what Start's error wraps when another server has the folder.
var ErrInUse = errors.New("the data folder is in use")

// folder is Options.Dir, locked for this process.
type folder struct {
	dir   string
	owner owner
	lock  *os.File
}

func openFolder(ctx context.Context, dir string) (*folder, error) {
	if dir == "" {
		return nil, errors.New("the embedded Postgres needs a data folder: set BERTH_DATA_DIR")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	if f.owner, err = serverOwner(); err != nil {
		return nil, err
	}
	if err := f.create(); err != nil {
		return nil, fmt.Errorf("cannot make the data folder (set BERTH_DATA_DIR to choose another): %w", err)
	}
	if err := f.owner.reach(ctx, dir, "BERTH_DATA_DIR"); err != nil {
		return nil, err
	}
	if err := f.takeLock(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }
func (f *folder) data() string            { return f.path(dataFolder) }
func (f *folder) close()                  { _ = f.lock.Close() }

// create makes the folder. For a server that runs as another user, it opens
// the way through the folders that it makes, and through the last one if that
// is empty; never through one that already guards somebody's files.
func (f *folder) create() error {
	var open []string
	for dir := f.dir; !exists(dir); dir = filepath.Dir(dir) {
		open = append(open, dir)
	}
	if entries, err := os.ReadDir(f.dir); err == nil && len(entries) == 0 {
		open = append(open, f.dir)
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil || f.owner.isSelf() {
		return err
	}
	for _, dir := range open {
		if err := addMode(dir, 0o011); err != nil {
			return err
		}
	}
	return nil
}

// takeLock uses flock, which the system lets go of however the process ends.
func (f *folder) takeLock() error {
	lock, err := os.OpenFile(f.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("cannot use the data folder (set BERTH_DATA_DIR to choose another): %w", err)
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		holder, _ := io.ReadAll(lock)
		err = fmt.Errorf("%w: another Berth (process %s) has %s; stop it, or set BERTH_DATA_DIR to another folder",
			ErrInUse, bytes.TrimSpace(holder), f.dir)
	}
	if err == nil {
		err = os.WriteFile(lock.Name(), []byte(strconv.Itoa(os.Getpid())+"\n"), 0o600)
	}
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	f.lock = lock
	return nil
}

// dataVersion is the major version of the Postgres that wrote the data.
func (f *folder) dataVersion() (int, error) {
	if !exists(f.data()) {
		return noData, nil
	}
	text, err := os.ReadFile(filepath.Join(f.data(), "PG_VERSION"))
	if err != nil {
		return 0, fmt.Errorf("%s cannot be read as Postgres data: %w", f.data(), err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= noData {
		return 0, fmt.Errorf("%s cannot be read as Postgres data: PG_VERSION holds %q", f.data(), text)
	}
	return major, nil
}

// initialise makes the data under another name and then renames it, so that
// an interrupted first start leaves nothing that looks like data.
func (f *folder) initialise(ctx context.Context, bin string, throwaway bool) error {
	fresh, password := f.path(newDataFolder), f.path(passwordFile)
	err := errors.Join(
		os.RemoveAll(fresh), os.Mkdir(fresh, 0o700), f.owner.give(fresh),
		writeDurably(password, rand.Text()+"\n"), f.owner.give(password),
	)
	if err != nil {
		return fmt.Errorf("prepare the data folder: %w", err)
	}
	args := []string{
		"--pgdata", fresh, "--username", role, "--pwfile", password,
		"--encoding", "UTF8", "--locale", "C", "--lc-ctype", unicodeLocale(), "--data-checksums",
	}
	if throwaway {
		// SCRAM is slow on purpose, and tests connect thousands of times.
		args = append(args, "--no-sync", "--auth", "md5")
	} else {
		args = append(args, "--auth", "scram-sha-256")
	}
	var output bytes.Buffer
	cmd := f.owner.command(ctx, filepath.Join(bin, "initdb"), args...)
	cmd.Stderr = &output
	initdb, err := spawn(cmd)
	if err == nil {
		err = initdb.wait()
	}
	if err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("initdb failed: %w\n%s", err, bytes.TrimSpace(output.Bytes())))
	}
	if err := os.Rename(fresh, f.data()); err != nil {
		return err
	}
	return syncFolder(f.dir)
}

// unicodeLocale makes lower() and ILIKE know letters beyond ASCII.
func unicodeLocale() string {
	if runtime.GOOS == "darwin" {
		return "en_US.UTF-8"
	}
	return "C.UTF-8"
}

func (f *folder) password() (string, error) {
	text, err := os.ReadFile(f.path(passwordFile))
	if err != nil {
		return "", fmt.Errorf("read the embedded Postgres's password: %w", err)
	}
	return strings.TrimSpace(string(text)), nil
}

// serverLog is the log file, and where in it one start begins.
type serverLog struct {
	*os.File
	from int64
}

func (f *folder) openLog() (serverLog, error) {
	path := f.path(logFile)
	if info, err := os.Stat(path); err == nil && info.Size() > longestLog {
		if err := os.Rename(path, path+".old"); err != nil {
			return serverLog{}, err
		}
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return serverLog{}, err
	}
	from, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return serverLog{}, errors.Join(err, file.Close())
	}
	return serverLog{File: file, from: from}, nil
}

// news is the beginning of what was logged since the log was opened.
func (l serverLog) news() []byte {
	text, _ := io.ReadAll(io.NewSectionReader(l, l.from, 4096))
	return bytes.TrimSpace(text)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func addMode(path string, bits fs.FileMode) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return os.Chmod(path, info.Mode()|bits)
}

func writeDurably(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
