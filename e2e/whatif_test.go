package e2e

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/testneed"
	"github.com/berth-gpu/berth/views/ui"
)

func TestAWhatIfOnThePhillyMonthAgreesWithSimulate(t *testing.T) {
	addNodesInTheBrowser(t, testneed.Data(t, "philly-2017-10/jobs.csv"), testneed.Data(t, "philly-2017-10/quotas.csv"), 99, 10)
}

func TestAWhatIfOnASmallLogAgreesWithSimulate(t *testing.T) {
	t.Parallel()
	random, jobs := rand.New(rand.NewPCG(8, 4)), bytes.NewBufferString("id,team,submit,duration,gpus\n")
	for i := range 400 {
		// Three a time, since the order within a second matters too.
		submit := time.Date(2025, 6, 2, 0, i/3*20, 0, 0, time.UTC)
		fmt.Fprintf(jobs, "%d,team-%d,%s,%d,%d\n", i+1, random.IntN(3), submit.Format(time.RFC3339), 60+random.IntN(4500), 1<<random.IntN(4))
	}
	addNodesInTheBrowser(t, fileOf(t, jobs.String()), fileOf(t, "team,gpus\nteam-0,8\nteam-1,8\nteam-2,8\n"), 3, 1)
}

// addNodesInTheBrowser asks a site with a log's past what more nodes of eight would have done, and holds both replays to "berth simulate".
func addNodesInTheBrowser(t *testing.T, jobs, quotas string, nodes, added int) {
	t.Helper()
	s, page := serve(t, false), openBrowser(t)
	s.adopt(jobs, quotas, nodes)

	s.signIn(page, admin, "/planning/what-if")
	page.Fill("label=Nodes to add", fmt.Sprint(added))
	began := time.Now()
	page.Follow("#what-if-form .primary")
	page.WaitText("Side by side")
	t.Logf("the page had the answer after %s", time.Since(began).Round(100*time.Millisecond))

	var w wire.WhatIf
	s.call(http.MethodGet, "/what-ifs/1", bootstrapToken, "", &w)
	for i, got := range []wire.WhatIfFigures{w.Answer.Unchanged, w.Answer.Changed} {
		want := s.simulate(jobs, quotas, nodes+i*added)
		assert.Equal(t, want, simulated{got.Jobs, got.GPUHours, got.Waits.Mean, got.Waits.P95, *got.InterruptedJobs, *got.RefusedJobs})
		assert.Equal(t, ui.Number(want.Interrupted), page.Text(fmt.Sprintf("#figure-interrupted td:nth-of-type(%d)", i+2)))
		t.Logf("%d nodes: %+v", got.Nodes, want)
	}
	assert.Less(t, w.Answer.Changed.Waits.Mean, w.Answer.Unchanged.Waits.Mean)
	if dir := os.Getenv("BERTH_SCREENSHOTS"); dir != "" {
		a := album{t, page, dir}
		a.take(fmt.Sprint("what-if-on-", nodes))
		a.visit(s.url+"/planning/what-if?like=1", fmt.Sprint("what-ifs-on-", nodes))
	}
}

// adopt gives the site a pool of nodes of eight, the quotas, and the jobs as usage that started when it was submitted.
func (s *site) adopt(jobs, quotas string, nodes int) {
	s.t.Helper()
	org := bytes.NewBufferString("settings: {timezone: UTC}\npools: [{name: all, match: {model: '*'}}]\nteams:\n")
	for _, row := range rowsOf(s.t, quotas) {
		fmt.Fprintf(org, "  - {name: %s, quotas: [{pool: all, gpus: %s}]}\n", row[0], row[1])
	}
	s.apply(org.String())

	usage := bytes.NewBufferString("id,team,pool,gpus,submit,start,end\n")
	for _, row := range rowsOf(s.t, jobs) {
		submit, err := time.Parse(time.RFC3339, row[2])
		require.NoError(s.t, err)
		length, err := time.ParseDuration(row[3] + "s")
		require.NoError(s.t, err)
		fmt.Fprintf(usage, "%s,%s,all,%s,%s,%[4]s,%s\n", row[0], row[1], row[4], row[2], submit.Add(length).Format(time.RFC3339))
	}
	run(s.t, []string{"BERTH_URL=" + s.url, "BERTH_TOKEN=" + bootstrapToken}, s.berth, "import", "usage", fileOf(s.t, usage.String()))

	var join, node struct{ Token string }
	s.call(http.MethodPost, "/join-tokens", bootstrapToken, fmt.Sprintf(`{"uses": %d}`, nodes), &join)
	for n := range nodes {
		s.call(http.MethodPost, "/agent/enroll", join.Token, fmt.Sprintf(`{"node": "node-%02d"}`, n), &node)
		var gpus []string
		for i := range 8 {
			gpus = append(gpus, fmt.Sprintf(`{"uuid": "GPU-%d-%d", "index": %[2]d, "model": "P100", "memory_mib": 16384, "health": "ok",
				"utilization": 0, "memory_used_mib": 0, "processes": []}`, n, i))
		}
		now := time.Now()
		s.call(http.MethodPost, "/agent/reports", node.Token, fmt.Sprintf(`{"reports": [{"from": %q, "to": %q, "gpus": [%s]}]}`,
			now.Add(-15*time.Second).Format(time.RFC3339), now.Format(time.RFC3339), strings.Join(gpus, ",")), &wire.Checkin{})
	}
}

type simulated struct {
	Jobs        int     `json:"jobs"`
	GPUHours    string  `json:"gpu_hours"`
	MeanWait    float64 `json:"mean_wait_s"`
	P95Wait     float64 `json:"p95_wait_s"`
	Interrupted int     `json:"interrupted_jobs"`
	Refused     int     `json:"refused_jobs"`
}

func (s *site) simulate(jobs, quotas string, nodes int) (figures simulated) {
	s.t.Helper()
	out, err := command(s.t.Context(), nil, s.berth, "simulate", "--jobs", jobs, "--quotas", quotas, "--nodes", fmt.Sprint(nodes, "x8"), "--json").Output()
	require.NoError(s.t, err)
	require.NoError(s.t, json.Unmarshal(out, &figures))
	return figures
}

// call sends a request to the API, which must succeed.
func (s *site) call(method, path, token, body string, into any) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+"/api/v1"+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	require.Less(s.t, response.StatusCode, http.StatusMultipleChoices, "%s %s", method, path)
	require.NoError(s.t, json.NewDecoder(response.Body).Decode(into))
}

func fileOf(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table.csv")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// rowsOf reads a CSV file, and leaves out its header.
func rowsOf(t *testing.T, path string) [][]string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	require.NoError(t, err)
	return rows[1:]
}

func TestScreenshotsOfWhatIfs(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "ada")
	page.Go(url + "/planning/what-if?pool=h100")
	page.Patience = 3 * patience // It is asked only after the demo's history is in.
	page.ReloadUntil("p95 wait, from")
	a.take("what-ifs")
	page.Follow("#what-ifs tbody a")
	a.take("what-if")
	page.Follow("text=Ask again with changes")
	page.Fill("label=Nodes to add", "0")
	page.Fill("label=Demand factor", "1.5")
	page.Fill("label=Reclaim after idle for", "30m")
	page.Fill("#target", "own")
	page.Follow("#what-if-form .primary")
	page.Screenshot(filepath.Join(a.dir, "what-if-running.png"))
	page.WaitText("Side by side")
	a.take("what-if-search")
}
