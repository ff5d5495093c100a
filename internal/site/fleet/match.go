package fleet

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// poolFor finds the pool for a model on a node with the given labels, and makes one if none fits.
func poolFor(ctx context.Context, tx *change.Tx, model string, labels planner.Labels) (int64, error) {
	if err := tx.Lock(ctx, change.LockPools); err != nil {
		return 0, err
	}
	q := fleetdb.New(tx)
	pools, err := q.PoolRows(ctx)
	if err != nil {
		return 0, fmt.Errorf("list pools: %w", err)
	}
	if best := bestPool(pools, model, labels); best.ID != 0 {
		return best.ID, nil
	}
	name := poolName(model)
	for n := 2; slices.ContainsFunc(pools, func(p fleetdb.Pool) bool { return strings.EqualFold(p.Name, name) }); n++ {
		name = poolName(model) + "-" + strconv.Itoa(n)
	}
	row, err := q.InsertPool(ctx, name, model, true)
	if err != nil {
		return 0, fmt.Errorf("make a pool for %s: %w", model, err)
	}
	return row.ID, tx.Audit(ctx, change.Event{Action: "pool.put", Subject: "pool/" + name, After: poolFrom(row)})
}

// bestPool prefers an admin's pool to one that made itself, and among those the
// one that names most labels, then the pattern that spells out most. It returns
// the zero Pool if none fits.
func bestPool(pools []fleetdb.Pool, model string, labels planner.Labels) fleetdb.Pool {
	var best fleetdb.Pool
	bestScore := -1
	for _, pool := range pools {
		score := -1
		switch {
		case pool.Automatic && pool.MatchModel == model:
			score = 0
		case !pool.Automatic && matches(pool.MatchModel, model) && labels.Include(pool.MatchLabels):
			const perLabel = 1 << 16
			score = 1 + perLabel*len(pool.MatchLabels) + len(strings.ReplaceAll(pool.MatchModel, "*", ""))
		}
		if score > bestScore {
			best, bestScore = pool, score
		}
	}
	return best
}

// matches fits a model to a pattern with * and ?, in any letter case. A slice
// cannot stand in for a card, so it fits only a pattern that says MIG.
func matches(pattern, model string) bool {
	if migWord.MatchString(model) && !migWord.MatchString(pattern) {
		return false
	}
	expr := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	ok, err := regexp.MatchString("(?i)^"+expr+"$", model)
	return ok && err == nil
}

var notInName = regexp.MustCompile(`[^a-z0-9.]+`)

// poolName turns "NVIDIA H100 80GB HBM3" into "h100-80gb-hbm3".
func poolName(model string) string {
	const longest = 48
	words := slices.DeleteFunc(notInName.Split(strings.ToLower(model), -1), func(word string) bool {
		return word == "" || word == "nvidia" || word == "geforce" || word == "tesla"
	})
	name := strings.Join(words, "-")
	if name = strings.Trim(name[:min(len(name), longest)], "-."); name == "" {
		return "gpu"
	}
	return name
}

// Rehome moves every GPU to the pool that fits it best. A booking cannot follow
// its GPUs into another pool, so a GPU that has one stops the move. The caller
// must hold the lock of every plan.
func Rehome(ctx context.Context, tx *change.Tx) error {
	q := fleetdb.New(tx)
	gpus, err := q.GPUHomes(ctx)
	if err != nil {
		return fmt.Errorf("list GPUs: %w", err)
	}
	homes, moves := map[string]int64{}, map[int64][]int64{}
	for _, gpu := range gpus {
		kind := fmt.Sprintf("%q %q", gpu.Model, gpu.Labels)
		if homes[kind] == 0 {
			if homes[kind], err = poolFor(ctx, tx, gpu.Model, gpu.Labels); err != nil {
				return err
			}
		}
		if home := homes[kind]; home != gpu.PoolID {
			if gpu.BookingID != 0 {
				return problem.New(problem.Conflict,
					"This would move the GPUs of model %q to another pool while booking %d has one of them. Release their bookings first, or wait until they end.",
					gpu.Model, gpu.BookingID)
			}
			moves[home] = append(moves[home], gpu.ID)
		}
	}
	for pool, ids := range moves {
		if err := q.MoveGPUs(ctx, pool, ids); err != nil {
			return fmt.Errorf("move GPUs: %w", err)
		}
	}
	return nil
}
