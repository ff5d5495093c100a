package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	ics "github.com/arran4/golang-ical"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/org"
)

// FeedPath serves every feed. The secret is its query's "token", since paths are logged and queries are not.
const FeedPath = "/calendar.ics"

const (
	feedPast      = 30 * day
	maxFeedEvents = 2000
)

// Calendars has the operations on calendar feeds.
type Calendars struct {
	db        *change.DB
	publicURL string
}

// NewCalendars makes a Calendars whose links lead to publicURL.
func NewCalendars(db *change.DB, publicURL string) *Calendars {
	return &Calendars{db: db, publicURL: publicURL}
}

// Feed is one person's private address for their own bookings, or for a team's.
type Feed struct {
	ID        int64
	Team      string
	CreatedAt time.Time
	ReadAt    *time.Time
	// URL holds the secret, and is set only when it has just been made.
	URL string
}

func feedSubject(id int64) string { return fmt.Sprintf("calendar_feed/%d", id) }

// Create makes the actor's feed of a team, or without one of their own bookings. It revokes the one that they had.
func (cs *Calendars) Create(ctx context.Context, actor access.Actor, teamName string) (Feed, error) {
	token := "berth_cal_" + rand.Text()
	feed := Feed{URL: cs.publicURL + FeedPath + "?token=" + token}
	err := cs.db.Do(ctx, actor, "calendar_feed.create", func(tx *change.Tx) (err error) {
		if err := actor.RequireKind(access.Person); err != nil {
			return err
		}
		var team org.Team
		if teamName != "" {
			if team, err = org.FindTeam(ctx, tx, teamName); err != nil {
				return err
			}
			if err := actor.RequireMember(team.ID, team.Name); err != nil {
				return err
			}
		}
		feed.Team, feed.CreatedAt = team.Name, tx.Now()
		if feed.ID, err = notifydb.New(tx).PutFeed(ctx, notifydb.PutFeedParams{
			PrincipalID: actor.ID, TeamID: change.NullID(team.ID), SecretHash: auth.Hash(token), CreatedAt: tx.Now(),
		}); err != nil {
			return fmt.Errorf("store a calendar feed: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: feedSubject(feed.ID), After: team.Name})
	})
	if err != nil {
		return Feed{}, err
	}
	return feed, nil
}

// List returns the actor's feeds.
func (cs *Calendars) List(ctx context.Context, actor access.Actor) ([]Feed, error) {
	if err := cs.db.Check(ctx, actor, "calendar_feed.read", actor.RequireViewer()); err != nil {
		return nil, err
	}
	rows, err := notifydb.New(cs.db).ListFeeds(ctx, actor.ID)
	if err != nil {
		return nil, fmt.Errorf("list calendar feeds: %w", err)
	}
	feeds := make([]Feed, len(rows))
	for i, row := range rows {
		feeds[i] = Feed{ID: row.ID, Team: row.Team, CreatedAt: row.CreatedAt, ReadAt: row.ReadAt}
	}
	return feeds, nil
}

// Revoke ends one of the actor's feeds.
func (cs *Calendars) Revoke(ctx context.Context, actor access.Actor, id int64) error {
	return cs.db.Do(ctx, actor, "calendar_feed.revoke", func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		switch gone, err := notifydb.New(tx).DeleteFeed(ctx, id, actor.ID); {
		case err != nil:
			return fmt.Errorf("revoke a calendar feed: %w", err)
		case gone == 0:
			return problem.New(problem.NotFound, "You have no calendar feed %d.", id)
		}
		return tx.Audit(ctx, change.Event{Subject: feedSubject(id), Before: "valid", After: "revoked"})
	})
}

// Read returns the iCalendar text of the feed with that token, which stands in for an actor.
// A team's feed works only while the person who made it is in the team.
func (cs *Calendars) Read(ctx context.Context, token string) (string, error) {
	noFeed := problem.New(problem.NotFound, "There is no such calendar feed. It may have been revoked.")
	q, now := notifydb.New(cs.db), cs.db.Now()
	feed, err := q.ReadFeed(ctx, now, auth.Hash(token))
	if change.IsMissing(err) {
		return "", noFeed
	} else if err != nil {
		return "", fmt.Errorf("find a calendar feed: %w", err)
	}
	owner, err := org.ActorOf(ctx, cs.db, feed.PrincipalID)
	if err != nil {
		return "", err
	}
	if feed.TeamID != nil && !owner.In(*feed.TeamID) {
		return "", noFeed
	}
	bookings, err := q.FeedBookings(ctx, notifydb.FeedBookingsParams{
		TeamID: change.ID(feed.TeamID), PrincipalID: owner.ID, Since: now.Add(-feedPast), RowLimit: maxFeedEvents,
	})
	if err != nil {
		return "", fmt.Errorf("list a feed's bookings: %w", err)
	}
	calendar := ics.NewCalendarFor("Berth")
	calendar.SetMethod(ics.MethodPublish)
	calendar.SetXWRCalName("GPUs of " + oneLine(cmp.Or(feed.Team, owner.Name)))
	calendar.SetRefreshInterval("PT15M")
	calendar.SetXPublishedTTL("PT15M")
	for _, b := range bookings {
		cs.addEvent(calendar, b, b.Owner != owner.Name, now)
	}
	return calendar.Serialize(ics.WithNewLineWindows), nil
}

// EndFeeds revokes all of a person's feeds. The caller checks permission, and audits.
func EndFeeds(ctx context.Context, tx *change.Tx, personID int64) (ended int64, err error) {
	if ended, err = notifydb.New(tx).DeleteFeedsOf(ctx, personID); err != nil {
		return 0, fmt.Errorf("revoke calendar feeds: %w", err)
	}
	return ended, nil
}
