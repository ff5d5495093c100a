package people

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Departure counts what disabling a person ended, and what it handed over.
type Departure struct {
	Name            string `json:"name"`
	Logins          int64  `json:"logins"`
	Tokens          int64  `json:"tokens"`
	CalendarFeeds   int64  `json:"calendar_feeds"`
	Bookings        int    `json:"bookings"`
	ServiceAccounts int    `json:"service_accounts"`
}

// Disable keeps a person out, ends their logins, tokens and calendar feeds, and hands their bookings and
// service accounts to a lead of each team, or without one to the admin who acts. Doing it again changes nothing.
func (p *People) Disable(ctx context.Context, actor access.Actor, id int64) (d Departure, err error) {
	err = p.db.Do(ctx, actor, "person.disable", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		if actor.ID == id {
			return problem.New(problem.Conflict, "You cannot disable yourself. Ask another admin.")
		}
		// This waits for the bookings that they are making, which are then handed over too.
		if err := schedule.Lock(ctx, tx, 0); err != nil {
			return err
		}
		name, changed, err := org.SetDisabled(ctx, tx, id, true)
		if d = (Departure{Name: name}); err != nil || !changed {
			return err
		}
		if d.Logins, d.Tokens, err = auth.EndAccess(ctx, tx, id); err != nil {
			return err
		}
		if d.CalendarFeeds, err = notify.EndFeeds(ctx, tx, id); err != nil {
			return err
		}
		if d.Bookings, d.ServiceAccounts, err = handOver(ctx, tx, org.Person{ID: id, Name: name}); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(id), After: d})
	})
	return d, err
}

// inheritance is what one heir gets.
type inheritance struct{ bookings, accounts int }

func handOver(ctx context.Context, tx *change.Tx, from org.Person) (bookings, accounts int, err error) {
	shares := map[int64]inheritance{}
	heir := func(teamID int64, gets inheritance) (org.Person, error) {
		lead, err := org.FirstLead(ctx, tx, teamID)
		if lead.ID == 0 {
			lead = org.Person{ID: tx.Actor.ID, Name: tx.Actor.Name}
		}
		shares[lead.ID] = inheritance{shares[lead.ID].bookings + gets.bookings, shares[lead.ID].accounts + gets.accounts}
		return lead, err
	}
	bookings, err = booking.HandOver(ctx, tx, from, func(teamID int64) (org.Person, error) { return heir(teamID, inheritance{bookings: 1}) })
	if err != nil {
		return 0, 0, err
	}
	accounts, err = auth.HandOverAccounts(ctx, tx, from.ID, func(teamID int64) (int64, error) {
		to, err := heir(teamID, inheritance{accounts: 1})
		if to.ID == tx.Actor.ID && tx.Actor.Kind != access.Person {
			return 0, err // Only a person owns one.
		}
		return to.ID, err
	})
	if err != nil {
		return 0, 0, err
	}
	for _, id := range slices.Sorted(maps.Keys(shares)) {
		if err := notify.Send(ctx, tx, id, notify.Message{
			At: tx.Now(), Kind: "expiry_handed_over", Title: "You take over from " + from.Name, Link: "/bookings",
			Body: fmt.Sprintf("%s was disabled. Bookings that are now yours: %d. Service accounts: %d. "+
				"Release what nobody needs, and replace the tokens that they knew.", from.Name, shares[id].bookings, shares[id].accounts),
		}); err != nil {
			return 0, 0, err
		}
	}
	return bookings, accounts, nil
}

// Enable lets a disabled person sign in again. What was ended or handed over stays so.
func (p *People) Enable(ctx context.Context, actor access.Actor, id int64) error {
	return p.db.Do(ctx, actor, "person.enable", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		name, changed, err := org.SetDisabled(ctx, tx, id, false)
		if err != nil || !changed {
			return err
		}
		// A request that was under way as they were disabled may have made a token.
		if _, _, err := auth.EndAccess(ctx, tx, id); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(id), After: name})
	})
}
