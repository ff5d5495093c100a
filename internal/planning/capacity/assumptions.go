package capacity

import (
	"cmp"
	"context"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/capacitydb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// Assumptions are what an admin expects of a pool, beyond its trend. The tags are stored.
type Assumptions struct {
	// GrowthPercent is a year's, and compounds.
	GrowthPercent  float64 `json:"growth_percent"`
	TrainingBuffer float64 `json:"training_buffer"`
	ServingBuffer  float64 `json:"serving_buffer"`
}

// AssumptionsInput is Assumptions as they are typed. An empty one takes its default.
type AssumptionsInput struct{ GrowthPercent, TrainingBuffer, ServingBuffer string }

func (in AssumptionsInput) parse() (a Assumptions, err error) {
	err = cmp.Or(
		readNumber(&a.GrowthPercent, "growth_percent", in.GrowthPercent, "0", -99, 1000),
		readNumber(&a.TrainingBuffer, "training_buffer", in.TrainingBuffer, "1.5", 1, 10),
		readNumber(&a.ServingBuffer, "serving_buffer", in.ServingBuffer, "2", 1, 10),
	)
	return a, err
}

// Input is what would be typed to set them.
func (a Assumptions) Input() AssumptionsInput {
	text := func(n float64) string { return decimal.NewFromFloat(n).String() }
	return AssumptionsInput{text(a.GrowthPercent), text(a.TrainingBuffer), text(a.ServingBuffer)}
}

func (a Assumptions) bufferOf(kind Kind) float64 {
	if kind == Serving {
		return a.ServingBuffer
	}
	return a.TrainingBuffer
}

func loadAssumptions(ctx context.Context, q capacitydb.DBTX, poolID int64) (Assumptions, error) {
	row, err := capacitydb.New(q).GetAssumptions(ctx, poolID)
	if change.IsMissing(err) {
		return AssumptionsInput{}.parse()
	} else if err != nil {
		return Assumptions{}, fmt.Errorf("load the forecast's assumptions: %w", err)
	}
	return Assumptions{row.GrowthPercent.InexactFloat64(), row.TrainingBuffer.InexactFloat64(), row.ServingBuffer.InexactFloat64()}, nil
}

// Assume sets a pool's expected growth and its buffers, as a whole.
func (c *Capacity) Assume(ctx context.Context, actor access.Actor, poolName string, in AssumptionsInput) error {
	return c.db.Do(ctx, actor, "forecast.assume", func(tx *change.Tx) error {
		after, invalid := in.parse()
		if err := cmp.Or(actor.RequireAdmin(), invalid); err != nil {
			return err
		}
		pool, err := fleet.FindPool(ctx, tx, poolName)
		if err != nil {
			return err
		}
		before, err := loadAssumptions(ctx, tx, pool.ID)
		if err != nil || before == after {
			return err
		}
		if err := capacitydb.New(tx).PutAssumptions(ctx, capacitydb.PutAssumptionsParams{
			PoolID: pool.ID, GrowthPercent: decimal.NewFromFloat(after.GrowthPercent),
			TrainingBuffer: decimal.NewFromFloat(after.TrainingBuffer), ServingBuffer: decimal.NewFromFloat(after.ServingBuffer),
		}); err != nil {
			return fmt.Errorf("store the forecast's assumptions: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: "pool/" + pool.Name, Before: before, After: after})
	})
}
