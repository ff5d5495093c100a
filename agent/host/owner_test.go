package host

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const pod = "72f7f152-440c-66ac-9084-e0fc1d8a910c"

var container = strings.Repeat("9bca8d63", 8)

// tree is a host's files in a temporary folder.
type tree struct {
	Root
	t *testing.T
}

func newTree(t *testing.T) tree {
	t.Helper()
	h := tree{Root(t.TempDir()), t}
	h.write("proc/stat", "btime 1700000000\n")
	h.write("proc/sys/kernel/random/boot_id", "boot-a\n")
	h.write("etc/subuid", "#old:100000:65536\nbroken\nada:100000:65536\n1001:165536:65536\n")
	return h
}

func (h tree) write(path, text string) {
	h.t.Helper()
	require.NoError(h.t, os.MkdirAll(filepath.Dir(h.path(path)), 0o700))
	require.NoError(h.t, os.WriteFile(h.path(path), []byte(text), 0o600))
}

type process struct {
	uid                      int
	loginuid, cgroup, uidMap string
}

// identify makes p the tree's PID 42, with an effective uid of root and a name that imitates the fields after it.
func (h tree) identify(p process) wire.Process {
	h.t.Helper()
	h.write("proc/42/stat", "42 (a) R 9 (b) S 7"+strings.Repeat(" 0", 17)+" 12345"+strings.Repeat(" 0", 30)+"\n")
	h.write("proc/42/status", fmt.Sprintf("Name:\tUid:\t5\nUid:\t%d\t0\t0\t0\n", p.uid))
	h.write("proc/42/loginuid", cmp.Or(p.loginuid, "4294967295"))
	h.write("proc/42/cgroup", cmp.Or(p.cgroup, "0::/")+"\n")
	h.write("proc/42/uid_map", cmp.Or(p.uidMap, "         0          0 4294967295\n"))
	_ = os.Symlink("/usr/bin/python3 (deleted)", h.path("proc/42/exe"))

	owners := NewOwners(h.Root)
	owners.names.lookup = func(uid string) (*user.User, error) {
		if name, ok := map[string]string{"0": "root", "1000": "ada", "1001": "bob", "100500": "cleo"}[uid]; ok {
			return &user.User{Username: name, HomeDir: "/home/" + name}, nil
		}
		return nil, user.UnknownUserError(uid)
	}
	found := wire.Process{PID: 42}
	owners.Identify(&found)
	return found
}

func TestAProcessHasItsRealUIDAndAKeyOfBootPIDAndStart(t *testing.T) {
	t.Parallel()
	assert.Equal(t, wire.Process{
		PID: 42, UID: new(int64(1000)), User: "ada", Method: wire.ByUID, Exe: "/usr/bin/python3",
		Key: "boot-a:42:12345", StartedAt: new(time.Unix(1700000123, 0).UTC()),
	}, newTree(t).identify(process{uid: 1000}))
}

func TestAPIDThatProcLacksHasNoOwner(t *testing.T) {
	t.Parallel()
	p := wire.Process{PID: 43}
	NewOwners(newTree(t).Root).Identify(&p)
	assert.Equal(t, wire.Process{PID: 43}, p)
}

func TestItSaysHowItKnowsTheUser(t *testing.T) {
	t.Parallel()
	const mapped = "0 1000 1\n1 100000 65536\n"
	for name, c := range map[string]struct {
		process
		want string
	}{
		"sudo":                          {process{loginuid: "1000"}, "ada by loginuid"},
		"a service":                     {process{}, "root by uid"},
		"root's own login":              {process{loginuid: "0"}, "root by uid"},
		"a person who names another":    {process{uid: 1001, loginuid: "1000"}, "bob by uid"},
		"sudo podman":                   {process{loginuid: "1000", cgroup: "0::/machine.slice/libpod-" + container + ".scope"}, "ada by loginuid"},
		"a dockerd started by hand":     {process{loginuid: "1000", cgroup: "0::/docker/" + container}, "root by uid"},
		"rootless":                      {process{uid: 100999, uidMap: mapped}, "ada by subuid"},
		"rootless, listed by number":    {process{uid: 165536, uidMap: mapped}, "bob by subuid"},
		"past the last range":           {process{uid: 231072, uidMap: mapped}, " by uid"},
		"a directory's user in a range": {process{uid: 100500, uidMap: mapped}, "cleo by uid"},
		"one whose directory is away":   {process{uid: 100999}, " by uid"},
	} {
		p := newTree(t).identify(c.process)
		assert.Equal(t, c.want, fmt.Sprint(p.User, " by ", p.Method), name)
		assert.Equal(t, new(int64(c.uid)), p.UID, name)
	}
}

func TestEveryLaunchersCgroupIsUnderstood(t *testing.T) {
	t.Parallel()
	fill := strings.NewReplacer("$ID", container, "$OUTER", strings.Repeat("a", 64), "$POD", pod, "$_POD", strings.ReplaceAll(pod, "-", "_"))
	inContainer, inPod, inJob := [3]string{container}, [3]string{container, pod}, [3]string{2: "123"}
	for cgroup, want := range map[string][3]string{
		"0::/": {},
		"0::/user.slice/user-1000.slice/session-2.scope": {},
		"0::/user.slice/job_5/$IDa":                      {},
		"4:cpu,cpuacct:/docker/$ID\n0::/":                inContainer,
		"0::/system.slice/docker-$ID.scope":              inContainer,
		"0::/docker/$OUTER/docker/$ID":                   inContainer,
		"0::/machine.slice/libpod-$ID.scope":             inContainer,
		"0::/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-$ID.scope/container":                 inContainer,
		"3:memory:/kubepods/burstable/pod$POD/$ID":                                                               inPod,
		"0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod$_POD.slice/cri-containerd-$ID.scope": inPod,
		"0::/kubepods.slice/kubepods-pod$_POD.slice/crio-$ID.scope":                                              inPod,
		"0::/kubepods.slice/kubepods-pod$_POD.slice/docker-$ID.scope":                                            inPod,
		"0::/system.slice/containerd.service/kubepods-burstable-pod$_POD.slice:cri-containerd:$ID":               inPod,
		"7:freezer:/slurm/uid_1000/job_123/step_0\n1:name=systemd:/user.slice/user-1000.slice/session-2.scope":   inJob,
		"0::/system.slice/slurmstepd.scope/job_123/step_0/user/task_0":                                           inJob,
		"0::/system.slice/gpu1_slurmstepd.scope/job_123/step_0/user/task_0":                                      inJob,
		"0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0":                                    {2: "sEKNKTV3WPV500"},
		"0::/system.slice/slurmstepd.scope/system":                                                               {},
	} {
		p := newTree(t).identify(process{uid: 1000, cgroup: fill.Replace(cgroup)})
		assert.Equal(t, want, [3]string{p.Container, p.Pod, p.SlurmJob}, cgroup)
	}
}

func TestAContainersBookingComesFromItsEnginesFiles(t *testing.T) {
	t.Parallel()
	const labelled = `{"Config":{"Env":["KEY=secret"],"Labels":{"berth.booking":"b-17"}}}`
	docker := "/containers/" + container + "/config.v2.json"
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"docker":       {map[string]string{"var/lib/docker" + docker: labelled}, "b-17"},
		"moved docker": {map[string]string{"etc/docker/daemon.json": `{"data-root":"/raid"}`, "raid" + docker: labelled}, "b-17"},
		"podman": {map[string]string{
			"var/lib/containers/storage/overlay-containers/" + container + "/userdata/config.json": `{"annotations":{"berth.booking":"b-18"}}`,
		}, "b-18"},
		"torn":      {map[string]string{"var/lib/docker" + docker: labelled[:30]}, ""},
		"not an id": {map[string]string{"var/lib/docker" + docker: strings.Replace(labelled, "b-17", `\u001b[2J`, 1)}, ""},
	} {
		h := newTree(t)
		for path, text := range c.files {
			h.write(path, text)
		}
		assert.Equal(t, c.want, h.identify(process{cgroup: "0::/docker/" + container}).Booking, name)
	}
}

func TestARootlessContainersFileMustBeAPlainOneOfItsUser(t *testing.T) {
	t.Parallel()
	h := newTree(t)
	path := "home/cleo/.local/share/docker/containers/" + container + "/config.v2.json"
	rootless := process{uid: 100500, cgroup: "0::/user.slice/user-100500.slice/user@100500.service/user.slice/docker-" + container + ".scope"}
	h.write(path, `{"Config":{"Labels":{"berth.booking":"b-17"}}}`)
	assert.Empty(t, h.identify(rootless).Booking)
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chown(h.path(path), 100500, -1))
		assert.Equal(t, "b-17", h.identify(rootless).Booking)
	}
	require.NoError(t, os.Remove(h.path(path)))
	require.NoError(t, syscall.Mkfifo(h.path(path), 0o600))
	assert.Empty(t, h.identify(rootless).Booking)
}

func TestSystemProgramsGoByPathAndUID(t *testing.T) {
	t.Parallel()
	extra, err := ParseProgram("/opt/*/monitor=1500")
	require.NoError(t, err)
	programs := append(SystemPrograms(), extra)
	is := func(exe string, uid int64, container string) bool {
		return programs.Include(wire.Process{Exe: exe, UID: &uid, Container: container})
	}
	assert.True(t, is("/usr/bin/gnome-shell", 1000, ""))
	assert.True(t, is("/usr/bin/nv-hostengine", 0, container))
	assert.True(t, is("/opt/site/monitor", 1500, ""))
	assert.False(t, is("/opt/site/monitor", 1501, ""))
	assert.False(t, is("/home/ada/gnome-shell", 1000, ""))
	assert.False(t, is("/usr/bin/gnome-shell", 1000, container))
	assert.False(t, is("/usr/bin/nv-hostengine", 1000, ""))
	assert.False(t, is("/usr/bin/nvidia-cuda-mps-server", 0, ""))
	assert.False(t, programs.Include(wire.Process{Exe: "/usr/bin/Xorg"}))

	for _, bad := range []string{"", "sway=any", "/usr/bin/sway", "/usr/bin/sway=-1", "/usr/[=any", "/a=99999999999"} {
		_, err := ParseProgram(bad)
		assert.Error(t, err, bad)
	}
}

func TestOnlyTheFirstPIDNamespaceIsTheHosts(t *testing.T) {
	t.Parallel()
	for namespace, ok := range map[string]bool{"pid:[4026531836]": true, "pid:[4026532201]": false} {
		h := newTree(t)
		h.write("proc/self/ns/mnt", "")
		require.NoError(t, os.Symlink(namespace, h.path("proc/self/ns/pid")))
		assert.Equal(t, ok, h.CheckPIDNamespace() == nil, namespace)
	}
}
