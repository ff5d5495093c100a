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
	BookingID                     int64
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
			BookingID: row.BookingID, BookingName: row.BookingName, Team: row.Team, Booked: row.Booked, Worth: Worth{Hidden: !s.actor.Sees(row.TeamID)},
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
		} else if !w.Hidden {
			w.Amount = w.Amount.Add(price.Mul(decimal.NewFromInt(part.Seconds())))
		}
	}
}

func (s *survey) findLightServices(ctx context.Context, e *Efficiency) error {
	rows, err := efficiencydb.New(s.db).ServiceLoads(ctx, efficiencydb.ServiceLoadsParams{
		Since: s.now.Add(-week), SummedTo: s.now.Truncate(time.Hour).Add(-time.Hour), PoolID: s.poolID, TeamID: s.teamID,
	})
	for _, row := range rows {
		if time.Duration(row.Seconds)*time.Second >= leastEvidence && row.Utilization < LightPercent && 100*row.PeakMib < LightPercent*row.MemoryMiB {
			e.LightServices = append(e.LightServices, LightService{
				BookingID: row.BookingID, BookingName: row.BookingName, Team: row.Team, Pool: row.Pool, GPUs: row.GPUs,
				Seconds: row.Seconds, Utilization: row.Utilization, PeakMiB: row.PeakMib, MemoryMiB: row.MemoryMiB,
			})
		}
	}
	return err
}
