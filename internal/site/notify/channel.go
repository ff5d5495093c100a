package notify

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Channels has the operations on where messages go, and sends them there.
type Channels struct {
	db        *change.DB
	publicURL string
	smtp      SMTP
	client    *http.Client
}

// NewChannels makes a Channels whose links lead to publicURL.
func NewChannels(db *change.DB, publicURL string, smtp SMTP) *Channels {
	return &Channels{db: db, publicURL: publicURL, smtp: smtp, client: &http.Client{
		// A redirect could lead off the allowed hosts.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// SendsMail reports whether the portal has an SMTP server.
func (cs *Channels) SendsMail() bool { return cs.smtp.Host != "" }

// ChannelKind is how a channel is reached.
type ChannelKind string

// Every person has an inbox and an email channel.
const (
	ToInbox   ChannelKind = "inbox"
	ToEmail   ChannelKind = "email"
	ToSlack   ChannelKind = "slack"
	ToWebhook ChannelKind = "webhook"
)

// Channel is a place that messages go to. It never has a webhook's address, which is a secret.
type Channel struct {
	ID   int64
	Name string
	Kind ChannelKind
	// Person or Team names its owner. With neither it is the organisation's.
	Person, Team string
	Personal     bool
	// Where is the mailbox, or the webhook's host. It is empty if there is no address.
	Where  string
	Topics []string
	// TriedAt is the last attempt, and Failure its cause, if it failed.
	TriedAt *time.Time
	Failure string
	// Retrying says that the failed batch is not given up.
	Retrying bool
	// Secret signs a webhook. It is set only when it has just been made.
	Secret string
}

// BuiltIn reports whether c is a person's inbox or email, which cannot be removed.
func (c Channel) BuiltIn() bool { return c.Personal && (c.Kind == ToInbox || c.Kind == ToEmail) }

// stored is a channel with its secrets.
type stored struct {
	Channel
	row notifydb.Channel
}

func load(ctx context.Context, db notifydb.DBTX, id, principalID int64) ([]stored, error) {
	rows, err := notifydb.New(db).ListChannels(ctx, id, principalID)
	if err != nil {
		return nil, fmt.Errorf("list channels: %w", err)
	}
	channels := make([]stored, len(rows))
	for i, r := range rows {
		row := r.Channel
		c := Channel{
			ID: row.ID, Name: row.Name, Kind: ChannelKind(row.Kind), Person: r.Person, Team: r.Team, Personal: row.PrincipalID != nil,
			Topics: row.Topics, TriedAt: row.TriedAt, Failure: row.Failure, Retrying: row.Failure != "" && row.Batch != "" && row.Attempts > 0,
		}
		if c.Kind == ToEmail {
			if c.Personal {
				row.Address = r.Email
			}
			c.Where = row.Address
		} else if u, err := url.Parse(row.Address); err == nil {
			c.Where = u.Host
		}
		channels[i] = stored{c, row}
	}
	return channels, nil
}

func list(ctx context.Context, db notifydb.DBTX, principalID int64) ([]Channel, error) {
	all, err := load(ctx, db, 0, principalID)
	channels := make([]Channel, len(all))
	for i, c := range all {
		channels[i] = c.Channel
	}
	return channels, err
}

// find loads a channel that the actor may change: their own, or for an admin a shared one.
func find(ctx context.Context, db notifydb.DBTX, actor access.Actor, id int64) (stored, error) {
	if err := actor.RequireViewer(); err != nil {
		return stored{}, err
	}
	found, err := load(ctx, db, id, 0)
	switch {
	case err != nil:
		return stored{}, err
	case id == 0 || len(found) == 0 || found[0].Personal && change.ID(found[0].row.PrincipalID) != actor.ID:
		return stored{}, problem.New(problem.NotFound, "You have no channel %d.", id)
	case !found[0].Personal:
		return found[0], actor.RequireAdmin()
	}
	return found[0], nil
}

// Mine lists the actor's channels, beginning with the inbox and email.
func (cs *Channels) Mine(ctx context.Context, actor access.Actor) ([]Channel, error) {
	if err := cs.db.Check(ctx, actor, "channel.read", actor.RequireViewer()); err != nil || actor.Kind != access.Person {
		return nil, err
	}
	if err := addBuiltIn(ctx, notifydb.New(cs.db), actor.ID); err != nil {
		return nil, err
	}
	return list(ctx, cs.db, actor.ID)
}

// Shared lists the channels of the organisation and its teams, and people's own that fail.
func (cs *Channels) Shared(ctx context.Context, actor access.Actor) ([]Channel, error) {
	if err := cs.db.Check(ctx, actor, "channel.read", actor.RequireAdmin()); err != nil {
		return nil, err
	}
	return ListShared(ctx, cs.db)
}

// ListShared is Shared without a check.
func ListShared(ctx context.Context, db notifydb.DBTX) ([]Channel, error) { return list(ctx, db, 0) }

func (c Channel) subject() string { return fmt.Sprintf("channel/%d", c.ID) }

// audited is what the audit log may know of a channel.
type audited struct {
	Name       string      `json:"name"`
	Kind       ChannelKind `json:"kind"`
	Team       string      `json:"team,omitempty"`
	Topics     string      `json:"topics"`
	NewAddress bool        `json:"new_address,omitempty"`
}

func (c Channel) audited(newAddress bool) audited {
	return audited{c.Name, c.Kind, c.Team, strings.Join(c.Topics, " "), newAddress}
}
