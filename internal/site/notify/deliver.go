package notify

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
)

// Queue is the job queue of deliveries. It is apart, so that slow receivers cannot hold the sweeps up.
const Queue = "messages"

// The portal's pages about channels.
const (
	MessagesPath = "/preferences/messages"
	ChannelsPath = "/admin/channels"
)

const (
	// A batch goes when nothing has joined it for quietFor, or its first message has waited gatherFor.
	quietFor, gatherFor = 5 * time.Second, 30 * time.Second
	maxBatch            = 1000
	sendTimeout         = 15 * time.Second
	maxAttempts         = 12
	// The portal's own waits stop growing at longestBackoff, and a receiver's at longestWait.
	longestBackoff, longestWait = 15 * time.Minute, time.Hour
	// lostAfter is more than all attempts can take, so a batch that old has lost its job.
	lostAfter = (maxAttempts + 1) * longestWait
)

// momentary are the kinds of message that are of use only at the time. Those that the portal
// comes to an hour late, after downtime, stay in the inbox and go out on no channel.
var momentary = []string{"promised", "moved_up", "relocated", "started", "borrowed", "turned_firm", "noticed", "reprieved", "ended"}

// batch is what goes out as one message. Its id stays the same over retries.
type batch struct {
	id       string
	messages []notifydb.Outbox
}

// failure says why a batch did not go through, in the portal's own words:
// those of a library or a receiver may hold the address.
type failure struct {
	cause     string
	permanent bool
	// wait is what the receiver asked for.
	wait time.Duration
}

type deliverJob struct{ task.Deliver }

func (deliverJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: Queue} }

// Dispatch gathers what waits for each channel into a batch, and enqueues its
// delivery. A channel has one batch at a time, which keeps its messages in order.
func (cs *Channels) Dispatch(ctx context.Context, actor access.Actor) error {
	return cs.db.Do(ctx, actor, "channel.dispatch", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		q, now := notifydb.New(tx), tx.Now()
		if !cs.SendsMail() {
			if err := q.DropQueuedEmail(ctx); err != nil {
				return fmt.Errorf("drop email that cannot be sent: %w", err)
			}
		}
		if err := q.DropBelated(ctx, momentary); err != nil {
			return fmt.Errorf("drop belated messages: %w", err)
		}
		due, err := q.DueChannels(ctx, now.Add(-lostAfter), now.Add(-quietFor), now.Add(-gatherFor))
		if err != nil {
			return fmt.Errorf("find channels with waiting messages: %w", err)
		}
		for _, id := range due {
			job := task.Deliver{ChannelID: id, Batch: newBatchID()}
			if err := q.StartBatch(ctx, notifydb.StartBatchParams{ID: id, Batch: job.Batch, Now: now, RowLimit: maxBatch}); err != nil {
				return fmt.Errorf("start a batch: %w", err)
			}
			if err := tx.Enqueue(ctx, deliverJob{job}, time.Time{}); err != nil {
				return err
			}
		}
		return nil
	})
}

func newBatchID() string { return "msg_" + rand.Text() }

// Deliver makes one attempt at a batch, and says when to make the next: zero if it went
// through or is given up. A receiver's failure is recorded on the channel, and is no error.
func (cs *Channels) Deliver(ctx context.Context, actor access.Actor, job task.Deliver) (again time.Duration, err error) {
	if err := cs.db.Check(ctx, actor, "channel.deliver", actor.RequireAdmin()); err != nil {
		return 0, err
	}
	found, err := load(ctx, cs.db, job.ChannelID, 0)
	if err != nil || len(found) == 0 || found[0].row.Batch != job.Batch {
		return 0, err
	}
	c, q := found[0], notifydb.New(cs.db)
	messages, err := q.ListBatch(ctx, c.ID, cs.db.Now())
	if err != nil {
		return 0, fmt.Errorf("load a batch: %w", err)
	}
	if len(messages) == 0 {
		return 0, q.FinishBatch(ctx, c.ID, job.Batch)
	}
	failed, err := cs.send(ctx, c, batch{job.Batch, messages})
	if err != nil {
		return 0, err
	}
	if failed.cause != "" && !failed.permanent && c.row.Attempts+1 < maxAttempts {
		again = max(min(time.Second<<(2*c.row.Attempts), longestBackoff), min(failed.wait, longestWait))
	}
	// What has been sent is recorded even if the portal is stopping, or it would be sent again.
	ctx = context.WithoutCancel(ctx)
	return again, cs.db.Do(ctx, actor, "channel.deliver", func(tx *change.Tx) error { return record(ctx, tx, c, failed.cause, again > 0) })
}

func record(ctx context.Context, tx *change.Tx, c stored, cause string, retrying bool) error {
	q, gaveUp := notifydb.New(tx), cause != "" && !retrying
	if err := q.RecordOutcome(ctx, notifydb.RecordOutcomeParams{ID: c.ID, Now: tx.Now(), Failure: cause, GaveUp: gaveUp}); err != nil {
		return fmt.Errorf("record a delivery: %w", err)
	}
	if retrying {
		return q.CountAttempt(ctx, c.ID)
	}
	if err := q.FinishBatch(ctx, c.ID, c.row.Batch); err != nil || !gaveUp {
		return err
	}
	if err := tx.Audit(ctx, change.Event{Action: "channel.failed", Subject: c.subject(), After: cause}); err != nil || c.row.GaveUp {
		return err
	}
	return tellOfFailure(ctx, tx, c, cause)
}

// tellOfFailure uses only the inbox, so that one failure cannot cause the next.
func tellOfFailure(ctx context.Context, tx *change.Tx, c stored, cause string) error {
	q := notifydb.New(tx)
	m := Message{At: tx.Now(), Kind: "channel_failed", Title: "The channel " + c.Name + " gets no messages", Body: cause, Link: MessagesPath}
	if c.Personal {
		return putInInbox(ctx, q, *c.row.PrincipalID, m)
	}
	m.Link = ChannelsPath
	admins, err := q.Admins(ctx)
	for i := 0; i < len(admins) && err == nil; i++ {
		err = putInInbox(ctx, q, admins[i], m)
	}
	return err
}

// send returns the zero failure if the batch went through.
func (cs *Channels) send(ctx context.Context, c stored, b batch) (failure, error) {
	hosts, err := ListHosts(ctx, cs.db)
	if err != nil {
		return failure{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	switch {
	case c.row.Address == "":
		return failure{cause: "It has no address.", permanent: true}, nil
	case c.Kind == ToEmail:
		return cs.mail(ctx, c, b), nil
	case c.Personal && !hosts.Allow(c.row.Address):
		return failure{cause: "Its host is no longer allowed.", permanent: true}, nil
	}
	return cs.post(ctx, c, b)
}

// Test sends a message through a channel at once and without retries. If it does not go through, the problem says why.
func (cs *Channels) Test(ctx context.Context, actor access.Actor, id int64) error {
	c, err := find(ctx, cs.db, actor, id)
	if err == nil {
		// The message goes out before the transaction, which would check this too late.
		err = actor.RequireScope("channel.test")
	}
	if err != nil {
		return cs.db.Check(ctx, actor, "channel.test", err)
	}
	if c.Kind == ToEmail && !cs.SendsMail() {
		return problem.New(problem.Conflict, noSMTP)
	}
	if c.Kind == ToInbox {
		return problem.New(problem.Conflict, "The inbox needs no test.")
	}
	m := notifydb.Outbox{At: cs.db.Now(), Kind: "test", Title: "A test from Berth", Body: "The channel " + c.Name + " works. " + actor.Name + " asked for this test.", Link: c.path()}
	failed, err := cs.send(ctx, c, batch{newBatchID(), []notifydb.Outbox{m}})
	if err != nil {
		return err
	}
	if err := cs.db.Do(ctx, actor, "channel.test", func(tx *change.Tx) error {
		if err := notifydb.New(tx).RecordOutcome(ctx, notifydb.RecordOutcomeParams{ID: id, Now: tx.Now(), Failure: failed.cause}); err != nil {
			return fmt.Errorf("record a test: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: c.subject(), After: failed.cause})
	}); err != nil || failed.cause == "" {
		return err
	}
	return problem.New(problem.Conflict, "The test did not reach %s. %s", c.Name, failed.cause)
}

// path is the page on which c is kept.
func (c Channel) path() string {
	if c.Personal {
		return MessagesPath
	}
	return ChannelsPath
}
