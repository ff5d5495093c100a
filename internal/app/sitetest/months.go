package sitetest

import (
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/core/period"
)

// ImportMonths imports, for each of the months just before this one, a job that held so many H100s throughout. Zero leaves a gap.
func (s *Site) ImportMonths(gpus ...int) {
	s.t.Helper()
	var rows []string
	for i, n := range gpus {
		if in := period.MonthOf(s.Clock.Now(), time.UTC).Add(i - len(gpus)).In(time.UTC); n > 0 {
			rows = append(rows, fmt.Sprintf("vision,h100,%d,%s,%s", n, in.From.Format(time.RFC3339), in.To.Format(time.RFC3339)))
		}
	}
	file := strings.NewReader("team,pool,gpus,start,end\n" + strings.Join(rows, "\n"))
	_, err := s.Importer.Import(s.t.Context(), s.Admin, importer.Input{Kind: importer.Usage, File: file, HistoryOnly: true})
	require.NoError(s.t, err)
}
