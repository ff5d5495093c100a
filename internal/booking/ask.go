package booking

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/askdb"
	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// mostHolders keeps one who waits from writing to a whole pool.
const mostHolders = 5

// Holder is a running booking whose release could let a waiting one start sooner.
type Holder struct {
	Booking
	// Asked says that the waiting one has asked it, which it may do once.
	Asked bool
}

// Ask is a waiting booking's question to a holder.
type Ask struct {
	WaitingID   int64
	Owner, Note string
	GPUs        int
	At          time.Time
}

// Holders lists those whom a queued booking may ask, the likeliest first.
func (b *Bookings) Holders(ctx context.Context, actor access.Actor, waitingID int64) ([]Holder, error) {
	waiting, err := b.Get(ctx, actor, waitingID)
	if err != nil {
		return nil, err
	}
	return holdersOf(ctx, b.db, actor, waiting)
}

func holdersOf(ctx context.Context, db bookingdb.DBTX, actor access.Actor, waiting Booking) ([]Holder, error) {
	cause := cmp.Or(waiting.Reason, &Reason{}).Cause
	if cause == planner.Choice || cause == planner.PersonCap {
		return nil, nil // Only its owner is in its way.
	}
	rows, err := askdb.New(db).Holders(ctx, waiting.ID, cause == planner.Quota, mostHolders)
	if err != nil {
		return nil, fmt.Errorf("find the holders: %w", err)
	}
	holders := make([]Holder, len(rows))
	for i, row := range rows {
		holders[i].Asked = row.Asked
		if holders[i].Booking, err = get(ctx, db, actor, row.ID); err != nil {
			return nil, err
		}
	}
	return holders, nil
}

// Ask tells a holder that a booking waits for GPUs like theirs. It binds them to nothing, and asking again sends nothing.
func (b *Bookings) Ask(ctx context.Context, actor access.Actor, waitingID, holderID int64, note string) error {
	return b.db.Do(ctx, actor, "booking.ask", func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		waiting, err := get(ctx, tx, actor, waitingID)
		if err != nil {
			return err
		}
		note = strings.TrimSpace(note)
		if err := cmp.Or(waiting.RequireChanger(actor), problem.CheckText("note", note)); err != nil {
			return err
		}
		holders, err := holdersOf(ctx, tx, actor, waiting)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(holders, func(h Holder) bool { return h.ID == holderID })
		if i < 0 {
			return problem.New(problem.Conflict, "Booking %d is not in this one's way, or no longer.", holderID)
		}
		added, err := askdb.New(tx).InsertAsk(ctx, askdb.InsertAskParams{HolderID: holderID, WaitingID: waitingID, At: tx.Now(), Note: note})
		if err != nil || added == 0 {
			return err
		}
		if err := tellHolder(ctx, tx, holders[i].Booking, waiting, note); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: schedule.Subject(waitingID), After: schedule.Subject(holderID)})
	})
}

// tellHolder writes to the team's leads in place of automation, which has no inbox.
func tellHolder(ctx context.Context, tx *change.Tx, holder, waiting Booking, note string) error {
	m := notify.Message{
		At: tx.Now(), Kind: "asked", Link: schedule.Link(holder.ID),
		Title: fmt.Sprintf("%s waits for %d × %s", waiting.Owner, waiting.GPUs, waiting.Pool),
		Body:  strings.TrimSpace(fmt.Sprintf("Could you release “%s” early, or give up some of its GPUs? You do not have to. %s", holder.Title(), note)),
	}
	person, err := askdb.New(tx).IsPerson(ctx, holder.OwnerID)
	switch {
	case err != nil:
		return fmt.Errorf("load the holder: %w", err)
	case person:
		return notify.Send(ctx, tx, holder.OwnerID, m)
	default:
		return notify.SendToLeads(ctx, tx, holder.TeamID, m)
	}
}

// Asks lists what a holder has been asked by bookings that still wait. Only those who may change it see them.
func (b *Bookings) Asks(ctx context.Context, actor access.Actor, holder Booking) ([]Ask, error) {
	if holder.State != schedule.Active || !holder.MayChange(actor) {
		return nil, nil
	}
	rows, err := askdb.New(b.db).OpenAsks(ctx, holder.ID)
	if err != nil {
		return nil, fmt.Errorf("list what the holder was asked: %w", err)
	}
	asks := make([]Ask, len(rows))
	for i, row := range rows {
		asks[i] = Ask{WaitingID: row.WaitingID, Owner: row.Owner, Note: row.Note, GPUs: row.GPUs, At: row.At}
	}
	return asks, nil
}
