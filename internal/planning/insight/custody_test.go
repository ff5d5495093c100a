package insight_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/insight"
)

// contestedMorning has Rita hold and use GPU 0 from 08:00 to 09:00, which Leo approved.
// Omar is on GPU 1 without a booking from 08:30 to 09:00. It ends at 09:30.
func contestedMorning(t *testing.T) (*sitetest.Site, *sitetest.Node) {
	t.Helper()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 2)
	s.Person("omar", "language")
	b := s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h", Name: `=HYPERLINK("x", 1)`})
	require.Equal(t, []string{"GPU-n1-0"}, sitetest.UUIDs(b))
	_, err := s.DB.Exec(t.Context(), `INSERT INTO approvals (booking_id, decided_by, decided_at, approved) VALUES ($1, 'Leo', $2, true), ($1, 'Ada', $2, false)`, b.ID, s.DB.Now())
	require.NoError(t, err)
	node.Run(0, "rita", 90)
	s.PassTo("08:30")
	node.Run(1, "omar", 90)
	s.PassTo("09:00")
	node.Stop(0)
	node.Stop(1)
	s.PassTo("09:30")
	return s, node
}

func whoHad(t *testing.T, s *sitetest.Site, query insight.CustodyQuery) (lines []string) {
	t.Helper()
	c, err := s.Insight.WhoHad(t.Context(), s.Admin, query, 100)
	require.NoError(t, err)
	add := func(what string, p insight.Presence) {
		lines = append(lines, fmt.Sprintf("%s on %d %s-%s", what, p.GPUIndex, p.From.UTC().Format("15:04"), p.To.UTC().Format("15:04")))
	}
	for _, run := range c.Runs {
		add("run "+run.Owner, run.Presence)
	}
	for _, user := range c.Users {
		add(map[bool]string{false: "user " + user.UnixUser, true: "unreported"}[user.Unreported], user.Presence)
	}
	for _, seen := range c.Processes {
		add("process "+seen.Process.User, seen.Presence)
	}
	return lines
}

func TestWhoHadAnswersForAGPUANodeAPersonAndATeam(t *testing.T) {
	t.Parallel()
	s, _ := contestedMorning(t)
	ritas := []string{"run rita on 0 08:00-09:00", "user rita on 0 08:00-09:00", "process rita on 0 08:00-09:00"}
	omars := []string{"user omar on 1 08:30-09:00", "process omar on 1 08:30-09:00"}
	for _, query := range []insight.CustodyQuery{{GPUUUID: "gpu-n1-0"}, {Person: "rita@example.org"}, {Team: "vision"}} {
		assert.Equal(t, ritas, whoHad(t, s, query), "%+v", query)
	}
	for _, query := range []insight.CustodyQuery{{GPUUUID: "GPU-n1-1"}, {Person: "omar"}, {Team: "language", Node: "n1"}} {
		assert.Equal(t, omars, whoHad(t, s, query), "%+v", query)
	}
	assert.ElementsMatch(t, append(ritas, omars...), whoHad(t, s, insight.CustodyQuery{Node: "n1"}))
	assert.Equal(t, []string{"run rita on 0 08:10-08:30", "user rita on 0 08:10-08:30", "process rita on 0 08:10-08:30"},
		whoHad(t, s, insight.CustodyQuery{Node: "n1", From: s.At("08:10"), To: s.At("08:30")}))
	assert.Empty(t, whoHad(t, s, insight.CustodyQuery{Node: "n1", From: s.At("09:00")}))

	c, err := s.Insight.WhoHad(t.Context(), s.Admin, insight.CustodyQuery{Node: "n1"}, 1)
	require.NoError(t, err)
	assert.True(t, c.Truncated)
	require.Len(t, c.Runs[0].Approvals, 1, "a rejection approves nothing")
	assert.Equal(t, "Leo", c.Runs[0].Approvals[0].By)
}

func TestARetiredGPUKeepsItsRunsAndUsersWhenItsProcessesArePruned(t *testing.T) {
	t.Parallel()
	s, node := contestedMorning(t)
	node.Down = true
	s.Clock.Advance(20 * 24 * time.Hour)
	s.Sweep()
	_, err := s.DB.Exec(t.Context(), "UPDATE gpus SET retired_at = $1", s.DB.Now())
	require.NoError(t, err)
	require.NoError(t, s.Spans.Prune(t.Context(), s.Admin))

	query := insight.CustodyQuery{GPUUUID: "GPU-n1-0", From: s.At("08:00"), To: s.At("10:00")}
	assert.Equal(t, []string{"run rita on 0 08:00-09:00", "unreported on 0 09:30-10:00", "user rita on 0 08:00-09:00"}, whoHad(t, s, query))

	file, err := s.Insight.ExportWhoHad(t.Context(), s.Admin, query)
	require.NoError(t, err)
	rows, err := csv.NewReader(bytes.NewReader(file)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 5)
	assert.Equal(t, []string{"processes_pruned", "2026-03-02T08:00:00Z", "2026-03-02T10:00:00Z"}, rows[1][:3])
	assert.Equal(t, []string{
		"run", "2026-03-02T08:00:00Z", "2026-03-02T09:00:00Z", "n1", "0", "GPU-n1-0", "true", "1", `'=HYPERLINK("x", 1)`, "vision", "rita", "false",
		"Leo", "2026-03-02T08:00:00Z", "", "3600", "", "", "",
	}, rows[2])
}

func TestWhoHadNamesTheFaultOfAQuestion(t *testing.T) {
	t.Parallel()
	s, _ := contestedMorning(t)
	namesake := s.Person("rita2")
	_, err := s.DB.Exec(t.Context(), "UPDATE principals SET name = 'Rita' WHERE id = $1", namesake.ID)
	require.NoError(t, err)
	for want, query := range map[string]insight.CustodyQuery{
		"gpu_uuid: is required": {}, "gpu_uuid: there has never been": {GPUUUID: "GPU-x"}, "node: must be one line": {Node: "\x00"},
		"person: nobody": {Person: "zed"}, "person: several": {Person: "rita"}, "team: there is no": {Team: "x"},
		"from: must be in the past": {Node: "n1", From: s.At("11:00")}, "to: must be after": {Node: "n1", From: s.At("09:00"), To: s.At("08:00")},
	} {
		_, err := s.Insight.WhoHad(t.Context(), s.Admin, query, 1)
		assert.ErrorContains(t, err, want)
	}
	_, err = s.Insight.WhoHad(t.Context(), namesake, insight.CustodyQuery{Node: "n1"}, 1)
	sitetest.RequireProblem(t, err, problem.Forbidden)
}
