package sim

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Shares of all bookings that sit idle.
const (
	neverStart     = 0.1
	onlyHoldMemory = 0.1
)

// workload is what one user runs on a GPU.
type workload struct {
	key         string // tells workloads apart
	user        string
	exe         string
	level       float64 // usual utilisation; 0 for one that only holds memory
	memoryShare float64
	phase       float64
}

// bookedWorkload goes by the booking's id alone, so that all GPUs of a booking
// behave alike, on whichever node they are.
func bookedWorkload(h wire.Holder, now time.Time) (w workload, runs bool) {
	d := dice(h.BookingID)
	habit := d.Float64()
	start := h.Start.Add(time.Duration(3+d.IntN(10)) * time.Second)
	if habit < neverStart || now.Before(start) || (!h.End.IsZero() && !now.Before(h.End)) {
		return workload{}, false
	}
	w = workload{
		key:         h.BookingID,
		user:        "root", // as in a container, for a holder with no Unix name
		exe:         "/usr/bin/python3.12",
		level:       55 + 40*d.Float64(),
		memoryShare: 0.3 + 0.6*d.Float64(),
		phase:       2 * math.Pi * d.Float64(),
	}
	if len(h.UnixUsers) > 0 {
		w.user = h.UnixUsers[0]
	}
	if habit < neverStart+onlyHoldMemory {
		w.exe, w.level, w.memoryShare = "/opt/conda/bin/python3.11", 0, w.memoryShare/2
	}
	return w, true
}

func unbookedWorkload(user string) workload {
	return workload{key: "unbooked " + user, user: user, exe: "/opt/conda/bin/python3.11", level: 45, memoryShare: 0.25}
}

// utilization is a slow swell with noise on it.
func (w workload) utilization(now time.Time, noise *rand.Rand) float64 {
	if w.level == 0 {
		return 0
	}
	const swellSeconds = 600
	swell := math.Sin(w.phase + 2*math.Pi*float64(now.Unix()%swellSeconds)/swellSeconds)
	return math.Round(w.level + 6*swell + 10*(noise.Float64()-0.5))
}

func (w workload) process(gpuUUID string, memoryMiB int64) wire.Process {
	var uid int64
	if w.user != "root" {
		uid = 10_000 + dice(w.user).Int64N(50_000)
	}
	pid := 2_000 + dice(w.key, gpuUUID).Int64N(4_000_000)
	return wire.Process{PID: pid, UID: &uid, User: w.user, Exe: w.exe, MemoryMiB: &memoryMiB}
}
