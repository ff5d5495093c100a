package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/berth-gpu/berth/db/backup"
	"github.com/berth-gpu/berth/internal/app/server"
)

func backupCommand(env Env) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the whole database to a file",
		Long: `Copy the whole database, as it is at one instant, to FILE, or with - to standard
output. Portals may be running. It finds the database as "berth serve" does, by
BERTH_DATABASE_URL or else BERTH_DATA_DIR.

An earlier backup in FILE is replaced once the new one is whole. A backup holds
secrets, such as those of webhooks, so only its owner can read the file.`,
		Example: "  berth backup berth-$(date +%F).backup",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := server.ReadSettings(env.Getenv)
			if err != nil {
				return err
			}
			var made backup.Manifest
			err = env.writeBackup(args[0], func(to io.Writer) (err error) {
				made, err = server.Backup(cmd.Context(), settings, to, env.Version)
				return err
			})
			if err == nil {
				say(env.Stderr, "Backed up %s.", describeBackup(made))
			}
			return err
		},
	}
}

func restoreCommand(env Env) *cobra.Command {
	var replace, check bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into an empty database",
		Long: `Load a backup from FILE, or with - from standard input, and migrate it to this
release. It finds the database as "berth serve" does, by BERTH_DATABASE_URL or
else BERTH_DATA_DIR. No portal may be running on it.

It does all or nothing: after a failure the database holds what it held before.`,
		Example: "  berth restore berth.backup --check\n  berth restore berth.backup\n  berth restore berth.backup --replace",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			from, err := env.open(args[0])
			if err != nil {
				return err
			}
			defer from.Close()
			if check {
				return checkBackup(env, fileName(args[0]), from)
			}
			settings, err := server.ReadSettings(env.Getenv)
			if err != nil {
				return err
			}
			restored, err := server.Restore(cmd.Context(), settings, from, replace)
			if errors.Is(err, backup.ErrNotEmpty) {
				err = fmt.Errorf("%w; with --replace, all that it holds gives way to the backup", err)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", fileName(args[0]), err)
			}
			if len(restored.LeftOut) > 0 {
				say(env.Stderr, "Left out, since Berth has no such table: %s.", strings.Join(restored.LeftOut, ", "))
			}
			say(env.Stdout, "Restored %s.", describeBackup(restored.Manifest))
			return nil
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "drop the site that the database holds")
	cmd.Flags().BoolVar(&check, "check", false, "only see that the file is whole; this needs no database")
	cmd.MarkFlagsMutuallyExclusive("replace", "check")
	return cmd
}

func checkBackup(env Env, name string, from io.Reader) error {
	found, err := backup.Check(from)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	say(env.Stdout, "The backup is whole: %s.", describeBackup(found))
	return nil
}

func describeBackup(m backup.Manifest) string {
	return fmt.Sprintf("%d rows in %d tables, as of %s, at version %d of the schema", m.Rows(), len(m.Tables), m.MadeAt.Format(time.RFC3339), m.Versions.Schema)
}

// writeBackup gives the file its name only once it is whole and on disk.
func (env Env) writeBackup(path string, write func(io.Writer) error) error {
	if path == "-" {
		if file, ok := env.Stdout.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return errors.New("a backup is not text, and a terminal would garble it: name a file, or redirect standard output")
		}
		return write(env.Stdout)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), failed.Err)
	} else if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // After the rename there is none.
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file: name one, or - for standard output", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() > 0 && !backup.Is(file) {
		return fmt.Errorf("%s exists, and is not a backup: remove it, or name another file", path)
	}
	return nil
}
