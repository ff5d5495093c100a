// Package host reads a Linux host through /proc and /sys: its load, and who runs each process.
// It reads neither command lines nor environments, which can hold secrets.
package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Root is the folder that holds a host's proc, sys, etc and var.
type Root string

// Local is the host that this program runs on.
const Local Root = "/"

func (r Root) path(parts ...string) string {
	return filepath.Join(append([]string{string(r)}, parts...)...)
}

func (r Root) procfs() (procfs.FS, error) { return procfs.NewFS(r.path("proc")) }

// text is empty for a file that cannot be read.
func (r Root) text(parts ...string) string {
	data, _ := os.ReadFile(r.path(parts...))
	return strings.TrimSpace(string(data))
}

func (r Root) has(parts ...string) bool {
	_, err := os.Stat(r.path(parts...))
	return err == nil
}

// BootedAt is when the host started, by its clock as that stands now. It is nil if unknown.
func (r Root) BootedAt() *time.Time {
	fs, err := r.procfs()
	if err != nil {
		return nil
	}
	stat, err := fs.Stat()
	if err != nil || stat.BootTime == 0 {
		return nil
	}
	return new(time.Unix(int64(stat.BootTime), 0).UTC())
}

// BootID differs from one boot to the next. It is empty if unknown.
func (r Root) BootID() string { return r.text("proc/sys/kernel/random/boot_id") }

// CheckPIDNamespace fails unless this program is in the host's own PID namespace.
// The driver hides every process outside the namespace of its caller.
func (r Root) CheckPIDNamespace() error {
	const initial = "pid:[4026531836]" // PROC_PID_INIT_INO, which the kernel fixes
	namespace, err := os.Readlink(r.path("proc/self/ns/pid"))
	if err != nil {
		return fmt.Errorf("cannot tell the agent's PID namespace: %w", err)
	}
	if namespace != initial {
		return errors.New("the agent is not in the host's PID namespace, so busy GPUs seem to have no processes")
	}
	return nil
}
