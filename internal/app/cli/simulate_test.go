package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The guest borrows both GPUs, and gives way for 100 s after five minutes' notice.
const smallLog = `id,team,submit,duration,gpus
=1+1,guest,2026-03-02T10:00:00Z,2000,2
"b,2",owner,2026-03-02T10:16:40Z,100,1
`

type simulated struct {
	status         int
	stdout, stderr string
}

func simulate(ctx context.Context, stdin io.Reader, args ...string) simulated {
	var stdout, stderr strings.Builder
	env := Env{Getenv: func(string) string { return "" }, Stdin: stdin, Stdout: &stdout, Stderr: &stderr}
	status := Run(ctx, append([]string{"simulate"}, args...), env)
	return simulated{status, stdout.String(), stderr.String()}
}

func savedTable(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func simulateSmall(t *testing.T, log string, args ...string) simulated {
	t.Helper()
	quotas := savedTable(t, "team,gpus\nguest,1\nowner,1\n")
	return simulate(t.Context(), strings.NewReader(log), append([]string{"--jobs", "-", "--nodes", "1x2", "--quotas", quotas}, args...)...)
}

func TestSimulatePrintsATablePerTeam(t *testing.T) {
	t.Parallel()
	assert.Equal(t, simulated{stdout: `Team   Quota  Jobs  GPU-hours  Mean wait  p95 wait  Interrupted  Broken promises
--------------------------------------------------------------------------------
guest      1     1        1.1     1m 40s    1m 40s            1                0
owner      1     1        0.0     5m 00s    5m 00s            0                0
--------------------------------------------------------------------------------
Total            2        1.1     3m 20s    5m 00s            1                0
`}, simulateSmall(t, smallLog))
}

func TestSimulateWritesJSONAndRuns(t *testing.T) {
	t.Parallel()
	runs := savedTable(t, "an earlier result")
	got := simulateSmall(t, smallLog, "--json", "--runs", runs, "--restart-cost", "0")

	assert.Empty(t, got.stderr)
	assert.JSONEq(t, `{
		"jobs": 2, "gpu_hours": "1.1389", "mean_wait_s": 200, "p95_wait_s": 300, "interrupted_jobs": 1, "broken_promises": 0, "refused_jobs": 0,
		"teams": [
			{"team": "guest", "jobs": 1, "gpu_hours": "1.1111", "mean_wait_s": 100, "p95_wait_s": 100, "interrupted_jobs": 1, "broken_promises": 0, "refused_jobs": 0},
			{"team": "owner", "jobs": 1, "gpu_hours": "0.0278", "mean_wait_s": 300, "p95_wait_s": 300, "interrupted_jobs": 0, "broken_promises": 0, "refused_jobs": 0}
		]}`, got.stdout)
	written, err := os.ReadFile(runs)
	require.NoError(t, err)
	assert.Equal(t, `id,node,gpu,start,end,promised_start
"b,2",0,0,2026-03-02T10:21:40Z,2026-03-02T10:23:20Z,2026-03-02T10:21:40Z
'=1+1,0,0,2026-03-02T10:00:00Z,2026-03-02T10:21:40Z,
'=1+1,0,1,2026-03-02T10:00:00Z,2026-03-02T10:21:40Z,
'=1+1,0,0,2026-03-02T10:23:20Z,2026-03-02T10:35:00Z,
'=1+1,0,1,2026-03-02T10:23:20Z,2026-03-02T10:35:00Z,
`, string(written))
}

func TestSimulateReportsRefusedJobs(t *testing.T) {
	t.Parallel()
	got := simulateSmall(t, smallLog, "--no-borrow")
	assert.Zero(t, got.status)
	assert.Equal(t, "standard input: line 2: job =1+1 is refused: it needs 2 GPUs, and the quota of guest is 1\n", got.stderr)
	assert.Contains(t, got.stdout, "Refused")
}

func TestSimulateShowsUpAMisspeltTeam(t *testing.T) {
	t.Parallel()
	got := simulateSmall(t, strings.Replace(smallLog, "owner", "owners", 1))
	assert.Contains(t, got.stderr, "have no quota, so all GPUs may be promised to them: owners\n")
	assert.Contains(t, got.stderr, "have no jobs: owner\n")
}

func TestSimulateTakesTheOptionThatItsRefusalNames(t *testing.T) {
	t.Parallel()
	const log = "id;team;submit;duration;gpus\n1;owner;03/04/2026 10:00;3.600;1\n"
	assert.Contains(t, simulateSmall(t, log).stderr, `standard input: line 2, column submit: "03/04/2026 10:00" is ambiguous: give --date-order dmy`)
	assert.Contains(t, simulateSmall(t, log, "--date-order", "dmy").stderr, "--decimal-mark comma for 3600")

	runs := savedTable(t, "")
	simulateSmall(t, log, "--date-order", "dmy", "--decimal-mark", "comma", "--timezone", "Europe/Berlin", "--runs", runs)
	written, err := os.ReadFile(runs)
	require.NoError(t, err)
	assert.Contains(t, string(written), "1,0,0,2026-04-03T08:00:00Z,2026-04-03T09:00:00Z,")
}

func TestSimulateRefusesBadFlagsAsUsage(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--nodes=8": "write it like 99x8", "--restart-cost=-5m": "longer than zero", "--restart-cost=5": "needs a unit",
		"--date-order=us": `"dmy" "mdy" "ymd"`, "--timezone=Mars": "not a time zone",
	} {
		got := simulateSmall(t, smallLog, flag)
		assert.Equal(t, exitUsage, got.status, flag)
		assert.Contains(t, got.stderr, want)
	}
}

func TestAFailedSimulationLeavesTheRunsFileAsItWas(t *testing.T) {
	t.Parallel()
	runs := savedTable(t, smallLog)
	for want, args := range map[string][]string{
		"line 2, column gpus: the job needs 2 GPUs, and the nodes have only 1": {"--nodes", "1x1"},
		"--runs would overwrite the input":                                     {"--jobs", runs},
	} {
		got := simulateSmall(t, smallLog, append(args, "--runs", runs)...)
		assert.Equal(t, exitFailed, got.status)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
	kept, err := os.ReadFile(runs)
	require.NoError(t, err)
	assert.Equal(t, smallLog, string(kept))
	files, err := os.ReadDir(filepath.Dir(runs))
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestSimulateStopsWhileItWaitsForInput(t *testing.T) {
	t.Parallel()
	stdin, silent := io.Pipe()
	defer silent.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, simulated{status: exitFailed, stderr: "berth: stopped before the end of the replay\n"},
		simulate(ctx, stdin, "--jobs", "-", "--nodes", "1x2"))
}

func TestTheProgressBarIsRedrawnOnlyAfterAPause(t *testing.T) {
	t.Parallel()
	var terminal strings.Builder
	now := time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)
	bar := progressBar{terminal: &terminal, total: 4, now: func() time.Time { return now }}
	bar.step()
	bar.step()
	now = now.Add(barPause)
	bar.step()
	bar.clear()
	assert.Equal(t, "\r[======                  ]  25%  1 of 4 jobs\r[==================      ]  75%  3 of 4 jobs\r\x1b[K", terminal.String())
}
