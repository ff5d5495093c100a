package localpg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// owner is the user that Postgres runs as: the caller, or "nobody" in place of
// root, whom Postgres refuses.
type owner struct {
	// credential is nil for the caller.
	credential *syscall.Credential
}

func serverOwner() (owner, error) {
	if os.Geteuid() != 0 {
		return owner{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return owner{}, fmt.Errorf("under root, the embedded Postgres runs as the user nobody: %w", err)
	}
	// On macOS these ids are written as -2.
	uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return owner{}, fmt.Errorf("read the ids of the user nobody: %w", err)
	}
	return owner{credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
}

func (o owner) isSelf() bool { return o.credential == nil }

// command runs a program as the owner, in a process group of its own, and
// without the portal's environment, which holds secrets.
func (o owner) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: o.credential}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func (o owner) give(path string) error {
	if o.isSelf() {
		return nil
	}
	return os.Lchown(path, int(o.credential.Uid), int(o.credential.Gid))
}

// reach checks that the owner can enter dir, and else names the folder that is
// in the way, and the setting that chooses another.
func (o owner) reach(ctx context.Context, dir, setting string) error {
	if o.isSelf() || !o.shutOut(ctx, dir) {
		return nil
	}
	closed := dir
	for parent := filepath.Dir(closed); parent != closed && o.shutOut(ctx, parent); parent = filepath.Dir(closed) {
		closed = parent
	}
	return fmt.Errorf("under root, the embedded Postgres runs as the user nobody, who cannot reach %s because %s is closed to others: "+
		"set %s to a folder elsewhere, or run: chmod o+x %q", dir, closed, setting, closed)
}

// shutOut tries it, since modes alone do not show access lists or links.
func (o owner) shutOut(ctx context.Context, dir string) bool {
	cmd := o.command(ctx, "/bin/sh", "-c", ":")
	cmd.Dir = dir
	return errors.Is(cmd.Run(), fs.ErrPermission)
}
