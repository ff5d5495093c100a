package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
)

func enrolledDir(t *testing.T, token string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "node.json"), []byte(`{"node":"n1","token":"`+token+`"}`), 0o600))
	return dir
}

func TestDoctorPassesASoundNode(t *testing.T) {
	t.Parallel()
	p, lib := newPortal(t), nvmltest.Install(t, h100s(2))
	stdout, stderr, status := execute(t, []string{"BERTH_URL=" + p.URL}, "doctor", "--node=n1", "--state-dir", enrolledDir(t, "node"), "--nvml-library", lib.Path)
	for _, check := range []string{"Driver", "Clock", "Portal"} {
		assert.Regexp(t, "(?m)^ok +"+check, stdout)
	}
	if host.Local.CheckPIDNamespace() != nil { // the tests run in a container
		assert.Equal(t, "berth-agent: checks failed: PID namespace\n", stderr)
		return
	}
	assert.Zero(t, status, stdout)
}

func TestDoctorNamesEachFaultWithItsMend(t *testing.T) {
	t.Parallel()
	sound, ahead := "BERTH_URL="+newPortal(t).URL, newPortal(t)
	ahead.mu.Lock()
	ahead.skew = 30 * time.Minute
	ahead.mu.Unlock()
	fresh, lib := filepath.Join(t.TempDir(), "state"), nvmltest.Install(t, h100s(1))
	for want, c := range map[string]struct{ env, dir, library string }{
		`failed +Driver .*\n +Install the NVIDIA driver`:            {sound, enrolledDir(t, "node"), nvmltest.Absent(t).Path},
		`failed +Permissions .*\n.*--state-dir`:                     {sound, "/dev/null/state", lib.Path},
		`failed +Clock +\S+ behind.*\n.*timedatectl`:                {"BERTH_URL=" + ahead.URL, enrolledDir(t, "node"), lib.Path},
		`failed +Portal .*refuses.*\n +Make a join token`:           {sound, enrolledDir(t, "old"), lib.Path},
		`ok +Clock.*\nfailed +Portal .*not enrolled\n +Make a join`: {sound, fresh, lib.Path},
		`unknown +Clock.*\n.*\nfailed +Portal .*\n +Set BERTH_URL`:  {"BERTH_URL=", fresh, lib.Path},
		`failed +Portal .*\n +Check BERTH_URL`:                      {sound + "/elsewhere", fresh, lib.Path},
	} {
		stdout, _, status := execute(t, []string{c.env}, "doctor", "--node=n1", "--state-dir", c.dir, "--nvml-library", c.library)
		assert.Regexp(t, want, stdout)
		assert.Equal(t, 1, status, want)
	}
	assert.NoDirExists(t, fresh)
}
