package notify

import (
	"cmp"
	"fmt"
	"time"

	ics "github.com/arran4/golang-ical"

	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/period"
)

// openEndShown is how far ahead a booking without an end is drawn.
const openEndShown = 7 * day

// eventTime is where a booking stands in a calendar.
type eventTime struct {
	period.Interval
	status ics.ObjectStatus
	// movedAt is when it may last have moved without an entry in the booking's history.
	movedAt time.Time
}

// eventTimeOf is not ok for a booking that waits, and for which no start is known.
func eventTimeOf(b notifydb.FeedBookingsRow, now time.Time) (t eventTime, ok bool) {
	start := b.PromisedStart
	t.status = ics.ObjectStatusConfirmed
	switch {
	case b.State == "cancelled" || b.State == "rejected":
		// It stays, since some calendars keep an event that merely leaves the feed.
		start, t.status = cmp.Or(b.FixedStart, b.EndsAt), ics.ObjectStatusCancelled
		now = *b.EndsAt
	case b.State == "active" || b.State == "ended":
		start = b.FirstStarted
	case start == nil && b.FixedStart != nil:
		start, t.status = b.FixedStart, ics.ObjectStatusTentative
	case start == nil:
		// An estimate may move at any time. The minute allows for history that a sweep has yet to write.
		start, t.status, t.movedAt = b.ExpectedStart, ics.ObjectStatusTentative, now.Add(-time.Minute)
	}
	if start == nil {
		return t, false
	}
	t.From = *start
	switch {
	case b.EndsAt != nil && (b.DurationS != nil || b.State == "ended") && t.status == ics.ObjectStatusConfirmed:
		t.To = *b.EndsAt
	case b.DurationS != nil:
		t.To = start.Add(time.Duration(*b.DurationS) * time.Second)
	default:
		days := max(0, now.Sub(*start)).Truncate(day)
		if t.To = start.Add(days + openEndShown); days > 0 && t.movedAt.IsZero() {
			t.movedAt = start.Add(days)
		}
	}
	return t, true
}

func (cs *Calendars) addEvent(calendar *ics.Calendar, b notifydb.FeedBookingsRow, nameOwner bool, now time.Time) {
	t, ok := eventTimeOf(b, now)
	if !ok {
		return
	}
	changedAt := b.ChangedAt
	if t.movedAt.After(changedAt) {
		changedAt = t.movedAt
	}
	summary := fmt.Sprintf("%s: %d × %s", bookingTitle(b.ID, b.Name), b.GPUs, b.Pool)
	if nameOwner {
		summary += " (" + b.Owner + ")"
	}
	event := calendar.AddEvent(b.CalendarUID)
	event.SetDtStampTime(changedAt)
	// A calendar takes a change only with a higher sequence. Neither term ever falls.
	event.SetSequence(int(b.Changes) + int(changedAt.Sub(b.CreatedAt)/time.Minute))
	event.SetStartAt(t.From)
	event.SetEndAt(t.To)
	event.SetStatus(t.status)
	event.SetTimeTransparency(ics.TransparencyTransparent)
	event.SetSummary(oneLine(summary))
	event.SetDescription(oneLine("Booked by "+b.Owner+" for "+b.Team+".") + "\n" + cs.publicURL + bookingLink(b.ID))
	event.SetURL(cs.publicURL + bookingLink(b.ID))
}
