package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
)

const oldestMajor = 15

// ErrNotInstalled is what Start's error wraps when it finds no Postgres to run.
var ErrNotInstalled = fmt.Errorf("found no Postgres %d or later", oldestMajor)

// installation is a folder with postgres and initdb.
type installation struct {
	bin   string
	major int
}

// suits reports whether it can run data of the given major version.
func (i installation) suits(data int) bool {
	return i.major == data || data == noData && i.major >= oldestMajor
}

// findPrograms returns the folder of the Postgres that can run the data:
// the one that the setting names, an installed one, or a download.
func findPrograms(ctx context.Context, opts Options, f *folder, data int) (string, error) {
	if opts.BinDir != "" {
		return namedPrograms(ctx, opts.BinDir, f, data)
	}
	var others []installation
	for _, dirs := range searchOrder() {
		found := installations(ctx, dirs)
		if i := slices.IndexFunc(found, func(i installation) bool { return i.suits(data) }); i >= 0 {
			return found[i].bin, nil
		}
		others = append(others, found...)
	}
	var downloadErr error
	if !opts.NoDownload && (data == noData || exists(f.path(downloadFolder))) {
		var got installation
		if got, downloadErr = download(ctx, f); downloadErr == nil && got.suits(data) {
			return got.bin, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if data != noData && len(others) > 0 {
		return "", otherVersion(f, data, others[0])
	}
	return "", errors.Join(fmt.Errorf("%w: set BERTH_DATABASE_URL, or install it with: %s", ErrNotInstalled, InstallCommand()), downloadErr)
}

// Installed reports whether Start would find a Postgres for new data without a download.
func Installed(ctx context.Context, binDir string) bool {
	_, err := findPrograms(ctx, Options{BinDir: binDir, NoDownload: true}, nil, noData)
	return !errors.Is(err, ErrNotInstalled)
}

func namedPrograms(ctx context.Context, dir string, f *folder, data int) (string, error) {
	named, err := inspect(ctx, dir)
	switch {
	case err != nil:
		return "", fmt.Errorf("BERTH_POSTGRES_BIN must name a folder with postgres and initdb: %w", err)
	case named.suits(data):
		return named.bin, nil
	case data != noData:
		return "", otherVersion(f, data, named)
	default:
		return "", fmt.Errorf("BERTH_POSTGRES_BIN names Postgres %d, and Berth needs %d or later", named.major, oldestMajor)
	}
}

func otherVersion(f *folder, data int, found installation) error {
	return fmt.Errorf("the data in %s is from Postgres %d, but %s has Postgres %d: "+
		"install Postgres %[2]d and name its folder in BERTH_POSTGRES_BIN, or convert the data with pg_upgrade",
		f.data(), data, found.bin, found.major)
}

// searchOrder lists groups of folders. The first group with a Postgres that
// suits wins, and within it the newest version.
func searchOrder() [][]string {
	var groups [][]string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			groups = append(groups, []string{dir})
		}
	}
	patterns := []string{
		"/usr/lib/postgresql/*/bin",         // Debian, Ubuntu
		"/usr/pgsql-*/bin",                  // Red Hat
		"/usr/libexec/postgresql*",          // Alpine
		"/opt/homebrew/opt/postgresql*/bin", // Homebrew
		"/usr/local/opt/postgresql*/bin",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
		"/usr/local/pgsql/bin", // from source
	}
	for _, pattern := range patterns {
		// The patterns are well formed, and Glob has no other error.
		dirs, _ := filepath.Glob(pattern)
		groups = append(groups, dirs)
	}
	if conda := os.Getenv("CONDA_PREFIX"); conda != "" {
		groups = append(groups, []string{filepath.Join(conda, "bin")})
	}
	return append(groups, []string{"/opt/conda/bin"})
}

func installations(ctx context.Context, dirs []string) []installation {
	var found []installation
	for _, dir := range dirs {
		if i, err := inspect(ctx, dir); err == nil {
			found = append(found, i)
		}
	}
	slices.SortStableFunc(found, func(a, b installation) int { return cmp.Compare(b.major, a.major) })
	return found
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

func inspect(ctx context.Context, dir string) (installation, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return installation{}, err
	}
	if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
		return installation{}, err
	}
	output, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		return installation{}, fmt.Errorf("run postgres --version: %w", err)
	}
	match := versionLine.FindSubmatch(output)
	if match == nil {
		return installation{}, fmt.Errorf("postgres --version prints %q", output)
	}
	major, err := strconv.Atoi(string(match[1]))
	return installation{bin: dir, major: major}, err
}

// InstallCommand is the one command that installs Postgres on this system.
func InstallCommand() string {
	const brew = "brew install postgresql@18"
	if runtime.GOOS == "darwin" {
		return brew
	}
	sudo := "sudo "
	if os.Geteuid() == 0 {
		sudo = ""
	}
	for _, system := range []struct{ tool, command string }{
		{"apt-get", sudo + "apt-get install postgresql"},
		{"dnf", sudo + "dnf install postgresql-server postgresql-contrib"},
		{"zypper", sudo + "zypper install postgresql-server postgresql-contrib"},
		{"pacman", sudo + "pacman -S postgresql"},
		{"apk", sudo + "apk add postgresql postgresql-contrib"},
		{"brew", brew},
	} {
		if _, err := exec.LookPath(system.tool); err == nil {
			return system.command
		}
	}
	return "conda install -c conda-forge postgresql"
}
