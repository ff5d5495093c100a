package replay_test

import (
	"io"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/core/tabular"
	"github.com/berth-gpu/berth/internal/testneed"
)

func philly[T any](b *testing.B, name string, read func(io.Reader, tabular.Options) (T, error)) T {
	b.Helper()
	file, err := os.Open(testneed.Data(b, "philly-2017-10/"+name))
	require.NoError(b, err)
	defer file.Close()
	table, err := read(file, tabular.Options{})
	require.NoError(b, err)
	return table
}

func BenchmarkPhillyMonth(b *testing.B) {
	jobs := philly(b, "jobs.csv", replay.ReadJobs)
	config := replay.Config{
		Nodes: slices.Repeat([]int{8}, 99), Quotas: philly(b, "quotas.csv", replay.ReadQuotas), RestartCost: replay.DefaultRestartCost,
	}
	for _, mode := range []string{"borrow", "no-borrow"} {
		config.NoBorrow = mode == "no-borrow"
		b.Run(mode, func(b *testing.B) {
			for b.Loop() {
				result, err := replay.Replay(b.Context(), jobs, config)
				require.NoError(b, err)
				b.ReportMetric(result.MeanWait.Seconds(), "mean-wait-s")
			}
		})
	}
}
