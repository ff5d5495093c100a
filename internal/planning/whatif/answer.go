package whatif

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// Near is how close a replayed start must be to the real one to count as the same.
const Near = 10 * time.Minute

// Answer sets two replays beside what really happened. The tags, here and in its parts, are stored.
type Answer struct {
	// During is the period, cut at the time of the question.
	During period.Interval `json:"during"`
	// Real has the waits of those jobs only whose waits are on record, and no count of interruptions.
	Real      Figures `json:"real"`
	Unchanged Figures `json:"unchanged"`
	Changed   Figures `json:"changed"`
	// Carried counts the jobs from before the period that took up GPUs in it.
	Carried int `json:"carried"`
	// StartedNear counts those of Real.Waits.Jobs that the unchanged replay starts within Near of their real start.
	StartedNear int `json:"started_near"`
	// Reclaimed counts the bookings that idle reclaim shortens.
	Reclaimed int         `json:"reclaimed"`
	Levels    []Level     `json:"levels"`
	Teams     []TeamWaits `json:"teams"`
	// Search is nil unless the fewest nodes were asked for.
	Search *Search `json:"search"`
	// Prices is nil for a reader who may not see costs.
	Prices *Prices `json:"prices"`
}

// Figures are those of one replay, or of what really happened.
type Figures struct {
	Nodes int `json:"nodes"`
	GPUs  int `json:"gpus"`
	// Jobs ran, and GPUSeconds is their work. Refused ones were too large for the pool, or for their quota.
	Jobs        int   `json:"jobs"`
	Refused     int   `json:"refused"`
	Interrupted int   `json:"interrupted"`
	GPUSeconds  int64 `json:"gpu_seconds"`
	Waits       Waits `json:"waits"`
	// HeldSeconds and InstalledSeconds are GPU-seconds within the period.
	HeldSeconds      int64 `json:"held_seconds"`
	InstalledSeconds int64 `json:"installed_seconds"`
}

// Occupancy is the percentage of the pool's time in the period that was held.
func (f Figures) Occupancy() float64 {
	return 100 * float64(f.HeldSeconds) / float64(f.InstalledSeconds)
}

// Waits sum up the times for which some jobs had no GPUs, between being wanted and ending.
type Waits struct {
	Jobs int           `json:"jobs"`
	Mean time.Duration `json:"mean"`
	P50  time.Duration `json:"p50"`
	P95  time.Duration `json:"p95"`
}

// waitsOf takes percentiles by nearest rank, as a replay's own figures do.
func waitsOf(waits []time.Duration) Waits {
	n := len(waits)
	if n == 0 {
		return Waits{}
	}
	slices.Sort(waits)
	var total float64
	for _, wait := range waits {
		total += wait.Seconds()
	}
	return Waits{Jobs: n, Mean: time.Duration(total / float64(n) * float64(time.Second)), P50: waits[(50*n+99)/100-1], P95: waits[(95*n+99)/100-1]}
}

// Level is how far a target is attained.
type Level struct {
	// Name is empty for a target that only the question has.
	Name      string     `json:"name"`
	Words     string     `json:"words"`
	Real      Attainment `json:"real"`
	Unchanged Attainment `json:"unchanged"`
	Changed   Attainment `json:"changed"`
}

// Attainment says how many of the jobs under a target were in time. A refused one was not.
type Attainment struct {
	Jobs     int  `json:"jobs"`
	InTime   int  `json:"in_time"`
	Attained bool `json:"attained"`
}

// TeamWaits are one team's, in both replays.
type TeamWaits struct {
	Team      string     `json:"team"`
	Unchanged TeamResult `json:"unchanged"`
	Changed   TeamResult `json:"changed"`
}

// TeamResult is one team's part of one replay.
type TeamResult struct {
	// Quota is nil for the whole pool.
	Quota   *int  `json:"quota"`
	Refused int   `json:"refused"`
	Waits   Waits `json:"waits"`
}

// Search is the search for the fewest nodes.
type Search struct {
	Words string `json:"words"`
	// Nodes is zero if no number of them meets the target. The changed replay then has today's.
	Nodes int `json:"nodes"`
	// Trials are by number of nodes.
	Trials []Trial `json:"trials"`
}

// Trial is one replay of a search.
type Trial struct {
	Nodes    int  `json:"nodes"`
	Attained bool `json:"attained"`
}

// Prices are the pool's on the day of the question. Either may be nil.
type Prices struct {
	Currency   money.Currency   `json:"currency"`
	PerGPUHour *decimal.Decimal `json:"per_gpu_hour"`
	// OwningPerYear is what one GPU costs, by the rate builder.
	OwningPerYear *decimal.Decimal `json:"owning_per_year"`
}

// Owning is what the GPUs cost to own for the period, or nil.
func (p Prices) Owning(f Figures) *decimal.Decimal {
	if p.OwningPerYear == nil {
		return nil
	}
	return new(p.Currency.Round(pricing.Built{PerYear: *p.OwningPerYear}.Of(f.InstalledSeconds)))
}

// OwningPerHeldHour spreads Owning over the GPU-hours that were held, or is nil.
func (p Prices) OwningPerHeldHour(f Figures) *decimal.Decimal {
	owning := p.Owning(f)
	if owning == nil || f.HeldSeconds == 0 {
		return nil
	}
	return new(p.Currency.Round(owning.Div(money.GPUHours(f.HeldSeconds))))
}

// Charges is the time held in the period at the plain rate, or nil.
func (p Prices) Charges(f Figures) *decimal.Decimal {
	if p.PerGPUHour == nil {
		return nil
	}
	return new(p.Currency.Cost(f.HeldSeconds, *p.PerGPUHour))
}
