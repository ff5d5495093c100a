package sitetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// H100 is the model of a node made by Site.Node.
const H100 = "NVIDIA H100 80GB HBM3"

// Node is a made-up node. What a test puts in its fields goes into its next report.
type Node struct {
	Name  string
	Token string
	Actor access.Actor
	GPUs  []wire.GPUReport
	// Driver may be nil.
	Driver    *wire.Driver
	Enforcing bool
	// Down keeps Site.Pass from reporting for it.
	Down bool

	site       *Site
	reportedTo time.Time
	started    int64
}

// Node enrols a node of idle H100s, whose UUIDs are such as GPU-name-0.
func (s *Site) Node(name string, gpus int) *Node {
	s.t.Helper()
	return s.NodeOf(name, gpus, H100, 81559)
}

// NodeOf is Node for another model. Its first report covers the second before now.
func (s *Site) NodeOf(name string, gpus int, model string, memoryMiB int64) *Node {
	s.t.Helper()
	ctx := s.t.Context()
	join, err := s.Auth.CreateJoinToken(ctx, s.Admin, auth.JoinTokenInput{})
	require.NoError(s.t, err)
	joining, err := s.Auth.FromBearer(ctx, join.Token)
	require.NoError(s.t, err)
	n := &Node{Name: name, site: s, reportedTo: s.Clock.Now()}
	n.Token, err = s.Fleet.Enroll(ctx, joining, name)
	require.NoError(s.t, err)
	n.Actor, err = s.Auth.FromBearer(ctx, n.Token)
	require.NoError(s.t, err)
	for i := range gpus {
		n.GPUs = append(n.GPUs, wire.GPUReport{
			UUID: fmt.Sprintf("GPU-%s-%d", name, i), Index: i, Model: model, MemoryMiB: &memoryMiB, Health: wire.HealthOK,
			Utilization: new(0.0), MemoryUsedMiB: new(int64(0)), Processes: []wire.Process{},
		})
	}
	n.Report()
	s.nodes = append(s.nodes, n)
	return n
}

// Run puts a Unix user's process on a GPU, in place of any other.
func (n *Node) Run(gpu int, user string, utilization float64) {
	n.GPUs[gpu].Utilization, n.GPUs[gpu].MemoryUsedMiB = &utilization, new(int64(30000))
	n.GPUs[gpu].Processes = []wire.Process{{PID: int64(4000 + gpu), UID: new(int64(1000)), User: user, Exe: "/usr/bin/python3"}}
}

// Stop leaves a GPU empty.
func (n *Node) Stop(gpu int) {
	n.GPUs[gpu].Utilization, n.GPUs[gpu].MemoryUsedMiB, n.GPUs[gpu].Processes = new(0.0), new(int64(0)), []wire.Process{}
}

// Report sends what the fields say, for the time since the last report: at
// least a second, and at most an hour.
func (n *Node) Report() wire.Checkin {
	n.site.t.Helper()
	now := n.site.Clock.Now()
	from := now.Add(-min(max(now.Sub(n.reportedTo), time.Second), time.Hour))
	n.reportedTo = now
	answer, err := n.Send(n.Covering(from, now))
	require.NoError(n.site.t, err)
	return answer
}

// Covering is a report of what the fields say, for any interval.
func (n *Node) Covering(from, to time.Time) wire.Report {
	return wire.Report{From: from, To: to, Driver: n.Driver, Enforcing: n.Enforcing, GPUs: slices.Clone(n.GPUs)}
}

// Send sends reports as they are.
func (n *Node) Send(reports ...wire.Report) (wire.Checkin, error) {
	return n.site.Checkins.Report(n.site.t.Context(), n.Actor, reports)
}

// UUIDs lists a booking's GPUs.
func UUIDs(b booking.Booking) []string {
	var uuids []string
	for _, on := range b.Placement {
		for _, gpu := range on.GPUs {
			uuids = append(uuids, gpu.UUID)
		}
	}
	return uuids
}
