package sim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// workload is what one user runs on a GPU.
type workload struct {
	key         string // tells workloads apart
	user        string
	exe         string
	level       float64 // usual utilisation; 0 for one that only holds memory
	memoryShare float64
	maxMiB      int64 // 0 for no limit
	phase       float64
	starved     bool
	start, end  time.Time // end is zero for one that goes on
}

// bookedWorkload goes by the booking's id alone, so that all GPUs of a booking
// behave alike, on whichever node they are.
func bookedWorkload(h wire.Holder, habit Habit) workload {
	d := dice("workload", h.BookingID)
	w := workload{
		key:         h.BookingID,
		user:        "root", // as in a container, for a holder with no Unix name
		exe:         "/usr/bin/python3.12",
		level:       55 + 37*d.Float64(),
		memoryShare: 0.3 + 0.6*d.Float64(),
		phase:       2 * math.Pi * d.Float64(),
		start:       h.Start.Add(time.Duration(3+d.IntN(10)) * time.Second),
		end:         h.End,
	}
	if len(h.UnixUsers) > 0 {
		w.user = h.UnixUsers[0]
	}
	switch {
	case habit == HoldsMemory:
		w.exe, w.level, w.memoryShare = "/opt/conda/bin/python3.11", 0, w.memoryShare/2
	case habit == Small:
		w.level, w.maxMiB = 22+6*d.Float64(), 4000+d.Int64N(4500)
	case habit == Starved:
		w.level, w.starved = 20+8*d.Float64(), true
	case habit == Overruns && !h.End.IsZero():
		w.end = h.End.Add(time.Duration(180+d.IntN(300)) * time.Second)
	}
	return w
}

func unbookedWorkload(user, occasion string, start time.Time) workload {
	return workload{key: "unbooked " + user + occasion, user: user, exe: "/opt/conda/bin/python3.11", level: 45, memoryShare: 0.25, start: start}
}

func (w workload) runsAt(now time.Time) bool {
	return !now.Before(w.start) && (w.end.IsZero() || now.Before(w.end))
}

func (w workload) memory(gpuMiB int64) int64 {
	return min(int64(w.memoryShare*float64(gpuMiB)), cmp.Or(w.maxMiB, gpuMiB))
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
	return wire.Process{
		PID: pid, UID: &uid, User: w.user, Exe: w.exe, MemoryMiB: &memoryMiB, Method: wire.ByUID,
		Key: fmt.Sprintf("simulated-%d-%d", pid, w.start.Unix()), StartedAt: new(w.start.UTC().Truncate(time.Second)),
	}
}
