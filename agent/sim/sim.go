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

	NVLink int     // how many neighbouring GPUs NVLink joins; 0 for none
	MIG    []Slice // what each card is cut into; only an H100's or H200's slices have a utilisation

	// Habit must depend on the id alone, for a booking to behave alike on all nodes. WorksOrIdles if nil.
	Habit    func(bookingID string) Habit
	Intruder string // the Unix user who joins Intruded bookings; nobody if empty

	Unbooked map[int]string // GPU to the Unix user whose process is always on it, or on its first slice
	Failed   []int          // GPUs that have fallen off the bus

	Now func() time.Time // time.Now if nil
}

// Slice is a MIG profile: {3, 40} is 3g.40gb.
type Slice struct{ Compute, MemoryGB int }

// Node is an agent.Source.
type Node struct {
	cfg     Config
	units   []unit
	started time.Time

	mu        sync.Mutex
	holders   map[string]wire.Holder // by GPU UUID
	former    map[string]wire.Holder // who held it to the end of their time, and may overrun
	sampledAt time.Time
}

// New returns a node on which nobody holds anything yet.
func New(cfg Config) *Node {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.Habit == nil {
		cfg.Habit = WorksOrIdles
	}
	return &Node{cfg: cfg, units: cfg.units(), started: cfg.Now(), former: map[string]wire.Holder{}}
}

// UUID is that of a simulated node's GPU, the same in every run.
func UUID(node string, index int) string { return uuid("GPU", fmt.Sprintf("%s/%d", node, index)) }

// SliceUUID is that of a GPU's slice, counted from 0 as in Config.MIG.
func SliceUUID(node string, index, slice int) string {
	return uuid("MIG", fmt.Sprintf("%s/%d/%d", node, index, slice))
}

func uuid(kind, name string) string {
	h := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x-%x-%x-%x-%x", kind, h[:4], h[4:6], h[6:8], h[8:10], h[10:16])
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
	for gpu, old := range n.holders {
		ranOut := !old.End.IsZero() && !n.cfg.Now().Before(old.End)
		if holders[gpu].BookingID != old.BookingID && ranOut && n.cfg.Habit(old.BookingID) == Overruns {
			n.former[gpu] = old
		}
	}
	n.holders = holders
}

// Sample depends only on the config, the Checkins so far, and the times of this sample and the last.
func (n *Node) Sample(context.Context) agent.Sample {
	n.mu.Lock()
	defer n.mu.Unlock()
	now := n.cfg.Now()
	since := now.Sub(n.sampledAt)
	n.sampledAt = now

	sample := agent.Sample{Driver: wire.Driver{State: wire.DriverOK, Version: "590.48.01", CUDA: "13.1"}}
	var mean float64
	var starved bool
	for i, u := range n.units {
		gpu := u.GPUReport
		if slices.Contains(n.cfg.Failed, gpu.Index) {
			gpu.Health, gpu.Fault, gpu.NVLinkGroup = wire.HealthFailed, "GPU is lost (simulated)", 0
		} else {
			running := n.workloads(i, now)
			utilization := n.run(&gpu, running, now)
			hardwareOf(gpu.Model).measure(&gpu, u.share, utilization, since)
			mean += utilization / float64(len(n.units))
			starved = starved || slices.ContainsFunc(running, func(w workload) bool { return w.starved })
		}
		sample.GPUs = append(sample.GPUs, gpu)
	}
	sample.Host = hostOf(mean, starved, dice(n.cfg.Seed, n.cfg.Name, now.Unix()).Float64())
	return sample
}

// workloads is what runs on the node's ith unit.
func (n *Node) workloads(i int, now time.Time) (running []workload) {
	u := n.units[i]
	if user, ok := n.cfg.Unbooked[u.Index]; ok && (i == 0 || n.units[i-1].Index != u.Index) {
		running = append(running, unbookedWorkload(user, "", n.started))
	}
	if former, ok := n.former[u.UUID]; ok {
		running = append(running, bookedWorkload(former, Overruns))
	}
	if holder, ok := n.holders[u.UUID]; ok {
		habit := n.cfg.Habit(holder.BookingID)
		first := !slices.ContainsFunc(n.units[:i], func(other unit) bool { return n.holders[other.UUID].BookingID == holder.BookingID })
		if habit != NeverStarts && (habit != UsesOneGPU || first) {
			running = append(running, bookedWorkload(holder, habit))
		}
		if habit == Intruded && first && n.cfg.Intruder != "" {
			intruder := unbookedWorkload(n.cfg.Intruder, holder.BookingID, holder.Start.Add(time.Minute))
			intruder.end = holder.End
			running = append(running, intruder)
		}
	}
	return slices.DeleteFunc(running, func(w workload) bool { return !w.runsAt(now) })
}

// run puts the workloads' processes on gpu, and returns how busy they keep it.
func (n *Node) run(gpu *wire.GPUReport, running []workload, now time.Time) (utilization float64) {
	var used int64
	gpu.Processes = []wire.Process{}
	for _, w := range running {
		memory := min(w.memory(*gpu.MemoryMiB), *gpu.MemoryMiB-used)
		used += memory
		utilization += w.utilization(now, dice(n.cfg.Seed, gpu.UUID, now.Unix()))
		gpu.Processes = append(gpu.Processes, w.process(gpu.UUID, memory))
	}
	gpu.MemoryUsedMiB = &used
	return min(utilization, 100)
}

// dice throws the same numbers for the same keys.
func dice(keys ...any) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, keys...))))
}
