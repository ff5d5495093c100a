package output

import (
	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/outputdb"
	"github.com/berth-gpu/berth/internal/booking"
)

// Tally adds up what some bookings did and cost. Failed ones add to the cost, and not to the work.
type Tally struct {
	Finished, Failed int
	// Count is the units of finished work, and GPUSeconds the time that it held.
	Count            decimal.Decimal
	GPUSeconds       int64
	FailedGPUSeconds int64
	// Cost includes FailedCost. Neither is known if some time is Unpriced, or they are Hidden from the reader.
	Cost, FailedCost decimal.Decimal
	Unpriced, Hidden bool

	// LatencySum is over the Timed units.
	LatencySum, Timed float64
}

func (t *Tally) add(other Tally) {
	t.Finished += other.Finished
	t.Failed += other.Failed
	t.Count = t.Count.Add(other.Count)
	t.GPUSeconds += other.GPUSeconds
	t.FailedGPUSeconds += other.FailedGPUSeconds
	t.Cost, t.FailedCost = t.Cost.Add(other.Cost), t.FailedCost.Add(other.FailedCost)
	t.Unpriced, t.Hidden = t.Unpriced || other.Unpriced, t.Hidden || other.Hidden
	t.LatencySum += other.LatencySum
	t.Timed += other.Timed
}

// Priced reports whether the costs are known.
func (t Tally) Priced() bool { return !t.Unpriced && !t.Hidden }

// PerMillion is the cost of a million finished units, or nil if that is not known.
func (t Tally) PerMillion() *decimal.Decimal {
	if !t.Priced() || t.Count.IsZero() {
		return nil
	}
	return new(t.Cost.Shift(6).DivRound(t.Count, 6))
}

// Throughput is the finished units per GPU-hour that they held, or nil without finished work.
func (t Tally) Throughput() *float64 {
	if t.GPUSeconds == 0 {
		return nil
	}
	return new(t.Count.InexactFloat64() * 3600 / float64(t.GPUSeconds))
}

// LatencyMS is the mean of the reported latencies, weighted by their units, or nil if there are none.
func (t Tally) LatencyMS() *float64 {
	if t.Timed == 0 {
		return nil
	}
	return new(t.LatencySum / t.Timed)
}

// Effort is one booking's part in a workload.
type Effort struct {
	BookingID   int64
	TeamID      int64
	Name, Model string
	GPUs        int
	Outcome     booking.Outcome
	Tally
}

func effortFrom(row outputdb.EffortsRow, digits int32) Effort {
	e := Effort{BookingID: row.BookingID, TeamID: row.TeamID, Name: row.Name, Model: row.Model, GPUs: row.GPUs, Outcome: booking.Outcome(row.Outcome)}
	e.Unpriced = row.GPUSeconds > 0 && (row.Unpriced || row.ChargedSeconds == 0)
	service := row.Intervals > 0
	switch {
	case !e.Priced() || row.ChargedSeconds == 0:
	case service || !row.Over:
		// The mean price so far, since only some of the time counts, or not all is posted yet.
		e.Cost = row.Amount.Mul(decimal.NewFromInt(row.GPUSeconds)).DivRound(decimal.NewFromInt(row.ChargedSeconds), digits)
	default:
		e.Cost = row.Amount
	}
	// What a service has served stays served, however it ends.
	if service || e.Outcome == "" || e.Outcome == booking.Completed {
		e.Finished, e.Count, e.GPUSeconds, e.LatencySum, e.Timed = 1, row.Count, row.GPUSeconds, row.LatencySum, row.Timed
	} else {
		e.Failed, e.FailedGPUSeconds, e.FailedCost = 1, row.GPUSeconds, e.Cost
	}
	return e
}
