package budget

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/budgetdb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// Hold is some GPUs for an interval, which a booking has had or is going to have.
type Hold struct {
	period.Interval
	GPUs     int
	Borrowed bool
}

// Commitment is a booking as a budget sees it.
type Commitment struct {
	BookingID, PoolID int64
	Project           string
	ClassFactor       decimal.Decimal
	Holds             []Hold
}

// loadCommitments gives the team's bookings that may cost more than has been posted: their runs, and then the time that they have left.
func loadCommitments(ctx context.Context, db budgetdb.DBTX, teamID int64, now time.Time) ([]Commitment, error) {
	q := budgetdb.New(db)
	rows, err := q.OpenBookings(ctx, teamID, now)
	if err != nil {
		return nil, fmt.Errorf("load the team's bookings: %w", err)
	}
	runs := map[int64][]budgetdb.RunsRow{}
	var others []int64
	for _, b := range rows {
		if b.State == "active" && b.UsedS == 0 && !b.Resumes {
			// Most have had no run but their first, which their own row describes.
			end := cmp.Or(b.EndsAt, new(planner.Forever.UTC()))
			runs[b.ID] = []budgetdb.RunsRow{{StartsAt: *b.FirstStarted, EndsAt: *end, Borrowed: b.Borrowed, GPUs: b.GPUs}}
		} else if b.FirstStarted != nil {
			others = append(others, b.ID)
		}
	}
	if len(others) > 0 {
		stored, err := q.Runs(ctx, others)
		if err != nil {
			return nil, fmt.Errorf("load the team's runs: %w", err)
		}
		for _, run := range stored {
			runs[run.BookingID] = append(runs[run.BookingID], run)
		}
	}
	commitments := make([]Commitment, len(rows))
	for i, b := range rows {
		commitments[i] = Commitment{BookingID: b.ID, PoolID: b.PoolID, Project: b.Project, ClassFactor: b.PriceFactor, Holds: holdsOf(b, runs[b.ID], now)}
	}
	return commitments, nil
}

func holdsOf(b budgetdb.OpenBookingsRow, runs []budgetdb.RunsRow, now time.Time) (holds []Hold) {
	from, had := max(planner.At(now), planner.At(b.PlannedStart)), planner.Seconds(b.UsedS)
	for _, run := range runs {
		holds = append(holds, Hold{period.Interval{From: run.StartsAt, To: run.EndsAt}, run.GPUs, run.Borrowed})
		if !run.Finished {
			from, had = max(from, planner.At(run.EndsAt)), had+planner.Seconds(run.EndsAt.Unix()-run.StartsAt.Unix())
		}
	}
	to := planner.Forever
	if b.DurationS != nil {
		to = from.Add(planner.Seconds(*b.DurationS) - had)
	}
	if b.State != "ended" && from < to {
		holds = append(holds, Hold{period.Interval{From: from.UTC(), To: to.UTC()}, b.GPUs, b.OnlyBorrows})
	}
	return holds
}
