package insight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/timelinedb"
	"github.com/berth-gpu/berth/internal/core/period"
)

// shortestGap is the least free time that is worth offering.
const shortestGap = 15 * time.Minute

func (r timelineReader) addNodes(ctx context.Context) error {
	nodes, err := r.q.Nodes(ctx, r.From)
	if err != nil {
		return fmt.Errorf("list the nodes: %w", err)
	}
	byPool := map[int64][]timelinedb.NodesRow{}
	for _, node := range nodes {
		if r.finds(node.Name) {
			byPool[node.PoolID] = append(byPool[node.PoolID], node)
		}
	}
	return openPools(r.Timeline, byPool, func(pool *TimelinePool, nodes []timelinedb.NodesRow) error {
		if err := r.fillNodes(ctx, pool, nodes); err != nil {
			return err
		}
		return r.fillExpected(ctx, pool)
	})
}

// seat is where a GPU is drawn.
type seat struct {
	row   *Row
	track int
}

func (r timelineReader) fillNodes(ctx context.Context, pool *TimelinePool, nodes []timelinedb.NodesRow) error {
	pool.Rows = make([]Row, len(nodes))
	nodeIDs := make([]int64, len(nodes))
	for n, node := range nodes {
		pool.Rows[n], nodeIDs[n] = Row{Name: node.Name, Troubled: node.Troubled}, node.ID
	}
	gpus, err := r.q.GPUs(ctx, nodeIDs, pool.ID, r.From)
	if err != nil {
		return err
	}
	seats, gpuIDs := map[int64]seat{}, make([]int64, len(gpus))
	for n, gpu := range gpus {
		row := &pool.Rows[slices.Index(nodeIDs, gpu.NodeID)]
		seats[gpu.ID], gpuIDs[n] = seat{row, row.Tracks}, gpu.ID
		row.GPUs, row.Tracks = append(row.GPUs, TrackGPU{UUID: gpu.UUID, Index: gpu.Index, Usable: gpu.Usable}), row.Tracks+1
	}
	if err := r.seatClaims(ctx, gpuIDs, seats); err != nil {
		return err
	}
	for n := range pool.Rows {
		row := &pool.Rows[n]
		if !pool.WalkUp && !row.Troubled {
			row.Gaps = gapsOf(*row, r.ahead())
		}
		row.Bars = joinBars(row.Bars)
	}
	busy, err := r.q.BusyOnGPUs(ctx, gpuIDs, r.From, r.To)
	for _, b := range busy {
		at := seats[b.GPUID]
		at.row.Busy = append(at.row.Busy, Work{r.Intersect(period.Interval{From: b.FromAt, To: b.ToAt}), at.track, 1})
	}
	return err
}

// ahead is the part of the timeline that can still be booked.
func (r timelineReader) ahead() period.Interval {
	return r.Intersect(period.Interval{From: r.Now, To: r.To})
}

// seatClaims gives the rows a bar for each claim on each GPU.
func (r timelineReader) seatClaims(ctx context.Context, gpuIDs []int64, seats map[int64]seat) error {
	claims, err := r.q.ClaimsOnGPUs(ctx, timelinedb.ClaimsOnGPUsParams{GPUIDs: gpuIDs, FromAt: r.From, ToAt: r.To, Now: r.Now})
	if err != nil {
		return err
	}
	ids := make([]int64, len(claims))
	for n, c := range claims {
		ids[n] = c.BookingID
	}
	bookings, err := r.bookings(ctx, ids)
	for _, c := range claims {
		during := period.Interval{From: c.StartsAt, To: c.EndsAt}
		if r.Intersect(during).Empty() {
			continue
		}
		bar := Bar{Block: Block{Interval: during, Tracks: 1}, Kind: BarMaintenance, GPUs: 1, Title: c.Reason}
		if c.BookingID != 0 {
			bar = r.bar(bookings[c.BookingID], BarKind(c.Kind), during, 1)
		}
		at := seats[c.GPUID]
		bar.Track = at.track
		at.row.Bars = append(at.row.Bars, bar)
	}
	return err
}

// grow takes in a block of the same interval on the next track, if that is what next is.
func (b *Block) grow(next Block) bool {
	if b.Track+b.Tracks != next.Track || !b.From.Equal(next.From) || !b.To.Equal(next.To) {
		return false
	}
	b.Tracks += next.Tracks
	return true
}

func (b Block) compare(other Block) int {
	return cmp.Or(b.From.Compare(other.From), b.To.Compare(other.To), cmp.Compare(b.Track, other.Track))
}

// joinBars makes one bar of a claim's neighbouring GPUs, and orders the bars by their start.
func joinBars(bars []Bar) (joined []Bar) {
	slices.SortFunc(bars, func(a, b Bar) int { return a.compare(b.Block) })
	for _, bar := range bars {
		if n := len(joined) - 1; n >= 0 && joined[n].BookingID == bar.BookingID && joined[n].Kind == bar.Kind && joined[n].Title == bar.Title && joined[n].grow(bar.Block) {
			joined[n].GPUs += bar.GPUs
		} else {
			joined = append(joined, bar)
		}
	}
	return joined
}

// gapsOf is what the bars, each of one track, leave free of the usable GPUs.
func gapsOf(row Row, ahead period.Interval) (joined []Block) {
	taken := make([][]period.Interval, row.Tracks)
	for _, bar := range row.Bars {
		if part := ahead.Intersect(bar.Interval); !part.Empty() {
			taken[bar.Track] = append(taken[bar.Track], part)
		}
	}
	var gaps []Block
	for track, parts := range taken {
		slices.SortFunc(parts, func(a, b period.Interval) int { return a.From.Compare(b.From) })
		from := ahead.From
		for _, part := range append(parts, period.Interval{From: ahead.To, To: ahead.To}) {
			if row.GPUs[track].Usable && part.From.Sub(from) >= shortestGap {
				gaps = append(gaps, Block{period.Interval{From: from, To: part.From}, track, 1})
			}
			if part.To.After(from) {
				from = part.To
			}
		}
	}
	slices.SortFunc(gaps, Block.compare)
	for _, gap := range gaps {
		if len(joined) == 0 || !joined[len(joined)-1].grow(gap) {
			joined = append(joined, gap)
		}
	}
	return joined
}
