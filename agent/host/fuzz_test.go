package host

import (
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

// FuzzCgroup: whoever names a cgroup cannot get more than an id out of it, which is later a part of a file's path.
func FuzzCgroup(f *testing.F) {
	id := strings.Repeat("ab", 32)
	f.Add("/user.slice/user-1000.slice/libpod-" + id + ".scope")
	f.Add("/kubepods.slice/kubepods-pod0a1b2c3d_0000_4000_8000_00000000000a.slice/cri-containerd-" + id + ".scope")
	f.Add("/system.slice/slurmstepd.scope/job_42/step_0")
	f.Fuzz(func(t *testing.T, path string) {
		l := launchOf([]procfs.Cgroup{{Path: path}})
		require.Regexp(t, `^([0-9a-f]{64})?$`, l.container)
		require.Regexp(t, `^[0-9a-f-]*$`, l.pod)
		require.Regexp(t, `^\w*$`, l.slurmJob)
		require.GreaterOrEqual(t, l.rootlessUID, int64(0))
	})
}
