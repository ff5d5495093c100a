package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// job is what a booking asks for.
type job struct {
	gpus     int
	duration time.Duration
}

// drawJob takes 1, 2, 4, 8, 16 or 64 GPUs, in 40, 20, 15, 15, 7 and 3% of cases, for 1 to 48 hours.
func drawJob(random *rand.Rand, mostGPUs int) job {
	sizes, below := []int{1, 2, 4, 8, 16, 64}, []int{40, 60, 75, 90, 97, 100}
	for {
		i, _ := slices.BinarySearch(below, 1+random.IntN(100))
		if sizes[i] <= mostGPUs {
			return job{sizes[i], time.Duration(1+random.IntN(48)) * time.Hour}
		}
	}
}

type member struct {
	TeamID, ID int64
}

type wanted struct {
	job
	member
}

// drawWork fills every quota, and then adds a waiting booking for each GPU.
func (b *builder) drawWork(members []member) []wanted {
	random := rand.New(rand.NewPCG(9, 9))
	var work []wanted
	for team := range slices.Chunk(members, peoplePerTeam) {
		for left := b.quota(); left > 0; {
			j := drawJob(random, left)
			// They would not all have begun in the same second, and so do not end on the same one.
			j.duration += time.Duration(random.IntN(3600)) * time.Second
			work, left = append(work, wanted{j, team[random.IntN(len(team))]}), left-j.gpus
		}
	}
	// Largest first, they leave no gaps.
	slices.SortStableFunc(work, func(a, b wanted) int { return cmp.Compare(b.gpus, a.gpus) })
	for range b.GPUs {
		work = append(work, wanted{drawJob(random, b.quota()), members[random.IntN(len(members))]})
	}
	return work
}

const insertBooking = `
INSERT INTO bookings (created_at, owner_id, team_id, pool_id, class_id, name, project, workload, gpus, duration_s, start_early, timezone, interruptible, state)
VALUES ($1, $2, $3, $4, $5, $6, 'project-0', 'training', $7, $8, 'always', 'UTC', false, 'queued') RETURNING id`

// addBookings has the planner place them all, in one transaction.
func (b *builder) addBookings(ctx context.Context) error {
	rows, _ := b.db.Query(ctx, `SELECT t.id, p.id FROM teams t JOIN principals p ON p.kind = 'person' AND p.name LIKE t.name || '-%' ORDER BY 1, 2`)
	members, err := pgx.CollectRows(rows, pgx.RowToStructByPos[member])
	if err != nil {
		return err
	}
	pool, err := fleet.FindPool(ctx, b.db, poolName)
	if err != nil {
		return err
	}
	classes, err := policy.ListClasses(ctx, b.db)
	if err != nil {
		return err
	}
	class := classes[slices.IndexFunc(classes, func(c policy.Class) bool { return c.Name == "standard" })]
	if err := b.db.Do(ctx, b.admin, "booking.create", func(tx *change.Tx) error {
		plan, err := schedule.Open(ctx, tx, pool.ID)
		if err != nil {
			return err
		}
		for i, w := range b.drawWork(members) {
			var id int64
			duration := schedule.Seconds(w.duration)
			if err := tx.QueryRow(ctx, insertBooking, tx.Now(), w.ID, w.TeamID, pool.ID, class.ID, fmt.Sprint("job-", i), w.gpus, duration).Scan(&id); err != nil {
				return err
			}
			if reason := plan.Enter(ctx, planner.Request{
				ID: planner.BookingID(id), Team: planner.TeamID(w.TeamID), Person: planner.PersonID(w.ID), Users: []planner.PersonID{planner.PersonID(w.ID)},
				Class: class.ToPlanner(), GPUs: w.gpus, Duration: duration, Early: schedule.EarlyAlways.ToPlanner(), Zone: time.UTC,
			}); reason != nil {
				return fmt.Errorf("booking %d was refused: %+v", id, *reason)
			}
			if err := tx.Audit(ctx, change.Event{Subject: schedule.Subject(id)}); err != nil {
				return err
			}
		}
		return plan.Save(ctx, tx)
	}); err != nil {
		return err
	}
	return b.Spans.Rebuild(ctx, access.AsSystem())
}
