// Package notify tells people things: in their inbox, by email, through webhooks and in their calendars.
package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// keptFor is how long a message stays. What it was about keeps its own history.
const keptFor = 90 * 24 * time.Hour

// Inbox has the operations on the actor's own messages.
type Inbox struct {
	db *change.DB
}

// New makes an Inbox.
func New(db *change.DB) *Inbox { return &Inbox{db: db} }

// Message is plain text for one person.
type Message struct {
	// ID and Read are set by the inbox.
	ID   int64
	Read bool

	At                time.Time
	Kind, Title, Body string
	// Link is a path in the portal.
	Link string

	// TeamID, if it is set, sends a copy to that team's channels and the organisation's.
	TeamID int64
	// StaleAt, if it is set, is when a copy that has not gone out yet is dropped.
	StaleAt *time.Time
	// Data, if it is set, is for programs: the shared webhooks carry it beside the words.
	Data json.RawMessage
}

// List returns up to limit messages, newest first, from below the id before
// (zero for the newest). If there are more, next is where they begin.
func (i *Inbox) List(ctx context.Context, actor access.Actor, before int64, limit int) (page []Message, next int64, err error) {
	if err := i.db.Check(ctx, actor, "inbox.read", actor.RequireViewer()); err != nil {
		return nil, 0, err
	}
	rows, err := notifydb.New(i.db).ListMessages(ctx, actor.ID, before, int64(limit)+1)
	if err != nil {
		return nil, 0, fmt.Errorf("list messages: %w", err)
	}
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].ID
	}
	for _, row := range rows {
		page = append(page, Message{ID: row.ID, Read: row.ReadAt != nil, At: row.At, Kind: row.Kind, Title: row.Title, Body: row.Body, Link: row.Link})
	}
	return page, next, nil
}

// Unread counts the messages that have not been read.
func (i *Inbox) Unread(ctx context.Context, actor access.Actor) (int64, error) {
	if err := i.db.Check(ctx, actor, "inbox.read", actor.RequireViewer()); err != nil {
		return 0, err
	}
	return notifydb.New(i.db).CountUnread(ctx, actor.ID)
}

// MarkRead marks the messages up to the one with that id, so that one that has just come stays unread.
func (i *Inbox) MarkRead(ctx context.Context, actor access.Actor, upToID int64) error {
	if err := i.db.Check(ctx, actor, "inbox.mark", actor.RequireViewer()); err != nil {
		return err
	}
	return notifydb.New(i.db).MarkRead(ctx, new(i.db.Now()), actor.ID, upToID)
}

// Open marks one message as read, and returns its link.
func (i *Inbox) Open(ctx context.Context, actor access.Actor, id int64) (link string, err error) {
	if err := i.db.Check(ctx, actor, "inbox.mark", actor.RequireViewer()); err != nil {
		return "", err
	}
	link, err = notifydb.New(i.db).OpenMessage(ctx, i.db.Now(), actor.ID, id)
	if change.IsMissing(err) {
		return "", problem.New(problem.NotFound, "You have no message %d. Old ones are dropped.", id)
	}
	return link, err
}

// Prune drops old messages.
func (i *Inbox) Prune(ctx context.Context, actor access.Actor) error {
	if err := i.db.Check(ctx, actor, "inbox.prune", actor.RequireAdmin()); err != nil {
		return err
	}
	return notifydb.New(i.db).PruneMessages(ctx, i.db.Now().Add(-keptFor))
}
