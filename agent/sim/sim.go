// Package sim is a simulated node, for the demo and for tests. Its GPUs follow
// the bookings that the portal tells it of. None of its readings is real.
package sim

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Config describes a node. GPUs are counted from 0.
type Config struct {
	Name      string
	Model     string
	GPUs      int
	MemoryMiB int64  // of each GPU
	Seed      uint64 // varies the readings, but not the UUIDs or which bookings sit idle

	Unbooked map[int]string // GPU to the Unix user whose process is always on it
	Failed   []int          // GPUs that have fallen off the bus

	Now func() time.Time // time.Now if nil
}

// Node is an agent.Source.
type Node struct {
	cfg   Config
	uuids []string

	mu      sync.Mutex
	holders map[string]wire.Holder // by GPU UUID
}

// New returns a node on which nobody holds anything yet.
func New(cfg Config) *Node {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	n := &Node{cfg: cfg}
	for i := range cfg.GPUs {
		n.uuids = append(n.uuids, UUID(cfg.Name, i))
	}
	return n
}

// UUID is that of a simulated node's GPU, the same in every run.
func UUID(node string, index int) string {
	h := sha256.Sum256(fmt.Appendf(nil, "%s/%d", node, index))
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", h[:4], h[4:6], h[6:8], h[8:10], h[10:16])
}

// Observe learns who holds each GPU.
func (n *Node) Observe(checkin wire.Checkin) {
	holders := map[string]wire.Holder{}
	for _, holding := range checkin.Holders {
		if holding.Holder != nil {
			holders[holding.GPUUUID] = *holding.Holder
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.holders = holders
}

// Sample depends only on the config, the time and the last Checkin.
func (n *Node) Sample(context.Context) agent.Sample {
	n.mu.Lock()
	defer n.mu.Unlock()
	now := n.cfg.Now()
	sample := agent.Sample{Driver: wire.Driver{State: wire.DriverOK, Version: "590.48.01", CUDA: "13.1"}}
	for i := range n.uuids {
		sample.GPUs = append(sample.GPUs, n.gpu(i, now))
	}
	return sample
}

func (n *Node) gpu(index int, now time.Time) wire.GPUReport {
	uuid := n.uuids[index]
	gpu := wire.GPUReport{UUID: uuid, Index: index, Model: n.cfg.Model, MemoryMiB: new(n.cfg.MemoryMiB), Health: wire.HealthOK}
	if slices.Contains(n.cfg.Failed, index) {
		gpu.Health, gpu.Fault = wire.HealthFailed, "GPU is lost (simulated)"
		return gpu
	}

	var running []workload
	if user, ok := n.cfg.Unbooked[index]; ok {
		running = append(running, unbookedWorkload(user))
	}
	if holder, ok := n.holders[uuid]; ok {
		if w, runs := bookedWorkload(holder, now); runs {
			running = append(running, w)
		}
	}

	var utilization float64
	var used int64
	gpu.Processes = []wire.Process{}
	for _, w := range running {
		memory := min(int64(w.memoryShare*float64(n.cfg.MemoryMiB)), n.cfg.MemoryMiB-used)
		used += memory
		utilization += w.utilization(now, dice(n.cfg.Seed, uuid, now.Unix()))
		gpu.Processes = append(gpu.Processes, w.process(uuid, memory))
	}
	gpu.Utilization, gpu.MemoryUsedMiB = new(min(utilization, 100)), &used
	return gpu
}

// dice throws the same numbers for the same keys.
func dice(keys ...any) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, keys...))))
}
