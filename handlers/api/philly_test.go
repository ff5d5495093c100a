package api_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/testneed"
)

// The jobs are those of Microsoft's Philly cluster. The clock stands still, so
// the whole day's demand meets the fleet at once, and the queue is at its longest.
func TestADayOfRealJobsIsPromisedWithinCapacityAndQuota(t *testing.T) {
	t.Parallel()
	jobs := slices.DeleteFunc(readRows(t, "philly-2017-10/jobs.csv", "id,team,submit,duration,gpus"), func(job []string) bool {
		return !strings.HasPrefix(job[2], "2017-10-02T")
	})
	require.Len(t, jobs, 1353)
	quotas, orgFile := map[string]int{}, "pools: [{name: philly, match: {model: '*'}}]\nteams:\n"
	for _, row := range readRows(t, "philly-2017-10/quotas.csv", "team,gpus") {
		quotas[row[0]] = number(t, row[1])
		orgFile += fmt.Sprintf("  - {name: %s, quotas: [{pool: philly, gpus: %s}]}\n", row[0], row[1])
	}
	p := newPortal(t, orgFile)
	nodeOf := reportNodes(p, 99, 8)
	accounts := map[string]caller{}
	for team := range quotas {
		accounts[team] = p.member(team)
	}

	began, promised := time.Now(), map[string]wire.Booking{}
	for _, job := range jobs {
		answer := accounts[job[1]].post("/bookings", `{"team": %q, "pool": "philly", "duration": "%ss", "gpus": %s}`, job[1], job[3], job[4])
		b := decode[wire.Booking](answer, http.StatusCreated)
		require.NotNil(t, b.PromisedStart, "job %s", job[0])
		require.Equal(t, number(t, job[4]), b.GPUs)
		require.Equal(t, time.Duration(number(t, job[3]))*time.Second, b.End.Sub(*b.Start))
		promised[b.ID] = b
	}
	t.Logf("%d bookings took %s", len(jobs), time.Since(began).Round(10*time.Millisecond))

	// GPUs may have been exchanged since each answer, so it is the final list that must hold.
	bookings := all[wire.Booking](p.admin, "/bookings?limit=1000")
	require.Len(t, bookings, len(jobs))
	byGPU, byTeam := map[string]load{}, map[string]load{}
	for _, b := range bookings {
		first := promised[b.ID]
		require.Equal(t, b.PromisedStart, b.Start, "booking %s", b.ID)
		assert.False(t, b.Start.After(*first.PromisedStart), "the promise of booking %s got later", b.ID)
		assert.Equal(t, first.End.Sub(*first.Start), b.End.Sub(*b.Start))
		placed := 0
		for _, on := range b.Placement {
			for _, uuid := range on.GPUUUIDs {
				assert.Equal(t, nodeOf[uuid], on.Node)
				byGPU[uuid] = byGPU[uuid].with(b, 1)
				placed++
			}
		}
		assert.Equal(t, first.GPUs, placed, "GPUs of booking %s", b.ID)
		byTeam[b.Team] = byTeam[b.Team].with(b, placed)
	}
	for uuid, claims := range byGPU {
		assert.Equal(t, 1, claims.peak(), "%s is promised twice", uuid)
	}
	atQuota := 0
	for team, claims := range byTeam {
		assert.LessOrEqual(t, claims.peak(), quotas[team], team)
		if claims.peak() == quotas[team] {
			atQuota++
		}
	}
	assert.Positive(t, atQuota, "no quota was reached, so none was put to the test")
}

// load is the steps by which a number of GPUs rises and falls.
type load []step

type step struct {
	at   time.Time
	gpus int
}

func (l load) with(b wire.Booking, gpus int) load {
	return append(l, step{*b.Start, gpus}, step{*b.End, -gpus})
}

// peak is the most at any instant. An end counts before a start at the same instant.
func (l load) peak() (most int) {
	slices.SortFunc(l, func(a, b step) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.gpus, b.gpus)) })
	level := 0
	for _, s := range l {
		level += s.gpus
		most = max(most, level)
	}
	return most
}

// reportNodes enrols and reports nodes, and says which has each GPU.
func reportNodes(p portal, nodes, gpusEach int) map[string]string {
	nodeOf := map[string]string{}
	for n := range nodes {
		name := fmt.Sprintf("node-%02d", n)
		var gpus []string
		for i := range gpusEach {
			gpus, nodeOf[fmt.Sprintf("GPU-%s-%d", name, i)] = append(gpus, idleGPU(name, i)), name
		}
		decode[wire.Checkin](sendReports(p.enrol(name), p.report(15*time.Second, gpus...)), http.StatusOK)
	}
	return nodeOf
}

func readRows(t *testing.T, name, header string) [][]string {
	t.Helper()
	file, err := os.Open(testneed.Data(t, name))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	require.Equal(t, header, strings.Join(rows[0], ","))
	return rows[1:]
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	require.NoError(t, err)
	return n
}
