package checkin

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/checkindb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

const (
	// tellBefore is how long before its end a holder is told on the host, if the run is longer than that.
	tellBefore = 10 * time.Minute
	// killAfter is the time between TERM and KILL.
	killAfter = 30 * time.Second
)

// orders works out what a node shall do. They follow from how things stand, so
// nothing is stored, and an order lapses as soon as its cause does.
func (c *Checkins) orders(ctx context.Context, node access.Actor, claims []checkindb.HoldersRow, news latest) ([]wire.Order, error) {
	now := c.db.Now()
	held := slices.DeleteFunc(slices.Clone(claims), func(row checkindb.HoldersRow) bool { return !row.Holds })
	list := orderList{}
	for _, row := range held {
		if row.Noticed || row.EndsAt.Sub(now) <= tellBefore && row.EndsAt.Sub(row.StartsAt) > tellBefore {
			order := list.order(wire.OrderTell, row.BookingID, row.EndsAt)
			order.UnixUsers, order.Text = row.UnixUsers, endingText(row, now)
		}
	}
	if !news.enforcing || !slices.ContainsFunc(held, news.mayCallForSignal) {
		return list, nil
	}
	gpus, err := span.Look(ctx, c.db, now, span.Selection{Node: strings.ToLower(node.Name)})
	if err != nil {
		return nil, err
	}
	for _, gpu := range gpus {
		// An overrun is ended only on a GPU that someone else holds.
		if i := slices.IndexFunc(held, func(row checkindb.HoldersRow) bool { return row.UUID == gpu.UUID }); i >= 0 {
			list.signal(gpu, held[i])
		}
	}
	return list, nil
}

// latest is what a call's last report says.
type latest struct {
	enforcing bool
	// gpus is nil unless the report is known to be the node's newest.
	gpus []wire.GPUReport
}

func latestOf(reports []wire.Report, heardTo time.Time) latest {
	last, others := reports[len(reports)-1], reports[:len(reports)-1]
	news := latest{enforcing: last.Enforcing}
	if last.To.After(heardTo) && last.To.After(last.From) && !slices.ContainsFunc(others, func(r wire.Report) bool { return !r.To.Before(last.To) }) {
		news.gpus = last.GPUs
	}
	return news
}

// mayCallForSignal spares most reports the work of finding whose each process is: one that began in the holder's run cannot overrun another.
func (l latest) mayCallForSignal(holder checkindb.HoldersRow) bool {
	i := slices.IndexFunc(l.gpus, func(gpu wire.GPUReport) bool { return gpu.UUID == holder.UUID })
	return i < 0 || holder.Noticed || slices.ContainsFunc(l.gpus[i].Processes, func(p wire.Process) bool {
		return fleet.IsUsers(p) && (p.StartedAt == nil || p.StartedAt.Before(holder.StartsAt))
	})
}

type orderList []wire.Order

// order finds or adds the order of a kind for the end of a booking's run.
func (l *orderList) order(kind wire.OrderKind, bookingID int64, end time.Time) *wire.Order {
	id := fmt.Sprintf("%s/%d/%d", kind, bookingID, end.Unix())
	i := slices.IndexFunc(*l, func(o wire.Order) bool { return o.ID == id })
	if i < 0 {
		i, *l = len(*l), append(*l, wire.Order{ID: id, Kind: kind, BookingID: strconv.FormatInt(bookingID, 10)})
	}
	return &(*l)[i]
}

func (l *orderList) signal(gpu span.GPU, holder checkindb.HoldersRow) {
	for _, p := range gpu.Processes {
		var order *wire.Order
		switch {
		case !p.Sure:
			continue
		case p.Role == span.Overruns:
			order = l.order(wire.OrderStop, p.OverrunID, p.Since)
			order.GraceSeconds = int(killAfter / time.Second)
		case holder.Noticed && holder.CheckpointSignal != "":
			order = l.order(wire.OrderCheckpoint, holder.BookingID, holder.EndsAt)
			order.Signal = holder.CheckpointSignal
		default:
			continue
		}
		if ref := (wire.ProcessRef{PID: p.PID, UID: *p.UID, Key: p.Key}); !slices.Contains(order.Processes, ref) {
			order.Processes = append(order.Processes, ref)
		}
	}
}

func endingText(row checkindb.HoldersRow, now time.Time) string {
	left := period.Spoken(max(row.EndsAt.Sub(now).Round(time.Minute), time.Minute))
	if row.Noticed {
		return fmt.Sprintf("Berth: the GPUs of booking %d are needed in %s. Save your work, and stop it by then.", row.BookingID, left)
	}
	return fmt.Sprintf("Berth: booking %d ends in %s. Extend it, or stop its work by then.", row.BookingID, left)
}

// storeActions audits the signals that the agent has sent, each once, and adds them to their bookings' history.
func storeActions(ctx context.Context, tx *change.Tx, actions []wire.Action) error {
	q, node := checkindb.New(tx), tx.Actor
	for _, a := range actions {
		if a.Signal == "" {
			continue
		}
		fresh, err := q.InsertAction(ctx, checkindb.InsertActionParams{
			NodeID: node.ID, OrderID: a.OrderID, Signal: a.Signal, PID: a.PID, At: a.At,
		})
		if err != nil {
			return fmt.Errorf("store an action: %w", err)
		}
		if fresh == 0 {
			continue
		}
		if err := tx.Audit(ctx, change.Event{Action: "node.signal", Subject: "node/" + node.Name, After: a}); err != nil {
			return err
		}
		// A node may write only to the history of bookings that have run on it.
		id, _ := strconv.ParseInt(a.BookingID, 10, 64)
		if ran, err := q.RanOnNode(ctx, id, node.ID); err != nil {
			return fmt.Errorf("look up booking %d: %w", id, err)
		} else if ran && a.Done {
			if err := schedule.Note(ctx, tx, id, "signalled", fmt.Sprintf("The agent on %s sent %s to one of its processes.", node.Name, a.Signal)); err != nil {
				return err
			}
		}
	}
	return nil
}
