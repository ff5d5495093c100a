package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

const (
	maxAddress     = 2000
	maxOwnWebhooks = 5
	secretPrefix   = "whsec_"
)

// ChannelInput describes a channel.
type ChannelInput struct {
	// Shared makes it the organisation's, and Team a team's. With neither it is the actor's own.
	Shared bool
	Team   string

	Name, Address string
	Kind          ChannelKind
	// Topics is nil for those that go by email by default.
	Topics *[]string
}

// Edit changes a channel. What is empty or nil stays.
type Edit struct {
	ID      int64
	Address string
	Topics  *[]string
}

// Create adds a channel.
func (cs *Channels) Create(ctx context.Context, actor access.Actor, in ChannelInput) (made Channel, err error) {
	err = cs.db.Do(ctx, actor, "channel.create", func(tx *change.Tx) error {
		row, err := in.owner(ctx, tx)
		if err != nil {
			return err
		}
		if in.Address == "" {
			return problem.Field("address", "is required")
		}
		made, err = insert(ctx, tx, row, in)
		return err
	})
	return made, err
}

// PutShared creates or updates the shared channel of that team and name. It needs
// no address, since an exported file has none; the channel is silent until it gets one.
func PutShared(ctx context.Context, tx *change.Tx, in ChannelInput) (change.Outcome, error) {
	in.Shared = true
	row, err := in.owner(ctx, tx)
	if err != nil {
		return change.Unchanged, err
	}
	id, err := notifydb.New(tx).FindSharedChannel(ctx, change.ID(row.TeamID), in.Name)
	if change.IsMissing(err) {
		_, err = insert(ctx, tx, row, in)
		return change.Created, err
	} else if err != nil {
		return change.Unchanged, fmt.Errorf("find a channel: %w", err)
	}
	c, err := find(ctx, tx, tx.Actor, id)
	if err != nil {
		return change.Unchanged, err
	}
	if in.Kind != "" && in.Kind != c.Kind {
		return change.Unchanged, problem.Field("kind", "cannot change from %s; remove the channel first", c.Kind)
	}
	return update(ctx, tx, c, Edit{Address: in.Address, Topics: in.Topics})
}

// owner checks that the actor may add such a channel, and begins its row.
func (in ChannelInput) owner(ctx context.Context, tx *change.Tx) (row notifydb.InsertChannelParams, err error) {
	if in.Shared || in.Team != "" {
		if err := tx.Actor.RequireAdmin(); err != nil || in.Team == "" {
			return row, err
		}
		team, err := org.FindTeam(ctx, tx, in.Team)
		row.TeamID = &team.ID
		return row, err
	}
	if err := tx.Actor.RequireKind(access.Person); err != nil {
		return row, err
	}
	if in.Kind != ToSlack && in.Kind != ToWebhook {
		return row, problem.Field("kind", "must be slack or webhook")
	}
	if err := addBuiltIn(ctx, notifydb.New(tx), tx.Actor.ID); err != nil {
		return row, err
	}
	own, err := list(ctx, tx, tx.Actor.ID)
	if len(slices.DeleteFunc(own, Channel.BuiltIn)) >= maxOwnWebhooks {
		return row, problem.New(problem.Conflict, "You have %d webhooks, which is the most. Remove one first.", maxOwnWebhooks)
	}
	row.PrincipalID = &tx.Actor.ID
	return row, err
}

func insert(ctx context.Context, tx *change.Tx, row notifydb.InsertChannelParams, in ChannelInput) (Channel, error) {
	if in.Kind != ToEmail && in.Kind != ToSlack && in.Kind != ToWebhook {
		return Channel{}, problem.Field("kind", "must be email, slack or webhook")
	}
	if strings.Contains(in.Name, "://") {
		return Channel{}, problem.Field("name", "cannot be an address")
	}
	topics, err := checkTopics(*cmp.Or(in.Topics, &usualTopics))
	if err := cmp.Or(problem.CheckName("name", in.Name), checkAddress(ctx, tx, in.Kind, in.Address, row.PrincipalID != nil), err); err != nil {
		return Channel{}, err
	}
	row.Name, row.Kind, row.Address, row.Topics = in.Name, string(in.Kind), in.Address, topics
	if in.Kind == ToWebhook {
		row.Secret = newSecret()
	}
	id, err := notifydb.New(tx).InsertChannel(ctx, row)
	if change.IsDuplicate(err) {
		return Channel{}, problem.Field("name", "is taken by another channel")
	} else if err != nil {
		return Channel{}, fmt.Errorf("store a channel: %w", err)
	}
	c, err := find(ctx, tx, tx.Actor, id)
	if err != nil {
		return Channel{}, err
	}
	c.Secret = row.Secret
	return c.Channel, tx.Audit(ctx, change.Event{Action: "channel.create", Subject: c.subject(), After: c.audited(false)})
}

// checkAddress accepts an empty address, and never quotes a bad one.
func checkAddress(ctx context.Context, tx *change.Tx, kind ChannelKind, address string, personal bool) error {
	switch {
	case address == "":
		return nil
	case len(address) > maxAddress:
		return problem.Field("address", "is longer than %d characters", maxAddress)
	case personal && (kind == ToEmail || kind == ToInbox):
		return problem.Field("address", "cannot be set for your inbox or your email, which is the one that you sign in with")
	case kind == ToEmail:
		if parsed, err := mail.ParseAddress(address); err != nil || parsed.Address != address {
			return problem.Field("address", "must be one email address, such as gpus@example.org")
		}
		return nil
	}
	if u, err := url.Parse(address); err != nil || schemePorts[u.Scheme] == "" || u.Hostname() == "" || u.User != nil {
		return problem.Field("address", "must be a URL that begins with https:// or http://, without a user name")
	}
	hosts, err := ListHosts(ctx, tx)
	switch {
	case err != nil || !personal || hosts.Allow(address):
		return err
	case len(hosts) == 0:
		return problem.Field("address", "must be on a host that an admin allows, and there is none yet")
	}
	return problem.Field("address", "must be on a host that an admin allows: %s", strings.Join(hosts, ", "))
}

// Update makes all of the edits, or none.
func (cs *Channels) Update(ctx context.Context, actor access.Actor, edits ...Edit) error {
	return cs.db.Do(ctx, actor, "channel.update", func(tx *change.Tx) error {
		for _, edit := range edits {
			c, err := find(ctx, tx, actor, edit.ID)
			if err != nil {
				return err
			}
			if _, err := update(ctx, tx, c, edit); err != nil {
				return err
			}
		}
		return nil
	})
}

// SetAddress is an Update for which the address is required.
func (cs *Channels) SetAddress(ctx context.Context, actor access.Actor, id int64, address string) error {
	if address == "" {
		return problem.Field("address", "is required")
	}
	return cs.Update(ctx, actor, Edit{ID: id, Address: address})
}

func update(ctx context.Context, tx *change.Tx, c stored, edit Edit) (change.Outcome, error) {
	topics, err := checkTopics(*cmp.Or(edit.Topics, &c.Topics))
	if err := cmp.Or(err, checkAddress(ctx, tx, c.Kind, edit.Address, c.Personal)); err != nil {
		return change.Unchanged, err
	}
	address := cmp.Or(edit.Address, c.row.Address)
	if address == c.row.Address && slices.Equal(topics, c.Topics) {
		return change.Unchanged, nil
	}
	before, newAddress := c.audited(false), address != c.row.Address
	if c.Topics = topics; c.BuiltIn() {
		address = ""
	}
	if err := notifydb.New(tx).UpdateChannel(ctx, address, topics, c.ID); err != nil {
		return change.Unchanged, fmt.Errorf("store a channel: %w", err)
	}
	return change.Updated, tx.Audit(ctx, change.Event{Action: "channel.update", Subject: c.subject(), Before: before, After: c.audited(newAddress)})
}

// Remove drops a channel, and what waits for it.
func (cs *Channels) Remove(ctx context.Context, actor access.Actor, id int64) error {
	return cs.db.Do(ctx, actor, "channel.remove", func(tx *change.Tx) error {
		c, err := find(ctx, tx, actor, id)
		if err != nil {
			return err
		}
		if c.BuiltIn() {
			return problem.New(problem.Conflict, "Your inbox and email cannot be removed. Turn their topics off instead.")
		}
		if err := notifydb.New(tx).DeleteChannel(ctx, id); err != nil {
			return fmt.Errorf("remove a channel: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: c.subject(), Before: c.audited(false)})
	})
}

// RenewSecret gives a signed webhook a new secret, in place of the old one.
func (cs *Channels) RenewSecret(ctx context.Context, actor access.Actor, id int64) (Channel, error) {
	var c stored
	err := cs.db.Do(ctx, actor, "channel.renew_secret", func(tx *change.Tx) (err error) {
		if c, err = find(ctx, tx, actor, id); err != nil {
			return err
		}
		if c.Kind != ToWebhook {
			return problem.New(problem.Conflict, "Only a signed webhook has a secret.")
		}
		c.Secret = newSecret()
		if err := notifydb.New(tx).SetChannelSecret(ctx, c.Secret, id); err != nil {
			return fmt.Errorf("store a secret: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: c.subject()})
	})
	if err != nil {
		return Channel{}, err
	}
	return c.Channel, nil
}

func newSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}
