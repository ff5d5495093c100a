package checkin_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/metering/checkin"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// news are the ways in which a call can differ from its node's last.
var news = []func(*wire.Report, *wire.Reports){
	func(r *wire.Report, _ *wire.Reports) { r.GPUs[0].Health = wire.HealthFailed },
	func(r *wire.Report, _ *wire.Reports) { r.GPUs[0].Xids = []int{79} },
	func(r *wire.Report, _ *wire.Reports) { r.GPUs[0].Processes = []wire.Process{{PID: 7, User: "omar"}} },
	func(r *wire.Report, _ *wire.Reports) { r.GPUs[0].UUID = "GPU-spare" },
	func(r *wire.Report, _ *wire.Reports) { r.GPUs = r.GPUs[1:] },
	func(r *wire.Report, _ *wire.Reports) { r.GPUs = nil },
	func(r *wire.Report, _ *wire.Reports) { r.AgentVersion = "next" },
	func(r *wire.Report, _ *wire.Reports) { r.From, r.To = r.From.Add(-time.Second), r.From },
	func(r *wire.Report, _ *wire.Reports) { r.GPUs[0].Model = "" },
	func(r *wire.Report, call *wire.Reports) { call.SentAt = new(r.To.Add(time.Minute)) },
	func(r *wire.Report, _ *wire.Reports) { r.Actions = []wire.Action{{OrderID: "tell/1/1", Done: true}} },
}

const routineCalls = checkin.GroupSize - 2

// callAtOnce has every node call in the same moment, and returns the answers and all that reports write.
func callAtOnce(t *testing.T, crowded bool) (s *sitetest.Site, answers, stored []string) {
	s = sitetest.New(t, sitetest.Basic)
	nodes := make([]*sitetest.Node, len(news)+routineCalls)
	for i := range nodes {
		nodes[i] = s.Node(fmt.Sprint("n", i), 2)
	}
	for range 4 {
		s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 2, Duration: "1h"})
	}
	from := s.Clock.Now()
	s.Clock.Advance(15 * time.Second)
	if crowded {
		s.Checkins.Crowd()
	}
	answers = make([]string, len(nodes))
	var agents sync.WaitGroup
	for i, node := range nodes {
		call := wire.Reports{Reports: []wire.Report{node.Covering(from, s.Clock.Now())}, SentAt: new(s.Clock.Now())}
		call.Reports[0].Host = &wire.Host{CPUPercent: new(float64(i))}
		if j := i - routineCalls; j >= 0 {
			news[j](&call.Reports[0], &call)
		}
		send := func() {
			answer, err := s.Checkins.Receive(t.Context(), node.Actor, call)
			answers[i] = fmt.Sprint(answer.Node, answer.Now, answer.Orders, err)
			for _, h := range answer.Holders {
				answers[i] += fmt.Sprint(h.GPUUUID, h.Holder, h.Next)
			}
		}
		if crowded {
			agents.Go(send)
		} else {
			send()
		}
	}
	agents.Wait()
	rows, _ := s.DB.Query(t.Context(), `
		SELECT r::text FROM readings r UNION ALL SELECT h::text FROM host_readings h UNION ALL SELECT n::text FROM nodes n UNION ALL
		SELECT g::text FROM gpus g UNION ALL SELECT d::text FROM dirty_gpus d UNION ALL SELECT e::text FROM health_events e UNION ALL
		SELECT a::text FROM agent_actions a UNION ALL SELECT concat(actor_name, action, subject) FROM audit_events ORDER BY 1`)
	stored, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return s, answers, stored
}

func TestCallsThatShareATransactionAreStoredAndAnsweredAsIfAlone(t *testing.T) {
	t.Parallel()
	_, wantAnswers, wantStored := callAtOnce(t, false)

	s, answers, stored := callAtOnce(t, true)

	assert.Equal(t, wantAnswers, answers)
	assert.Equal(t, wantStored, stored)
	assert.Less(t, s.Count(fmt.Sprintf("(SELECT DISTINCT xmin::text FROM fresh_host_readings WHERE cpu_percent < %d) commits", routineCalls)), routineCalls)
}
