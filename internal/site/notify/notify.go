// Package notify tells people things, in their inbox.
package notify

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/access"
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
}

// Send puts a message in a person's inbox. Automation has none, and gets nothing.
func Send(ctx context.Context, tx *change.Tx, principalID int64, m Message) error {
	if err := notifydb.New(tx).InsertMessage(ctx, notifydb.InsertMessageParams{
		PrincipalID: principalID, At: m.At, Kind: m.Kind, Title: m.Title, Body: m.Body, Link: m.Link,
	}); err != nil {
		return fmt.Errorf("store a message: %w", err)
	}
	return nil
}

// SendToAdmins tells every admin who has signed in.
func SendToAdmins(ctx context.Context, tx *change.Tx, m Message) error {
	ids, err := notifydb.New(tx).Admins(ctx)
	return sendToAll(ctx, tx, ids, err, m)
}

// SendToLeads tells a team's leads.
func SendToLeads(ctx context.Context, tx *change.Tx, teamID int64, m Message) error {
	ids, err := notifydb.New(tx).Leads(ctx, teamID)
	return sendToAll(ctx, tx, ids, err, m)
}

func sendToAll(ctx context.Context, tx *change.Tx, ids []int64, err error, m Message) error {
	for i := 0; i < len(ids) && err == nil; i++ {
		err = Send(ctx, tx, ids[i], m)
	}
	return err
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

// Prune drops old messages.
func (i *Inbox) Prune(ctx context.Context, actor access.Actor) error {
	if err := i.db.Check(ctx, actor, "inbox.prune", actor.RequireAdmin()); err != nil {
		return err
	}
	return notifydb.New(i.db).PruneMessages(ctx, i.db.Now().Add(-keptFor))
}
