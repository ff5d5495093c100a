package importer

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/tabular"
)

// FuzzSacctCells: a row that is not refused has no negative time and no empty share.
func FuzzSacctCells(f *testing.F) {
	f.Add("1-02:00:00", "cpu=8,gres/gpu:a100=2,gres/gpu=4")
	f.Add("99999-99999:59:59", "gres/gpumem=40G,gres/gpu:=1")
	f.Fuzz(func(t *testing.T, elapsed, resources string) {
		file := "JobID|Account|Start|End|Elapsed|AllocTRES\n1|a|None|None|" + elapsed + "|" + resources
		table, err := tabular.NewReader(strings.NewReader(file), sacctColumns, tabular.Options{Zone: time.UTC})
		if err != nil {
			return
		}
		for row, err := range table.Rows() {
			if err != nil {
				return
			}
			took, _ := elapsedOf(row)
			if shares := gpuShares(row); row.Err() == nil {
				require.GreaterOrEqual(t, took, time.Duration(0))
				for _, s := range shares {
					require.Positive(t, s.gpus)
				}
			}
		}
	})
}
