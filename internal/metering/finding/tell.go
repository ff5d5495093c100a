package finding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/findingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// party is a booking that has to be told something.
type party struct {
	findingdb.BookingFactsRow
	id   int64
	zone *time.Location
}

func loadParty(ctx context.Context, tx *change.Tx, bookingID int64) (party, error) {
	row, err := findingdb.New(tx).BookingFacts(ctx, bookingID)
	if err != nil {
		return party{}, fmt.Errorf("load booking %d: %w", bookingID, err)
	}
	zone, err := period.LoadZone(row.Timezone)
	return party{row, bookingID, zone}, err
}

func (b party) moment(t time.Time, tx *change.Tx) string { return schedule.Moment(t, tx.Now(), b.zone) }

// tell writes to the booking's owner, or to its team's leads if automation owns it.
func (b party) tell(ctx context.Context, tx *change.Tx, kind, body string) error {
	m := notify.Message{At: tx.Now(), Kind: kind, Title: schedule.Title(b.id, b.Name), Body: body, Link: schedule.Link(b.id), TeamID: b.TeamID}
	if access.Kind(b.OwnerKind) != access.Person {
		return notify.SendToLeads(ctx, tx, b.TeamID, m)
	}
	return notify.Send(ctx, tx, b.OwnerID, m)
}

// tell tells a new finding to those who can do something about it.
func tell(ctx context.Context, tx *change.Tx, s sign) error {
	m := notify.Message{At: tx.Now(), Kind: string(s.kind), Link: "/fleet/" + url.PathEscape(s.node)}
	switch s.kind {
	case SilentNode:
		m.Title, m.Body = s.node+" is silent", "It has stopped reporting, and gets no new starts. Nothing on it is reclaimed."
		if s.detail != "" {
			m.Body = "Its agent cannot read the GPUs: " + s.detail + ". It gets no new starts."
		}
		return notify.SendToAdmins(ctx, tx, m)
	case FailingGPU:
		m.Title, m.Body = "A GPU of "+s.node+" has failed", fmt.Sprintf("GPU %d is withdrawn: %s.", s.gpu.Index, cmp.Or(s.detail, "no cause given"))
		return notify.SendToAdmins(ctx, tx, m)
	case Unbooked:
		m.Title = "Use of " + s.node + " without a booking"
		if s.process.Owner.ID == 0 {
			m.Body = "A process of " + s.who() + " is on a GPU that nobody has booked."
			return notify.SendToAdmins(ctx, tx, m)
		}
		m.Body = "Your process is on a GPU that you have not booked. The time is charged to your team, and the GPU may be promised to someone else. One click books it."
		return notify.Send(ctx, tx, s.process.Owner.ID, m)
	default:
		b, err := loadParty(ctx, tx, s.bookingID)
		if err != nil {
			return err
		}
		return tellParties(ctx, tx, s, b, m)
	}
}

func tellParties(ctx context.Context, tx *change.Tx, s sign, b party, toStranger notify.Message) error {
	kind := string(s.kind)
	switch {
	case s.kind == Intruder:
		toStranger.Title = "Your process is on someone else's GPU"
		toStranger.Body = fmt.Sprintf("GPU %d of %s is booked by %s. Please stop it, or ask to be named on the booking.", s.gpu.Index, s.node, b.Owner)
		return errors.Join(notify.Send(ctx, tx, s.process.Owner.ID, toStranger), b.tell(ctx, tx, kind,
			fmt.Sprintf("A process of %s is on your GPUs on %s. While it keeps you out, you do not pay, and you get the time back.", s.who(), s.node)))
	case s.kind == Overrun && s.gpu.Holder == nil:
		return b.tell(ctx, tx, kind, fmt.Sprintf("Its time on %s ended %s, but its process still runs. That is charged to it.", s.node, b.moment(s.since, tx)))
	case s.kind == Overrun:
		holder, err := loadParty(ctx, tx, s.gpu.Holder.BookingID)
		if err != nil {
			return err
		}
		return errors.Join(
			b.tell(ctx, tx, kind, fmt.Sprintf("Its process still runs on %s, and is in the way of %s, whose turn it is. Please stop it now.", s.node, holder.Owner)),
			holder.tell(ctx, tx, kind, fmt.Sprintf("A process of %s, who had these GPUs before, still runs on %s. They have been told. While it keeps you out, you do not pay, and you get the time back.", b.Owner, s.node)))
	case s.policy.Action == policy.Observe:
		return nil
	}
	body := "Its GPUs have been idle since " + b.moment(s.since, tx) + "."
	if s.kind == NoShow {
		body = "Nothing has run on its GPUs since it started " + b.moment(s.since, tx) + "."
	}
	if s.policy.Action == policy.Reclaim {
		return b.tell(ctx, tx, kind, body+" From "+b.moment(tx.Now().Add(s.policy.Grace), tx)+" it will be ended if someone is waiting for them, unless you use them or keep it.")
	}
	return b.tell(ctx, tx, kind, body+" Held time is charged; release them if you are done.")
}

func (s sign) who() string {
	return cmp.Or(s.process.Owner.Name, fleet.UserOf(s.process.Process), "an unknown owner")
}
