package insight

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// The thresholds of a verdict. Shares are of the time that was busy or idle.
const (
	// LeastEvidence is the time, for each GPU, below which there is no verdict.
	LeastEvidence = 15 * time.Minute

	usedShare     = 0.05
	causeShare    = 0.25
	wellUsedShare = 0.75
	// A smaller GPU must hold the peak and this much more.
	headroom = 1.1
	// Above this utilisation while busy, a smaller GPU would only be slower.
	lightUtilization = 50
)

// RemarkKind is what a remark is about.
type RemarkKind string

// The kinds, in the order of a verdict.
const (
	NeverStarted  RemarkKind = "never_started"
	FewerGPUs     RemarkKind = "fewer_gpus"
	Starved       RemarkKind = "starved"
	HoldingMemory RemarkKind = "holding_memory"
	FinishedEarly RemarkKind = "finished_early"
	SmallerGPU    RemarkKind = "smaller_gpu"
	WellUsed      RemarkKind = "well_used"
	PartlyUsed    RemarkKind = "partly_used"
)

// Remark is one thing that the readings suggest about a booking.
type Remark struct {
	Kind            RemarkKind
	Summary, Advice string
	// Pool is a smaller one that would do, or empty.
	Pool string
}

// GPUTime is a booking's seconds on one GPU.
type GPUTime struct {
	Busy int64
	Idle map[span.Cause]int64
}

// Evidence is all that a verdict rests on. A nil reading is unknown.
type Evidence struct {
	// Booked may be less than the GPUs that it has been on, if it has moved.
	Booked int
	GPUs   []GPUTime
	// Utilization and IOWaitPercent are means over all of its time.
	Utilization, IOWaitPercent, PeakMiB *float64
	// Pool is its own, and Pools are those that it could have had.
	Pool  fleet.Stock
	Pools []fleet.Stock
}

// tally adds up the GPUs that had work.
type tally struct {
	GPUTime
	gpus int
	// seen is their busy and idle seconds; all has those of the other GPUs too.
	seen, all int64
}

func (e Evidence) tally() tally {
	t := tally{GPUTime: GPUTime{Idle: map[span.Cause]int64{}}}
	for _, gpu := range e.GPUs {
		seen := gpu.Busy
		for _, seconds := range gpu.Idle {
			seen += seconds
		}
		t.all += seen
		if worked := seen - gpu.Idle[span.NeverStarted]; worked == 0 || float64(worked) < usedShare*float64(seen) {
			continue
		}
		t.gpus, t.seen, t.Busy = t.gpus+1, t.seen+seen, t.Busy+gpu.Busy
		for cause, seconds := range gpu.Idle {
			t.Idle[cause] += seconds
		}
	}
	return t
}

func (t tally) share(seconds int64) float64 { return float64(seconds) / float64(t.seen) }

// Judge says what the evidence suggests, and nothing if there is too little of it.
func Judge(e Evidence) (remarks []Remark) {
	t := e.tally()
	if t.all == 0 || t.all < int64(e.Booked)*int64(LeastEvidence/time.Second) {
		return nil
	}
	if t.gpus == 0 {
		return []Remark{{Kind: NeverStarted, Summary: "Never started: next to no work was seen", Advice: "Nobody else can have the GPUs meanwhile. Start the work, or release GPUs that are not needed yet."}}
	}
	if t.gpus < e.Booked {
		remarks = append(remarks, Remark{
			Kind: FewerGPUs, Summary: fmt.Sprintf("Used %d of %d GPUs", t.gpus, e.Booked),
			Advice: fmt.Sprintf("Next to no work was seen on the rest. Check that the program is set up for them all, or book %d.", t.gpus),
		})
	}
	remarks = append(remarks, e.idleRemarks(t)...)
	if remark, fits := e.smaller(t); fits {
		remarks = append(remarks, remark)
	}
	switch busy := t.share(t.Busy); {
	case len(remarks) > 0:
		return remarks
	case busy >= wellUsedShare:
		return []Remark{{Kind: WellUsed, Summary: fmt.Sprintf("Well used: busy for %.0f%% of the time", 100*busy), Advice: "The readings suggest nothing to change."}}
	default:
		return []Remark{{Kind: PartlyUsed, Summary: fmt.Sprintf("Busy for %.0f%% of the time", 100*busy), Advice: "A booking that fits the work more closely may cost less."}}
	}
}

func (e Evidence) idleRemarks(t tally) (remarks []Remark) {
	if share := t.share(t.Idle[span.Starved]); share >= causeShare {
		summary := "Starved: it seems to wait for its input"
		if e.IOWaitPercent != nil {
			summary = fmt.Sprintf("Starved: I/O wait was %.0f%%", *e.IOWaitPercent)
		}
		remarks = append(remarks, Remark{Kind: Starved, Summary: summary, Advice: fmt.Sprintf(
			"For %.0f%% of the time it was idle while its node waited for storage. Local data, or more loader workers, may help.", 100*share)})
	}
	if share := t.share(t.Idle[span.HoldingMemory]); share >= causeShare {
		remarks = append(remarks, Remark{
			Kind: HoldingMemory, Summary: fmt.Sprintf("Held memory without working for %.0f%% of the time", 100*share),
			Advice: "That looks like an open notebook or a stalled job. Shorter bookings, when there is work, may cost less.",
		})
	}
	if share := t.share(t.Idle[span.FinishedEarly]); share >= causeShare {
		remarks = append(remarks, Remark{
			Kind: FinishedEarly, Summary: fmt.Sprintf("Finished early: empty for %.0f%% of the time", 100*share),
			Advice: "The work seems to have ended before the booking. Releasing it then stops the charges.",
		})
	}
	return remarks
}

// smaller looks for the smallest GPU, of at most half the memory, that would have held light work.
func (e Evidence) smaller(t tally) (Remark, bool) {
	if e.PeakMiB == nil || e.Utilization == nil || t.share(t.Busy) < causeShare || *e.Utilization*float64(t.all)/float64(t.Busy) > lightUtilization {
		return Remark{}, false
	}
	need, half := int64(*e.PeakMiB*headroom), e.Pool.MemoryMiB/2
	if need == 0 || need > half {
		return Remark{}, false
	}
	var best fleet.Stock
	for _, pool := range e.Pools {
		if pool.GPUs >= t.gpus && pool.MemoryMiB >= need && pool.MemoryMiB <= half && (best.Name == "" || pool.MemoryMiB < best.MemoryMiB) {
			best = pool
		}
	}
	peak := fmt.Sprintf("Peak %.0f GiB: ", math.Ceil(*e.PeakMiB/1024))
	remark := Remark{Kind: SmallerGPU, Pool: best.Name, Summary: peak + "a smaller GPU may do", Advice: "The work was light. No pool here is smaller; a MIG slice would be, if an admin makes some."}
	if best.Name != "" {
		remark.Advice = fmt.Sprintf("The work was light, and would have fitted the %.0f GiB of the pool %s. It may run more slowly there.", float64(best.MemoryMiB)/1024, best.Name)
		if strings.Contains(strings.Join(best.Models, " "), "MIG") {
			remark.Summary = peak + "a MIG slice may do"
		}
	}
	return remark, true
}
