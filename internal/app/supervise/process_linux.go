package supervise

import (
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// adoptOrphans keeps a worker whose parent has died among this process's descendants.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// descendants lists the processes below this one, as far as /proc shows them.
func descendants() []int {
	all, _ := procfs.AllProcs() // Without /proc, the command alone is signalled.
	children := map[int][]int{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], p.PID)
		}
	}
	found := []int{os.Getpid()}
	for i := 0; i < len(found); i++ {
		parent := found[i]
		found = append(found, children[parent]...)
		delete(children, parent)
	}
	return found[1:]
}
