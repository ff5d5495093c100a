package forecast

import (
	"math"
	"sort"
)

// Hour is the mean number of GPUs wanted in an hour, and how many of them for work that may be interrupted.
type Hour struct{ GPUs, Interruptible float64 }

// Load is demand, hour by hour, in any order.
type Load []Hour

// Prices are per GPU-hour, unless they say otherwise. One that is not on offer is nil.
type Prices struct {
	// Owned and Committed are paid for every hour, used or not.
	Owned, OnDemand float64
	Committed, Spot *float64
	// Transfer is paid for each hour used on a GPU that is not owned.
	Transfer float64
	// Storage is per hour of the calendar, and is paid if anything at all is rented.
	Storage float64
	// Lost is the share of the time on spot GPUs that goes into work done twice; below one.
	Lost float64
}

// BreakEven is the share of its time that a GPU must be used, for owning it to cost no more than renting on demand.
func (p Prices) BreakEven() float64 { return p.Owned / (p.OnDemand + p.Transfer) }

// SpotPays reports whether an hour of finished work costs less on spot GPUs than on demand.
func (p Prices) SpotPays() bool {
	return p.Spot != nil && (*p.Spot+p.Transfer)/(1-p.Lost) < p.OnDemand+p.Transfer
}

// Tier is what one way of getting GPUs serves: the most at once, its GPU-hours of finished work, and their rent or cost.
type Tier struct {
	GPUs        int
	Hours, Cost float64
}

// Split is one way to serve all of a load.
type Split struct {
	Baseline, Elastic, Burst Tier
	// Committed says that the baseline is rented for the whole time, and not owned.
	Committed               bool
	Storage, Transfer, Lost float64
}

// Total is all that it costs.
func (s Split) Total() float64 { return s.running() + s.Storage }

func (s Split) running() float64 {
	return s.Baseline.Cost + s.Elastic.Cost + s.Burst.Cost + s.Transfer + s.Lost
}

// Whole is how many GPUs it takes to have so many, forgiving the error of floats.
func Whole(gpus float64) int { return int(math.Ceil(gpus - 1e-6)) }

// Peak is the baseline that leaves nothing to rent.
func (l Load) Peak() (gpus int) {
	for _, h := range l {
		gpus = max(gpus, Whole(h.GPUs))
	}
	return gpus
}

// Owning serves the load with so many owned GPUs, and rents the rest.
func (l Load) Owning(gpus int, p Prices) Split { return l.split(gpus, false, p) }

// split gives the baseline to firm work first, so that as much as possible of what is left may go on spot GPUs.
func (l Load) split(baseline int, committed bool, p Prices) Split {
	s, spot := Split{Baseline: Tier{GPUs: baseline}, Committed: committed}, p.SpotPays()
	for _, h := range l {
		over, burst := max(0, h.GPUs-float64(baseline)), 0.0
		if spot {
			burst = min(over, h.Interruptible)
		}
		s.Baseline.Hours += h.GPUs - over
		s.Elastic.serve(over - burst)
		s.Burst.serve(burst)
	}
	hours, price, rented := float64(len(l)), p.Owned, s.Elastic.Hours+s.Burst.Hours
	if committed {
		price, rented = *p.Committed, rented+s.Baseline.Hours
	}
	s.Baseline.Cost, s.Elastic.Cost, s.Transfer = float64(baseline)*hours*price, s.Elastic.Hours*p.OnDemand, rented*p.Transfer
	if spot {
		s.Burst.Cost = s.Burst.Hours * *p.Spot
		s.Lost = s.Burst.Hours * p.Lost / (1 - p.Lost) * (*p.Spot + p.Transfer)
	}
	if rented > 1e-6 {
		s.Storage = hours * p.Storage
	}
	return s
}

func (t *Tier) serve(gpus float64) { t.GPUs, t.Hours = max(t.GPUs, Whole(gpus)), t.Hours+gpus }

// Cheapest is the split of least total cost.
//
// Each further GPU of baseline saves no more rent than the one before, so the best is the first
// that a further one does not improve on. Only storage breaks that rule, where nothing is rented.
func (l Load) Cheapest(p Prices) Split {
	peak := l.Peak()
	best := l.Owning(peak, p)
	for _, committed := range []bool{false, true} {
		if committed && p.Committed == nil {
			break
		}
		baseline := sort.Search(peak, func(n int) bool { return l.split(n+1, committed, p).running() >= l.split(n, committed, p).running() })
		if s := l.split(baseline, committed && baseline > 0, p); s.Total() < best.Total() {
			best = s
		}
	}
	return best
}
