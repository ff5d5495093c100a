package replay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

// FuzzInputs: what is accepted as nodes, jobs or quotas is within the planner's bounds.
func FuzzInputs(f *testing.F) {
	for _, text := range []string{"10x8,4×4", "id,team,submit,duration,gpus,requested\n1,a,2026-03-02T08:00:00Z,60,8,120", "team;gpus\na;8"} {
		f.Add(text)
	}
	options := tabular.Options{Zone: time.UTC}
	f.Fuzz(func(t *testing.T, text string) {
		if nodes, err := replay.ParseNodes(text); err == nil {
			total := 0
			for _, gpus := range nodes {
				require.Positive(t, gpus)
				total += gpus
			}
			require.LessOrEqual(t, total, replay.MaxGPUs)
		}
		if jobs, err := replay.ReadJobs(strings.NewReader(text), options); err == nil {
			for _, job := range jobs {
				require.Positive(t, job.GPUs)
			}
		}
		if quotas, err := replay.ReadQuotas(strings.NewReader(text), options); err == nil {
			for _, gpus := range quotas {
				require.GreaterOrEqual(t, gpus, 0)
			}
		}
	})
}
