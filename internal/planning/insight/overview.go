package insight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/insightdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// Use counts GPUs as they are now, and the bookings that wait for more.
type Use struct {
	// Held includes Borrowed.
	Held, Borrowed, Busy int
	Waiting, WaitingGPUs int
}

func (u *Use) add(row insightdb.LiveRow) {
	if schedule.State(row.State) == schedule.Queued {
		u.Waiting, u.WaitingGPUs = u.Waiting+row.Bookings, u.WaitingGPUs+row.GPUs
	} else if u.Held += row.GPUs; row.Borrowed {
		u.Borrowed += row.GPUs
	}
}

// Pool is a pool as it is now.
type Pool struct {
	fleet.Stock
	Use
	// States counts its GPUs by state.
	States map[span.State]int
	// Rate is today's price per GPU-hour; nil if the pool is unpriced.
	Rate *decimal.Decimal
	// Teams has every team, by name.
	Teams []Share
}

// Share is a team's part in a pool.
type Share struct {
	TeamID int64
	Team   string
	// Quota is the pool's default if none is set for the team, or else the whole pool.
	Quota int
	// Limited is false if the quota is merely the whole pool.
	Limited bool
	// Boost is the part of Quota that is only for a while.
	Boost                  int
	BorrowLimit, PersonCap *int
	Weight                 decimal.Decimal
	// FairShare is the team's recent borrowing in GPU-hours, decayed, over its
	// weight. Spare GPUs go first to the lowest.
	FairShare float64
	Use
}

// Pools says what is free, held and waiting in each pool, and whose it is.
func (i *Insight) Pools(ctx context.Context, actor access.Actor) ([]Pool, error) {
	census, err := i.spans.Census(ctx, actor, "")
	if err != nil {
		return nil, err
	}
	pools, err := i.emptyPools(ctx, actor)
	if err != nil {
		return nil, err
	}
	live, err := insightdb.New(i.db).Live(ctx)
	if err != nil {
		return nil, fmt.Errorf("count running and waiting bookings: %w", err)
	}
	for p := range pools {
		pool := &pools[p]
		for _, row := range live {
			if row.PoolID == pool.ID {
				pool.add(row)
				pool.share(row.TeamID).add(row)
			}
		}
		pool.count(census)
	}
	return pools, i.addFairShare(ctx, pools)
}

// count adds the states. A census may be from before the last starts and ends, so it is held to what they allow.
func (p *Pool) count(census span.Census) {
	busy := map[int64]int{}
	for _, gpu := range census.GPUs {
		if gpu.PoolID != p.ID {
			continue
		}
		if p.States[gpu.State]++; gpu.State == span.Busy {
			busy[gpu.TeamID]++
		}
	}
	for n := range p.Teams {
		share := &p.Teams[n]
		share.Busy = min(busy[share.TeamID], share.Held)
		p.Busy += share.Busy
	}
	// Those that were taken since have not been reported on yet.
	if taken := p.States[span.Free] - max(p.GPUs-p.Held, 0); taken > 0 {
		p.States[span.Free] -= taken
		p.States[span.Unknown] += taken
	}
}

func (i *Insight) addFairShare(ctx context.Context, pools []Pool) error {
	settings, err := org.LoadSettings(ctx, i.db)
	if err != nil {
		return err
	}
	rows, err := insightdb.New(i.db).Borrowing(ctx)
	if err != nil {
		return fmt.Errorf("load fair share: %w", err)
	}
	for _, row := range rows {
		if p := slices.IndexFunc(pools, func(p Pool) bool { return p.ID == row.PoolID }); p >= 0 {
			share := pools[p].share(row.TeamID)
			stored := planner.Borrowing{GPUSeconds: row.GPUSeconds, At: planner.At(row.At)}
			now := stored.After(planner.At(i.db.Now()), share.Borrowed, schedule.Seconds(settings.HalfLife))
			share.FairShare = now.GPUSeconds / 3600 / cmp.Or(share.Weight.InexactFloat64(), 1)
		}
	}
	return nil
}

// Share is the part of a team, which is empty if the team is not known.
func (p Pool) Share(teamID int64) Share { return *p.share(teamID) }

func (p Pool) share(teamID int64) *Share {
	if i := slices.IndexFunc(p.Teams, func(s Share) bool { return s.TeamID == teamID }); i >= 0 {
		return &p.Teams[i]
	}
	return &Share{}
}

func (i *Insight) emptyPools(ctx context.Context, actor access.Actor) ([]Pool, error) {
	stocks, err := fleet.ListPools(ctx, i.db)
	if err != nil {
		return nil, err
	}
	teams, err := i.org.Teams(ctx, actor)
	if err != nil {
		return nil, err
	}
	quotas, err := policy.ListQuotas(ctx, i.db, 0)
	if err != nil {
		return nil, err
	}
	caps, err := policy.ListPersonCaps(ctx, i.db, 0)
	if err != nil {
		return nil, err
	}
	settings, err := org.LoadSettings(ctx, i.db)
	if err != nil {
		return nil, err
	}
	today := period.DateOf(i.db.Now(), settings.Zone)
	pools := make([]Pool, len(stocks))
	for p, stock := range stocks {
		rates, err := pricing.LoadRates(ctx, i.db, stock.ID)
		if err != nil {
			return nil, err
		}
		pool := Pool{Stock: stock, States: map[span.State]int{}, Rate: rates.On(today)}
		for _, team := range teams {
			share := Share{TeamID: team.ID, Team: team.Name, Quota: stock.GPUs, Weight: team.Weight, PersonCap: caps.Of(team.ID, stock.ID)}
			if stock.DefaultQuota != nil {
				share.Quota, share.Limited = *stock.DefaultQuota, true
			}
			pool.Teams = append(pool.Teams, share)
		}
		for _, quota := range quotas {
			if share := pool.share(quota.TeamID); quota.PoolID == stock.ID {
				share.Quota, share.Limited, share.BorrowLimit = quota.On(today), true, quota.BorrowLimit
				share.Boost = share.Quota - quota.GPUs
			}
		}
		pools[p] = pool
	}
	return pools, nil
}
