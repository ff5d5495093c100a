// Package checkin takes in an agent's reports, and answers it.
package checkin

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/checkindb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// Checkins has the operation that agents call.
type Checkins struct {
	db       *change.DB
	schedule *schedule.Schedule
	fleet    *fleet.Fleet
	stop     stop
}

// New makes a Checkins.
func New(db *change.DB) *Checkins {
	return &Checkins{db: db, schedule: schedule.New(db), fleet: fleet.New(db)}
}

// Report stores a node's reports, all or none, and says who holds its GPUs.
// A bad report fails the call with a *BadReportError.
func (c *Checkins) Report(ctx context.Context, actor access.Actor, reports []wire.Report) (wire.Checkin, error) {
	var news latest
	err := c.db.Do(ctx, actor, "node.report", func(tx *change.Tx) error {
		if err := actor.RequireKind(access.Node); err != nil {
			return err
		}
		reports, err := accept(reports, tx.Now())
		if err != nil || len(reports) == 0 {
			return err
		}
		heardTo, err := store(ctx, tx, reports)
		news = latestOf(reports, heardTo)
		return err
	})
	if err != nil {
		return wire.Checkin{}, err
	}
	holders, err := c.holders(ctx, []int64{actor.ID})
	if err != nil {
		return wire.Checkin{}, err
	}
	return c.answer(ctx, actor, holders[actor.ID], news)
}

// store also returns how far the node had reported before.
func store(ctx context.Context, tx *change.Tx, reports []wire.Report) (heardTo time.Time, err error) {
	inventory, err := fleet.OpenInventory(ctx, tx, tx.Actor.ID, reports)
	if err != nil {
		return heardTo, err
	}
	heardTo = inventory.ReportedTo()
	var readings []usage.Reading
	var hosts []usage.HostReading
	for i, report := range reports {
		sightings, err := inventory.Take(ctx, report)
		if err != nil {
			return heardTo, inReport(i, err)
		}
		if err := storeActions(ctx, tx, report.Actions); err != nil {
			return heardTo, err
		}
		if report.Host != nil && report.From.Before(report.To) {
			hosts = append(hosts, usage.HostReading{NodeID: tx.Actor.ID, From: report.From, To: report.To, Host: *report.Host})
		}
		// Less than a second is not accounted for, but it still shows that the GPUs are there.
		for j := 0; j < len(sightings) && report.From.Before(report.To); j++ {
			readings = append(readings, readingOf(report, sightings[j]))
		}
	}
	if err := inventory.Close(ctx); err != nil {
		return heardTo, err
	}
	if err := usage.StoreHost(ctx, tx, hosts, heardTo); err != nil {
		return heardTo, err
	}
	return heardTo, usage.Store(ctx, tx, readings, heardTo)
}

func readingOf(report wire.Report, gpu fleet.Sighting) usage.Reading {
	r := usage.Reading{
		GPUID: gpu.GPUID, From: report.From, To: report.To, Failed: gpu.Health == wire.HealthFailed, Fault: gpu.Fault,
		MemoryUsedMiB: gpu.MemoryUsedMiB, Processes: gpu.Processes, BootedAt: report.BootedAt,
		Utilization: short(gpu.Utilization), SMActivity: short(gpu.SMActivity),
		PowerW: short(gpu.PowerW), EnergyJ: short(gpu.EnergyJ), TemperatureC: short(gpu.TemperatureC),
	}
	if report.Host != nil {
		r.IOWaitPercent = short(report.Host.IOWaitPercent)
	}
	return r
}

func short(reading *float64) *float32 {
	if reading == nil {
		return nil
	}
	return new(float32(*reading))
}

// holder is a booking that holds a GPU, or is next on it.
type holder = checkindb.HoldersRow

// holders has an entry for each of the nodes.
func (c *Checkins) holders(ctx context.Context, nodeIDs []int64) (map[int64][]holder, error) {
	if err := c.schedule.CatchUp(ctx); err != nil {
		return nil, err
	}
	rows, err := checkindb.New(c.db).Holders(ctx, nodeIDs)
	if err != nil {
		return nil, fmt.Errorf("load the nodes' holders: %w", err)
	}
	holders := make(map[int64][]holder, len(nodeIDs))
	for _, id := range nodeIDs {
		holders[id] = nil
	}
	for _, row := range rows {
		holders[row.NodeID] = append(holders[row.NodeID], row)
	}
	return holders, nil
}

func (c *Checkins) answer(ctx context.Context, node access.Actor, rows []holder, news latest) (answer wire.Checkin, err error) {
	answer = wire.Checkin{Node: node.Name, Now: c.db.Now(), Holders: []wire.Holding{}}
	for _, row := range rows {
		if len(answer.Holders) == 0 || answer.Holders[len(answer.Holders)-1].GPUUUID != row.UUID {
			answer.Holders = append(answer.Holders, wire.Holding{GPUUUID: row.UUID})
		}
		holder := &wire.Holder{
			BookingID: strconv.FormatInt(row.BookingID, 10), Owner: row.Owner, Team: row.Team,
			UnixUsers: row.UnixUsers, Start: row.StartsAt, End: row.EndsAt,
		}
		if holding := &answer.Holders[len(answer.Holders)-1]; row.Holds {
			holding.Holder = holder
		} else {
			holding.Next = holder
		}
	}
	answer.Orders, err = c.orders(ctx, node, rows, news)
	return answer, err
}
