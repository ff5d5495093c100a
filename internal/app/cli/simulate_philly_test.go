package cli

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/testneed"
)

func TestThePhillyMonthMeetsItsTargets(t *testing.T) {
	t.Parallel()
	jobs, quotas := testneed.Data(t, "philly-2017-10/jobs.csv"), testneed.Data(t, "philly-2017-10/quotas.csv")
	for _, mode := range []struct {
		flag                  string
		meanWait, interrupted float64
	}{{"--no-borrow=false", 330, 0.02}, {"--no-borrow", 36_000, 0}} {
		t.Run(mode.flag, func(t *testing.T) {
			t.Parallel()
			runs := filepath.Join(t.TempDir(), "runs.csv")
			got := simulate(t.Context(), nil, "--jobs", jobs, "--quotas", quotas, "--nodes", "99x8", "--json", "--runs", runs, mode.flag)
			require.Empty(t, got.stderr)
			var printed replayFigures
			require.NoError(t, json.Unmarshal([]byte(got.stdout), &printed))

			assert.Equal(t, 47_192, printed.Jobs)
			assert.Zero(t, printed.BrokenPromises)
			assert.LessOrEqual(t, printed.MeanWait, mode.meanWait)
			assert.LessOrEqual(t, float64(printed.InterruptedJobs), mode.interrupted*47_192)

			counted := recount(t, csvRows(t, jobs), csvRows(t, runs))
			assert.InDelta(t, counted.MeanWait, printed.MeanWait, 0.001)
			counted.MeanWait = printed.MeanWait
			assert.Equal(t, counted, printed)
		})
	}
}

func csvRows(t *testing.T, path string) [][]string {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	return rows[1:]
}

type heldTime struct{ start, end int64 }

func compareHeld(a, b heldTime) int { return cmp.Compare(a.start, b.start) }

func unixOf(t *testing.T, text string) int64 {
	at, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return at.Unix()
}

// recount works the figures out from the two files alone, with none of the replay's code.
func recount(t *testing.T, jobs, runs [][]string) replayFigures {
	byJob, promised := heldByJob(t, runs)
	f := replayFigures{Jobs: len(jobs)}
	var waits []int64
	var gpuSeconds, waited int64
	for _, job := range jobs {
		id, submit := job[0], unixOf(t, job[2])
		duration, _ := strconv.ParseInt(job[3], 10, 64)
		gpus, _ := strconv.Atoi(job[4])
		own := slices.Collect(slices.Chunk(byJob[id], gpus))

		end, wait, work, kept := submit, int64(0), int64(0), false
		for i, rows := range own {
			run := rows[0]
			require.Equal(t, slices.Repeat(rows[:1], gpus), rows, "job %s has all its GPUs at once", id)
			require.GreaterOrEqual(t, run.start, end, id)
			end, wait, work = run.end, wait+run.start-end, work+run.end-run.start
			if i < len(own)-1 {
				work -= min(300, run.end-run.start)
			}
			kept = kept || run.start <= promised[id] && promised[id] < run.end
		}
		require.Equal(t, duration, work, "job %s holds its GPUs for its work and what it redoes", id)
		if at, was := promised[id]; was && at < end && !kept {
			f.BrokenPromises++
		}
		if len(own) > 1 {
			f.InterruptedJobs++
		}
		waits, waited, gpuSeconds = append(waits, wait), waited+wait, gpuSeconds+int64(gpus)*duration
	}
	slices.Sort(waits)
	f.MeanWait, f.P95Wait = float64(waited)/float64(len(waits)), float64(waits[(len(waits)*95-1)/100])
	f.GPUHours = strconv.FormatFloat(float64(gpuSeconds)/3600, 'f', 4, 64)
	return f
}

// heldByJob sorts each job's rows by start, and requires that no GPU is in two runs.
func heldByJob(t *testing.T, runs [][]string) (byJob map[string][]heldTime, promised map[string]int64) {
	byJob, promised = map[string][]heldTime{}, map[string]int64{}
	var byGPU [99][8][]heldTime
	for _, row := range runs {
		node, _ := strconv.Atoi(row[1])
		gpu, _ := strconv.Atoi(row[2])
		run := heldTime{unixOf(t, row[3]), unixOf(t, row[4])}
		byJob[row[0]], byGPU[node][gpu] = append(byJob[row[0]], run), append(byGPU[node][gpu], run)
		if row[5] != "" {
			promised[row[0]] = unixOf(t, row[5])
		}
	}
	for node := range byGPU {
		for gpu, held := range byGPU[node] {
			slices.SortFunc(held, compareHeld)
			for i := 1; i < len(held); i++ {
				require.LessOrEqual(t, held[i-1].end, held[i].start, "GPU %d of node %d is in two runs", gpu, node)
			}
		}
	}
	for _, held := range byJob {
		slices.SortFunc(held, compareHeld)
	}
	return byJob, promised
}
