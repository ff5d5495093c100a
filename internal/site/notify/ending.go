package notify

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
)

const day = 24 * time.Hour

// warningFor is how long before its end a booking of that length is ending soon. It is a day at most.
func warningFor(length time.Duration) time.Duration {
	switch {
	case length >= 3*day:
		return day
	case length >= day:
		return 4 * time.Hour
	case length >= 6*time.Hour:
		return time.Hour
	default:
		return min(15*time.Minute, length/3)
	}
}

// RemindOfEndings tells owners that a running booking ends soon: once, and again
// if its end gets later. An end that passed while the portal was away is not told.
func (i *Inbox) RemindOfEndings(ctx context.Context, actor access.Actor) error {
	if err := i.db.Check(ctx, actor, "inbox.remind", actor.RequireAdmin()); err != nil {
		return err
	}
	now := i.db.Now()
	bookings, err := notifydb.New(i.db).EndingBookings(ctx, now, now.Add(day))
	if err != nil {
		return fmt.Errorf("list the bookings that end soon: %w", err)
	}
	for _, b := range bookings {
		if b.EndsAt.Sub(now) > warningFor(time.Duration(b.DurationS)*time.Second) {
			continue
		}
		if err := i.db.Do(ctx, actor, "inbox.remind", func(tx *change.Tx) error { return remind(ctx, tx, b) }); err != nil {
			return err
		}
	}
	return nil
}

func remind(ctx context.Context, tx *change.Tx, b notifydb.EndingBookingsRow) error {
	fresh, err := notifydb.New(tx).NoteReminder(ctx, b.ID, b.EndsAt)
	if err != nil || fresh == 0 {
		return err
	}
	zone, err := period.LoadZone(b.Timezone)
	if err != nil {
		return fmt.Errorf("the time zone of booking %d: %w", b.ID, err)
	}
	return Send(ctx, tx, b.OwnerID, Message{
		At: tx.Now(), Kind: kindEndingSoon, Title: bookingTitle(b.ID, b.Name), Link: bookingLink(b.ID), TeamID: b.TeamID, StaleAt: &b.EndsAt,
		Body: "It ends " + b.EndsAt.In(zone).Format("Mon 15:04 MST") + ". Save your work, or extend it.",
	})
}
