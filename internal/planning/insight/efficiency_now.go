package insight

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/efficiencydb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/usage"
)

const (
	maxWastes = 10

	// LightPercent is what a light service stays under, in mean utilisation and
	// in peak memory, so that two would fit on one GPU with room to spare.
	LightPercent = 40
	// leastEvidence keeps out a service that is still loading.
	leastEvidence = 5 * time.Minute
)

// Waste is a booking's idle or occupied GPUs, or a node's failed ones.
type Waste struct {
	State span.State
	// Cause is that of the GPU that has been so for longest, which is Since.
	Cause span.Cause
	Since time.Time
	// BookingID is zero for a node, and Node is empty for a booking.
	BookingID, TeamID             int64
	BookingName, Team, Node, Pool string
	// GPUs are those that are wasted, of the Booked ones.
	GPUs, Booked int
	// Worth is what they have lost since each began to.
	Worth
}

// LightService is a running booking of an open-ended class that could share a GPU, by its most used GPU.
type LightService struct {
	BookingID               int64
	BookingName, Team, Pool string
	GPUs                    int
	// Seconds is how long the readings cover, within the last week.
	Seconds            int64
	Utilization        float32
	PeakMiB, MemoryMiB int64
}

func (s *survey) findWastes(ctx context.Context, e *Efficiency) error {
	rows, err := efficiencydb.New(s.db).WastedGPUs(ctx, s.poolID, s.teamID)
	if err != nil {
		return err
	}
	slices.SortStableFunc(rows, func(a, b efficiencydb.WastedGPUsRow) int { return a.Since.Compare(b.Since) })
	for _, row := range rows {
		found := Waste{
			State: span.State(row.State), Cause: span.Cause(row.Cause), Since: row.Since, Pool: row.Pool,
			BookingID: row.BookingID, BookingName: row.BookingName, Team: row.Team, Booked: row.Booked, TeamID: row.TeamID,
		}
		if row.BookingID == 0 {
			found.Node = row.Node
		}
		at := slices.IndexFunc(e.Wastes, func(w Waste) bool {
			return w.State == found.State && w.BookingID == found.BookingID && w.Node == found.Node
		})
		if at < 0 {
			at, e.Wastes = len(e.Wastes), append(e.Wastes, found)
		}
		s.addGPU(&e.Wastes[at], row)
	}
	for i := range e.Wastes {
		e.Wastes[i].Amount = e.Currency.Round(e.Wastes[i].Amount.Div(decimal.NewFromInt(int64(time.Hour / time.Second))))
	}
	// By time and not by money, so that the order is the same for those who see none.
	slices.SortStableFunc(e.Wastes, func(a, b Waste) int { return cmp.Compare(b.GPUSeconds, a.GPUSeconds) })
	e.Wastes = e.Wastes[:min(len(e.Wastes), maxWastes)]
	return nil
}

// addGPU adds seconds times the hourly rate to the amount, which is exact until the caller divides it.
func (s *survey) addGPU(w *Waste, row efficiencydb.WastedGPUsRow) {
	w.GPUs++
	for date, part := range period.Days(period.Interval{From: row.Since, To: row.ToAt}, s.settings.Zone) {
		w.GPUSeconds += part.Seconds()
		if price := s.rates[row.PoolID].On(date); price == nil {
			w.UnpricedSeconds += part.Seconds()
		} else {
			w.Amount = w.Amount.Add(price.Mul(decimal.NewFromInt(part.Seconds())))
		}
	}
}

// findLightServices judges each service by its most used GPU.
func (s *survey) findLightServices(ctx context.Context, e *Efficiency) error {
	summedTo := s.now.Truncate(time.Hour).Add(-time.Hour)
	gpus, err := efficiencydb.New(s.db).ServiceLoads(ctx, efficiencydb.ServiceLoadsParams{Since: s.now.Add(-week), SummedTo: summedTo, PoolID: s.poolID, TeamID: s.teamID})
	if err != nil {
		return err
	}
	// A peak can only rise, so the readings of a service that has been over it are not needed.
	heavy := map[int64]bool{}
	for _, gpu := range gpus {
		heavy[gpu.BookingID] = heavy[gpu.BookingID] || gpu.MemoryMiB > 0 && 100*gpu.PeakMib >= LightPercent*gpu.MemoryMiB
	}
	gpus = slices.DeleteFunc(gpus, func(gpu efficiencydb.ServiceLoadsRow) bool { return heavy[gpu.BookingID] })
	if err := s.addUnsummed(ctx, gpus, summedTo); err != nil {
		return err
	}
	var services []LightService
	for _, gpu := range gpus {
		if len(services) == 0 || services[len(services)-1].BookingID != gpu.BookingID {
			services = append(services, LightService{
				BookingID: gpu.BookingID, BookingName: gpu.BookingName, Team: gpu.Team, Pool: gpu.Pool, GPUs: gpu.GPUs, Seconds: gpu.Seconds,
			})
		}
		l := &services[len(services)-1]
		l.Seconds, l.PeakMiB = min(l.Seconds, gpu.Seconds), max(l.PeakMiB, gpu.PeakMib)
		l.Utilization = max(l.Utilization, float32(gpu.PercentSeconds/float64(max(gpu.Seconds, 1))))
		if gpu.MemoryMiB > 0 {
			l.MemoryMiB = min(cmp.Or(l.MemoryMiB, gpu.MemoryMiB), gpu.MemoryMiB)
		}
	}
	for _, l := range services {
		if time.Duration(l.Seconds)*time.Second >= leastEvidence && l.Utilization < LightPercent && 100*l.PeakMiB < LightPercent*l.MemoryMiB {
			e.LightServices = append(e.LightServices, l)
		}
	}
	return nil
}

// addUnsummed adds to each GPU's load the readings that are newer than its hourly sums.
func (s *survey) addUnsummed(ctx context.Context, gpus []efficiencydb.ServiceLoadsRow, summedTo time.Time) error {
	wants := make([]usage.Want, len(gpus))
	for i, gpu := range gpus {
		wants[i] = usage.Want{GPUID: gpu.GPUID, Interval: period.Interval{From: summedTo, To: s.now}.Intersect(period.Interval{From: gpu.Since, To: s.now})}
	}
	return usage.Each(ctx, s.db, wants, func(i int, readings []usage.Reading) {
		for _, r := range readings {
			if gpu, seconds := &gpus[i], r.To.Unix()-r.From.Unix(); r.Utilization != nil && r.MemoryUsedMiB != nil && !r.From.Before(gpu.Since) {
				gpu.Seconds, gpu.PeakMib = gpu.Seconds+seconds, max(gpu.PeakMib, *r.MemoryUsedMiB)
				gpu.PercentSeconds += float64(*r.Utilization) * float64(seconds)
			}
		}
	})
}
