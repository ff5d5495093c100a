package level

import (
	"context"
	"fmt"
	"math"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/leveldb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// Path is the page of service levels.
const Path = "/planning/levels"

// Alert tells the admins once when a target comes to be missed, and once when it is met again.
// A breach also ends, without a word, when no job at all is recent.
func (l *Levels) Alert(ctx context.Context, actor access.Actor) error {
	return l.db.Do(ctx, actor, "service_level.alert", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		targets, err := Targets(ctx, tx)
		if err != nil || len(targets) == 0 {
			return err
		}
		jobs, err := jobsFor(ctx, tx, targets, tx.Now(), tx.Now())
		if err != nil {
			return err
		}
		for _, target := range targets {
			if err := target.stand(jobs, nil, tx.Now()).announce(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s Standing) announce(ctx context.Context, tx *change.Tx) error {
	status := s.Status()
	if status == TooFew && s.Recent.Jobs > 0 {
		return nil
	}
	s.BreachedAt = nil
	verdict := "is met again"
	if status == Missed {
		s.BreachedAt, verdict = new(tx.Now()), "is missed"
	}
	changed, err := leveldb.New(tx).SetBreach(ctx, s.BreachedAt, s.ID)
	if err != nil {
		return fmt.Errorf("note the breach of %s: %w", s.Name, err)
	}
	if changed == 0 || status == TooFew {
		return nil
	}
	body := fmt.Sprintf("The target is that %s. In the last 7 days %d of %d did, which is %g%%.",
		s.Words(), s.Recent.Met, s.Recent.Jobs, math.Floor(*s.Recent.Percent()*10)/10)
	if err := tx.Audit(ctx, change.Event{Action: "service_level." + string(status), Subject: subject(s.Name), After: body}); err != nil {
		return err
	}
	return notify.SendToAdmins(ctx, tx, notify.Message{
		At: tx.Now(), Kind: "service_level_" + string(status), Title: "The service level " + s.Name + " " + verdict, Body: body, Link: Path,
	})
}
