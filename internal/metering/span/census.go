package span

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/core/access"
)

const (
	// MostJudgedAfresh is the largest fleet whose states are worked out for each reader.
	MostJudgedAfresh = 256
	// censusLife is some rounds of the sweep that renews a census. If that stalls, readers are slow and right.
	censusLife = time.Minute
)

// Census is the state of every GPU, in physical order.
type Census struct {
	// TakenAt is now, or for a large fleet when the findings were last reviewed.
	TakenAt time.Time
	// PoolID is that of the pool that was asked for, or zero.
	PoolID int64
	GPUs   []Counted
}

// Counted is a GPU in a census.
type Counted struct {
	NodeID, PoolID int64
	// TeamID is its holder's, or zero.
	TeamID int64
	State  State
}

// Census counts the named pool, or without a name all. What it says of a large fleet is some seconds old, like the reports behind it.
func (s *Spans) Census(ctx context.Context, actor access.Actor, pool string) (Census, error) {
	poolID, _, err := s.lookUp(ctx, actor, Where{Pool: pool})
	if err != nil {
		return Census{}, err
	}
	if err := s.schedule.CatchUp(ctx); err != nil {
		return Census{}, err
	}
	now := s.db.Now()
	row, err := spandb.New(s.db).Census(ctx, now.Add(-censusLife))
	if change.IsMissing(err) {
		gpus, err := Look(ctx, s.db, now, Selection{PoolID: poolID})
		return Census{now, poolID, count(gpus)}, err
	} else if err != nil {
		return Census{}, fmt.Errorf("load the census: %w", err)
	}
	census := Census{row.TakenAt, poolID, make([]Counted, 0, len(row.States))}
	for i, state := range row.States {
		if poolID == 0 || poolID == row.PoolIDs[i] {
			census.GPUs = append(census.GPUs, Counted{row.NodeIDs[i], row.PoolIDs[i], row.TeamIDs[i], State(state)})
		}
	}
	return census, nil
}

func count(gpus []GPU) []Counted {
	counted := make([]Counted, len(gpus))
	for i, gpu := range gpus {
		if counted[i] = (Counted{NodeID: gpu.NodeID, PoolID: gpu.PoolID, State: gpu.State}); gpu.Holder != nil {
			counted[i].TeamID = gpu.Holder.TeamID
		}
	}
	return counted
}

// KeepCensus stores what a Look at the whole fleet has seen, if the fleet is large.
func KeepCensus(ctx context.Context, tx *change.Tx, all []GPU) error {
	if len(all) <= MostJudgedAfresh {
		return nil
	}
	row := spandb.PutCensusParams{TakenAt: tx.Now()}
	for _, gpu := range count(all) {
		row.NodeIDs, row.PoolIDs = append(row.NodeIDs, gpu.NodeID), append(row.PoolIDs, gpu.PoolID)
		row.TeamIDs, row.States = append(row.TeamIDs, gpu.TeamID), append(row.States, string(gpu.State))
	}
	if err := spandb.New(tx).PutCensus(ctx, row); err != nil {
		return fmt.Errorf("store the census: %w", err)
	}
	return nil
}
