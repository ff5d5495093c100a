// Package answer keeps what a large site's reports came to, so that a page need not wait for them.
// Only a caller who accepts a kept answer is given one, and is told its time.
package answer

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/berth-gpu/berth/db/answerdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
)

// A site with this many GPUs, or bookings, is large. A smaller one works out every report when it is asked.
const (
	LargeGPUs     = 400
	LargeBookings = 40_000
)

const (
	// RenewEvery is how often the sweep looks for answers that are due.
	RenewEvery = 5 * time.Minute
	// An answer is due a little early, so as not to miss its round by a second, and outlasts one round that fails.
	early, grace = time.Minute, 2 * RenewEvery
)

// Kind is a report whose answers are kept.
type Kind struct {
	Name string
	// Every is how often it is worked out anew.
	Every time.Duration
}

type (
	termsKey struct{}
	// terms are those on which a caller takes kept answers.
	terms struct {
		// oldest is the age from which an answer will not do.
		oldest func(Kind) time.Duration
		asOf   *time.Time
	}
)

// Accept lets the reports that are run with the context be kept ones. It sets asOf to the time of the oldest, if there is any.
func Accept(ctx context.Context, asOf *time.Time) context.Context {
	return context.WithValue(ctx, termsKey{}, terms{func(k Kind) time.Duration { return k.Every + grace }, asOf})
}

// Afresh has the reports that are run with the context worked out now, and kept.
func Afresh(ctx context.Context) context.Context {
	return context.WithValue(ctx, termsKey{}, terms{func(Kind) time.Duration { return 0 }, new(time.Time)})
}

// build keeps apart the answers of portals whose reports may differ in shape or meaning.
var build = sync.OnceValue(func() string {
	if info, known := debug.ReadBuildInfo(); known {
		return info.Main.Version
	}
	return ""
})

// Get returns the kept answer to a question if the caller accepts one, and else what work comes to.
// An answer is shared by all readers, so work must not depend on who asks. Both types must survive JSON.
func Get[Question, Answer any](ctx context.Context, db *change.DB, kind Kind, question Question, work func() (Answer, error)) (answer Answer, err error) {
	t, accepted := ctx.Value(termsKey{}).(terms)
	if !accepted {
		return work()
	}
	q, now := answerdb.New(db), db.Now()
	site, err := q.Site(ctx, LargeGPUs, LargeBookings)
	if err != nil {
		return answer, fmt.Errorf("size up the site: %w", err)
	}
	if !site.Large {
		return work()
	}
	asked, err := json.Marshal(question)
	if err != nil {
		return answer, fmt.Errorf("encode a question about %s: %w", kind.Name, err)
	}
	key := fmt.Sprintf("%s %s %s", build(), kind.Name, asked)
	if kept, err := q.Answer(ctx, key, site.Changes, now.Add(-t.oldest(kind))); err != nil && !change.IsMissing(err) {
		return answer, fmt.Errorf("load the kept %s: %w", kind.Name, err)
	} else if err == nil && json.Unmarshal(kept.Content, &answer) == nil {
		if t.asOf.IsZero() || kept.AsOf.Before(*t.asOf) {
			*t.asOf = kept.AsOf
		}
		return answer, nil
	}
	if answer, err = work(); err != nil {
		return answer, err
	}
	row := answerdb.PutAnswerParams{Question: key, Changes: site.Changes, AsOf: now, ExpiresAt: now.Add(kind.Every + grace)}
	if row.Content, err = json.Marshal(answer); err == nil {
		err = q.PutAnswer(ctx, row)
	}
	if err != nil {
		return answer, fmt.Errorf("keep the %s: %w", kind.Name, err)
	}
	return answer, nil
}

// Answers has the sweep's operation.
type Answers struct{ db *change.DB }

// New makes an Answers.
func New(db *change.DB) *Answers { return &Answers{db: db} }

// Renew drops the answers that have expired. On a large site it then calls ask, whose reports are worked out and kept if they are due.
func (a *Answers) Renew(ctx context.Context, actor access.Actor, ask func(context.Context) error) error {
	if err := a.db.Check(ctx, actor, "answer.renew", actor.RequireAdmin()); err != nil {
		return err
	}
	q := answerdb.New(a.db)
	if err := q.DropExpired(ctx, a.db.Now()); err != nil {
		return fmt.Errorf("drop old answers: %w", err)
	}
	site, err := q.Site(ctx, LargeGPUs, LargeBookings)
	if err != nil {
		return fmt.Errorf("size up the site: %w", err)
	}
	if !site.Large {
		return nil
	}
	return ask(context.WithValue(ctx, termsKey{}, terms{func(k Kind) time.Duration { return k.Every - early }, new(time.Time)}))
}
