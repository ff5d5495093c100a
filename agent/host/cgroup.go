package host

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

var (
	hexRun    = regexp.MustCompile(`[0-9a-f]+`)
	podID     = regexp.MustCompile(`[/-]pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})(?:$|[/.:])`)
	slurmJob  = regexp.MustCompile(`/(?:slurm[^/]*/uid_\d+|[^/]*slurmstepd\.scope)/(?:job_(\d+)|(s[0-9A-Z]{13}))(?:$|/)`)
	userSlice = regexp.MustCompile(`^/user\.slice/user-(\d+)\.slice/`)
)

// launch is what a process's cgroups say of how it was started.
type launch struct {
	container, pod, slurmJob string
	podman                   bool
	rootlessUID              int64 // of the user in whose slice the container runs; else 0
}

func launchOf(cgroups []procfs.Cgroup) launch {
	const containerIDLength = 64
	var l launch
	for _, cgroup := range cgroups {
		path := cgroup.Path
		for _, id := range hexRun.FindAllString(path, -1) {
			if len(id) != containerIDLength {
				continue
			}
			l.container, l.podman, l.rootlessUID = id, strings.Contains(path, "libpod-"+id), 0
			if m := userSlice.FindStringSubmatch(path); m != nil {
				l.rootlessUID, _ = strconv.ParseInt(m[1], 10, 64)
			}
		}
		if m := podID.FindStringSubmatch(path); m != nil {
			l.pod = strings.ReplaceAll(m[1], "_", "-")
		}
		if m := slurmJob.FindStringSubmatch(path); m != nil {
			l.slurmJob = cmp.Or(m[1], m[2])
		}
	}
	return l
}

// byDaemon reports whether the process descends from a daemon, and not from whoever launched it.
func (l launch) byDaemon() bool { return l.slurmJob != "" || (l.container != "" && !l.podman) }
