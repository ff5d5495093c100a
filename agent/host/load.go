package host

import (
	"math"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/prometheus/procfs/blockdevice"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// ShortestRate is the least time over which a Meter works out a rate; the kernel counts CPU time in hundredths of a second.
const ShortestRate = 250 * time.Millisecond

// Meter reads a host's load. It is not safe for concurrent use.
type Meter struct {
	root Root
	last counters
}

type counters struct {
	at         time.Time
	cpu        *procfs.CPUStat
	disks, net map[string]traffic
}

// traffic is the bytes that one device has moved.
type traffic struct{ in, out uint64 }

// NewMeter returns a meter whose first reading has no rates.
func NewMeter(root Root) *Meter { return &Meter{root: root} }

// Read gives the memory in use now, and the means since the last call. What cannot be read is nil.
func (m *Meter) Read(now time.Time) *wire.Host {
	fs, err := m.root.procfs()
	if err != nil {
		return nil
	}
	load := &wire.Host{}
	if mem, err := fs.Meminfo(); err == nil && mem.MemTotal != nil && mem.MemAvailable != nil {
		load.MemoryPercent = percent(float64(*mem.MemTotal)-float64(*mem.MemAvailable), float64(*mem.MemTotal))
	}
	elapsed := now.Sub(m.last.at)
	if elapsed >= 0 && elapsed < ShortestRate {
		return load
	}
	next := counters{at: now, disks: m.disks(), net: m.interfaces(fs)}
	if stat, err := fs.Stat(); err == nil {
		next.cpu = &stat.CPUTotal
	}
	if elapsed > 0 {
		load.CPUPercent, load.IOWaitPercent = cpuShares(m.last.cpu, next.cpu)
		load.DiskReadBPS, load.DiskWriteBPS = rates(m.last.disks, next.disks, elapsed)
		load.NetReceiveBPS, load.NetSendBPS = rates(m.last.net, next.net, elapsed)
	}
	m.last = next
	return load
}

// disks takes whole physical disks alone: what passes a partition, a RAID or a volume passes one of those too.
func (m *Meter) disks() map[string]traffic {
	const sector = 512 // whatever the disk's own size
	fs, err := blockdevice.NewFS(m.root.path("proc"), m.root.path("sys"))
	if err != nil {
		return nil
	}
	stats, err := fs.ProcDiskstats()
	if err != nil {
		return nil
	}
	disks := map[string]traffic{}
	for _, disk := range stats {
		name := strings.ReplaceAll(disk.DeviceName, "/", "!")
		// A hidden disk is one path to an NVMe namespace, which is listed as well.
		if m.root.has("sys/block", name, "device") && m.root.text("sys/block", name, "hidden") != "1" {
			disks[name] = traffic{disk.ReadSectors * sector, disk.WriteSectors * sector}
		}
	}
	return disks
}

// interfaces leaves out loopback, bridges, bonds, VLANs and veths, and a card that stands behind another card.
func (m *Meter) interfaces(fs procfs.FS) map[string]traffic {
	lines, err := fs.NetDev()
	if err != nil {
		return nil
	}
	cards := map[string]traffic{}
	for name, line := range lines {
		if m.root.has("sys/class/net", name, "device") && !m.root.has("sys/class/net", name, "master/device") {
			cards[name] = traffic{line.RxBytes, line.TxBytes}
		}
	}
	return cards
}

func cpuShares(before, after *procfs.CPUStat) (busy, waiting *float64) {
	if before == nil || after == nil {
		return nil, nil
	}
	// Guests' time is already part of User and Nice.
	working := func(c *procfs.CPUStat) float64 { return c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ + c.Steal }
	worked := working(after) - working(before)
	waited := max(after.Iowait-before.Iowait, 0) // this counter can fall
	total := worked + waited + after.Idle - before.Idle
	return percent(worked, total), percent(waited, total)
}

// rates skips a device that is new or whose counters began again.
func rates(before, after map[string]traffic, elapsed time.Duration) (in, out *float64) {
	var sum traffic
	known := false
	for name, now := range after {
		if was, ok := before[name]; ok && now.in >= was.in && now.out >= was.out {
			sum.in += now.in - was.in
			sum.out += now.out - was.out
			known = true
		}
	}
	if !known {
		return nil, nil
	}
	return new(math.Round(float64(sum.in) / elapsed.Seconds())), new(math.Round(float64(sum.out) / elapsed.Seconds()))
}

func percent(part, whole float64) *float64 {
	if whole <= 0 {
		return nil
	}
	return new(math.Round(min(max(part/whole, 0), 1)*1000) / 10)
}
