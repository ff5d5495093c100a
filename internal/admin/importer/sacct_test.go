package importer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/importer"
)

const sacctHeader = "JobName|JobID|Account|Partition|State|Start|End|Elapsed|AllocTRES\n"

var sacct = importer.Input{Kind: importer.Sacct, CreateMissing: true}

func TestSacctsTraps(t *testing.T) {
	t.Parallel()
	s := newSite(t, oslo)
	const hour = "|vision|part|COMPLETED|2026-02-10T10:00:00|2026-02-10T11:00:00|01:00:00|"
	for name, c := range map[string]struct {
		rows  string
		hours int64
		pools []string
	}{
		"steps":             {"a|1" + hour + "gres/gpu=1\nbatch|1.batch" + hour + "gres/gpu=1\nb|1.0" + hour + "gres/gpu=1", 1, []string{"part"}},
		"type and total":    {"a|1" + hour + "cpu=8,gres/gpu:a100=4,gres/gpu=4", 4, []string{"a100"}},
		"type alone":        {"a|1" + hour + "gres/gpu:a100=4", 4, []string{"a100"}},
		"several types":     {"a|1" + hour + "gres/gpu=4,gres/gpu:a100=2,gres/gpu:v100=1", 4, []string{"a100", "part", "v100"}},
		"no counts":         {"a|1" + hour + "gres/gpumem=40G,gres/gpuutil=90\na|2" + hour + "gres/gpu=1,gres/gpuutil=90", 1, []string{"part"}},
		"arrays":            {"a|1_1" + hour + "gres/gpu:h100=1\na|1_2" + hour + "gres/gpu:h100=1\na|2+0" + hour + "gres/gpu:h100=1", 3, nil},
		"quotes and pipes":  {`"big" run|1` + hour + "gres/gpu:h100=1\n\"a|b|2" + hour + "gres/gpu:h100=1", 2, nil},
		"running":           {"a|1|vision|p|RUNNING|2026-02-10T10:00:00|Unknown|1-02:00:00|gres/gpu:h100=2", 52, nil},
		"never started":     {"a|1|vision|p|CANCELLED by 1234|None|2026-02-10T10:00:00|00:00:00|gres/gpu=1\na|2_[1-9]|vision|p,q|PENDING|Unknown|Unknown|00:00:00|", 0, nil},
		"requeued":          {"a|1" + hour + "gres/gpu:h100=1\na|1|vision|p|CANCELLED by 1234|2026-02-11T10:00:00|2026-02-11T12:00:00|02:00:00|gres/gpu:h100=1", 3, nil},
		"joined exports":    {"a|1|vision|p|RUNNING|2026-02-10T10:00:00|Unknown|00:10:00|gres/gpu:h100=1\n" + sacctHeader + "a|1" + hour + "gres/gpu:h100=1", 1, nil},
		"ends in two hours": {"a|1|vision|p|COMPLETED|2025-10-26T01:30:00|2025-10-26T02:30:00|02:00:00|gres/gpu:h100=1", 2, nil},
	} {
		in := sacct
		in.DryRun = true
		summary, err := s.try(sacctHeader+c.rows, in)
		require.NoError(t, err, name)
		assert.Equal(t, c.hours*3600, summary.GPUSeconds, name)
		assert.ElementsMatch(t, c.pools, summary.NewPools, name)
	}
	for rows, want := range map[string]string{
		"a|1" + hour + "gres/gpu=many":                                  `line 2, column AllocTRES: "gres/gpu=many" has "many"`,
		"a|1|vision|p|RUNNING|2026-02-10T10:00:00|Unknown||gres/gpu=1":  "needs Elapsed",
		"a|1|vision|p|RUNNING|2026-02-10T10:00:00|Unknown|1|gres/gpu=1": "line 2, column Elapsed",
		"a|1|vision|p|RUNNING|2026-02-10T10:00:00":                      "line 2: the row has 6 cells and the header 9",
	} {
		_, err := s.try(sacctHeader+rows, sacct)
		assert.ErrorContains(t, err, want)
	}
}

func TestALaterExportAddsOnlyTheDifference(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	export := func(end, elapsed string) string {
		return sacctHeader + "a|7|vision|p|S|2026-01-31T20:00:00|" + end + "|" + elapsed + "|gres/gpu:h100=2\n"
	}
	s.take(export("Unknown", "03:00:00"), importer.Input{Kind: importer.Sacct, HistoryOnly: true})

	later := s.take(export("Unknown", "09:00:00"), sacct)
	assert.Equal(t, []int64{1, 12 * 3600}, []int64{int64(later.Updated), later.GPUSeconds})
	assert.Equal(t, 1, s.take(export("Unknown", "03:00:00"), sacct).Known)
	assert.Equal(t, []string{"8 h for 4.00", "10 h for 20.00"}, []string{s.owed("2026-01"), s.owed("2026-02")})

	// Slurm may date the end of a job on a lost node back.
	for _, file := range []string{export("2026-02-01T04:00:00", "08:00:00"), export("2026-02-01T04:00:00", "08:00:00"), export("Unknown", "09:00:00")} {
		s.take(file, sacct)
		assert.Equal(t, "8 h for 16.00", s.owed("2026-02"))
	}
	_, err := s.try(export("2026-02-01T04:00:00", "08:00:00"), importer.Input{Kind: importer.Sacct, Timezone: "Asia/Tokyo"})
	assert.ErrorContains(t, err, "with another start: check --timezone")
}
