package notify

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/notifydb"
)

// Send tells a person, wherever they have chosen. Automation has no channels, and gets nothing.
// Nothing leaves the portal unless the transaction commits.
func Send(ctx context.Context, tx *change.Tx, principalID int64, m Message) error {
	if err := sendToEach(ctx, tx, m, principalID); err != nil || m.TeamID == 0 {
		return err
	}
	return share(ctx, tx, principalID, m)
}

// SendToAdmins tells every admin who has signed in, and the organisation's channels.
func SendToAdmins(ctx context.Context, tx *change.Tx, m Message) error {
	ids, err := notifydb.New(tx).Admins(ctx)
	if err != nil {
		return fmt.Errorf("list the admins: %w", err)
	}
	if err := sendToEach(ctx, tx, m, ids...); err != nil {
		return err
	}
	return share(ctx, tx, 0, m)
}

// SendToOrganisation tells the organisation's channels, and no person.
func SendToOrganisation(ctx context.Context, tx *change.Tx, m Message) error {
	return share(ctx, tx, 0, m)
}

// SendToLeads tells a team's leads, and its channels. Budgets and approvals
// need someone to act, so without a lead they go to the admins.
func SendToLeads(ctx context.Context, tx *change.Tx, teamID int64, m Message) error {
	m.TeamID = teamID
	ids, err := notifydb.New(tx).Leads(ctx, teamID)
	if err != nil {
		return fmt.Errorf("list the leads: %w", err)
	}
	if topic := TopicOf(m.Kind); len(ids) == 0 && (topic == "budget" || topic == "approval") {
		return SendToAdmins(ctx, tx, m)
	}
	if err := sendToEach(ctx, tx, m, ids...); err != nil {
		return err
	}
	return share(ctx, tx, 0, m)
}

func sendToEach(ctx context.Context, tx *change.Tx, m Message, principalIDs ...int64) error {
	q := notifydb.New(tx)
	for _, id := range principalIDs {
		if err := putInInbox(ctx, q, id, m); err != nil {
			return err
		}
		if err := addBuiltIn(ctx, q, id); err != nil {
			return err
		}
		if err := q.QueueForPerson(ctx, notifydb.QueueForPersonParams{
			PrincipalID: id, Topic: TopicOf(m.Kind), Now: tx.Now(), StaleAt: m.StaleAt, At: m.At, Kind: m.Kind, Title: m.Title, Body: m.Body, Link: m.Link,
		}); err != nil {
			return fmt.Errorf("queue a message: %w", err)
		}
	}
	return nil
}

func putInInbox(ctx context.Context, q *notifydb.Queries, principalID int64, m Message) error {
	if err := q.InsertMessage(ctx, notifydb.InsertMessageParams{
		PrincipalID: principalID, Topic: TopicOf(m.Kind), At: m.At, Kind: m.Kind, Title: m.Title, Body: m.Body, Link: m.Link,
	}); err != nil {
		return fmt.Errorf("store a message: %w", err)
	}
	return nil
}

// addBuiltIn gives a person their inbox and email channels, when these are first needed.
func addBuiltIn(ctx context.Context, q *notifydb.Queries, principalID int64) error {
	if err := q.AddBuiltInChannels(ctx, allTopics, usualTopics, principalID); err != nil {
		return fmt.Errorf("add a person's channels: %w", err)
	}
	return nil
}

func share(ctx context.Context, tx *change.Tx, principalID int64, m Message) error {
	if err := notifydb.New(tx).QueueForShared(ctx, notifydb.QueueForSharedParams{
		PrincipalID: principalID, TeamID: m.TeamID, Topic: TopicOf(m.Kind), Now: tx.Now(), StaleAt: m.StaleAt,
		At: m.At, Kind: m.Kind, Title: m.Title, Body: m.Body, Link: m.Link, Data: m.Data,
	}); err != nil {
		return fmt.Errorf("queue a shared message: %w", err)
	}
	return nil
}
