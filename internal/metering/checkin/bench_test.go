package checkin_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
)

// BenchmarkReportsOf100Nodes is a round of reports and the sweeps that follow, with the time that each step takes for one node.
func BenchmarkReportsOf100Nodes(b *testing.B) {
	const nodes, every = 100, 15 * time.Second
	s := sitetest.New(b, sitetest.Basic)
	reporters := map[*sitetest.Node]*sim.Reporter{}
	for i := range nodes {
		node := s.Node(fmt.Sprint("n", i), 8)
		reporters[node] = sim.NewReporter(node.GPUs, s.Clock.Now())
		reporters[node].Enforcing = true
	}
	rita := s.Person("rita", "vision")
	for range nodes - 2 {
		s.Book(rita, booking.Input{GPUs: 8, Duration: "48h"})
	}
	report := func(context.Context, access.Actor) error {
		for node, r := range reporters {
			answer, err := node.Send(r.Report(s.Clock.Now().Add(-every), s.Clock.Now()))
			if err != nil {
				return err
			}
			r.Observe(answer)
		}
		return nil
	}
	steps := []struct {
		name string
		do   func(context.Context, access.Actor) error
		took time.Duration
	}{{name: "report", do: report}, {name: "spans", do: s.Spans.Rebuild}, {name: "findings", do: s.Findings.Review}, {name: "charges", do: s.Chargeback.Post}}
	_, err := s.DB.Exec(b.Context(), "ANALYZE")
	require.NoError(b, err)

	for b.Loop() {
		s.Clock.Advance(every)
		for i := range steps {
			began := time.Now()
			require.NoError(b, steps[i].do(b.Context(), s.Admin))
			steps[i].took += time.Since(began)
		}
	}
	for _, step := range steps {
		b.ReportMetric(float64(step.took.Microseconds())/float64(b.N*nodes), step.name+"-µs/node")
	}
}
