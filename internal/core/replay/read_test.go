package replay_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

func TestJobsAreReadWithTheirLines(t *testing.T) {
	t.Parallel()
	jobs, err := replay.ReadJobs(strings.NewReader(`Jobs in March
Class;User;Requested;GPUs;Duration;Submit;Team;ID
Spot;ann;120;8;60,0;02.03.2026 10:00;Vision;007

;;;1;0;2026-03-02T11:00:30+01:00;vision;7
`), tabular.Options{})
	require.NoError(t, err)
	assert.Equal(t, []replay.Job{
		{Line: 3, ID: "007", Team: "Vision", User: "ann", Class: planner.Spot, Submit: opening, GPUs: 8, Duration: seconds(60), Requested: seconds(120)},
		{Line: 5, ID: "7", Team: "Vision", Class: planner.Standard, Submit: opening.Add(seconds(30)), GPUs: 1},
	}, jobs)
}

func TestABadJobIsNamedByItsLine(t *testing.T) {
	t.Parallel()
	const header = "id,team,submit,duration,gpus,requested,class\n"
	for row, want := range map[string]string{
		"1,a,2026-03-02,60,1":       `line 3, column id: "1" is also the id of the job on line 2`,
		",a,2026-03-02,60,1":        `line 3, column id: the cell is empty`,
		"2,,2026-03-02,60,1":        `line 3, column team: the cell is empty`,
		"2,a,soon,60,1":             `line 3, column submit: "soon" is not a date`,
		"2,a,2026-03-02,-60,1":      `line 3, column duration: "-60" is negative`,
		"2,a,2026-03-02,0.5,1":      `line 3, column duration: "0.5" is not a whole number`,
		"2,a,2026-03-02,1e18,1":     `line 3, column duration: "1e18" is more than`,
		"2,a,2026-03-02,60,0":       `line 3, column gpus: "0" is less than 1`,
		"2,a,2026-03-02,60,1,1h":    `line 3, column requested: "1h" is not a number`,
		"2,a,2026-03-02,60,1,,gold": `line 3, column class: "gold" is not a class`,
	} {
		_, err := replay.ReadJobs(strings.NewReader(header+"1,a,2026-03-02,60,1\n"+row), tabular.Options{})
		assert.ErrorContains(t, err, want)
	}
	_, err := replay.ReadJobs(strings.NewReader(header), tabular.Options{})
	assert.ErrorContains(t, err, "no jobs")
}

func TestQuotas(t *testing.T) {
	t.Parallel()
	quotas, err := replay.ReadQuotas(strings.NewReader("team,gpus\nVision,8\nguest,0\n"), tabular.Options{})
	require.NoError(t, err)
	assert.Equal(t, replay.Quotas{"vision": 8, "guest": 0}, quotas)

	for rows, want := range map[string]string{
		"a,1\nA,2": `line 3, column team: "A" already has a quota on line 2`,
		"a,-1":     `line 2, column gpus: "-1" is negative`,
		"":         "no quotas",
	} {
		_, err := replay.ReadQuotas(strings.NewReader("team,gpus\n"+rows), tabular.Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestNodes(t *testing.T) {
	t.Parallel()
	nodes, err := replay.ParseNodes("2x8, 3X4")
	require.NoError(t, err)
	assert.Equal(t, []int{8, 8, 4, 4, 4}, nodes)

	for text, want := range map[string]string{
		"8": "write it like 99x8", "2x8,": "write it like 99x8", "-1x8": "write it like 99x8", "0x8": "no nodes",
		"1x0": "1 to 64", "1x65": "1 to 64", "999999999x64": "more than 100000", "12500x8,1x1": "more than 100000",
	} {
		_, err := replay.ParseNodes(text)
		assert.ErrorContains(t, err, want, text)
	}
}
