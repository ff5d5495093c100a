package capacity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/capacitydb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
)

const quarter = 3

// content is what is stored of a forecast.
type content struct {
	GPUs        int               `json:"gpus"`
	Assumptions Assumptions       `json:"assumptions"`
	Deployments []DeploymentInput `json:"deployments"`
	Months      []SavedMonth      `json:"months"`
}

// SavedMonth is what was expected of a month. The tags are stored.
type SavedMonth struct {
	Month    period.Month   `json:"month"`
	GPUHours forecast.Range `json:"gpu_hours"`
	Peak     forecast.Range `json:"peak"`
	// Actual is nil until the month is over, and if its records are not whole.
	Actual *Past `json:"-"`
}

// Held reports whether the demand that came lay in the range.
func (m SavedMonth) Held() bool {
	const rounding = 1e-3
	return m.Actual != nil && m.GPUHours.Low-rounding <= m.Actual.GPUHours && m.Actual.GPUHours <= m.GPUHours.High+rounding
}

// Saved is a forecast as it was, beside what has happened since.
type Saved struct {
	content
	ID             int64
	Pool, Name, By string
	At             time.Time
	// Due is nil once the forecast has been reviewed after its last month.
	Due, ReviewedAt *time.Time
	Note            string
}

// Outcome counts the months that have happened, and those in their range. Miss is their absolute errors as a share of their demand.
func (s Saved) Outcome() (months, held int, miss float64) {
	var off, all float64
	for _, m := range s.Months {
		if m.Actual == nil {
			continue
		}
		if months++; m.Held() {
			held++
		}
		off, all = off+math.Abs(m.GPUHours.Mid-m.Actual.GPUHours), all+m.Actual.GPUHours
	}
	return months, held, off / max(all, 1)
}

// IsDue reports whether its review is.
func (s Saved) IsDue(now time.Time) bool { return s.Due != nil && !s.Due.After(now) }

// listSaved lists them by id or by pool, with what has happened since.
func listSaved(ctx context.Context, q capacitydb.DBTX, id, poolID int64, historyOf historian) ([]Saved, error) {
	settings, err := org.LoadSettings(ctx, q)
	if err != nil {
		return nil, err
	}
	rows, err := capacitydb.New(q).ListSaved(ctx, id, poolID)
	if err != nil {
		return nil, fmt.Errorf("list saved forecasts: %w", err)
	}
	all, byPool := make([]Saved, len(rows)), map[string][]Past{}
	for i, row := range rows {
		s := Saved{ID: row.ID, Pool: row.Pool, Name: row.Name, By: row.SavedBy, At: row.SavedAt, Due: row.ReviewDue, ReviewedAt: row.ReviewedAt, Note: row.ReviewNote}
		if err := json.Unmarshal(row.Content, &s.content); err != nil {
			return nil, fmt.Errorf("decode a saved forecast: %w", err)
		}
		history, loaded := byPool[s.Pool]
		if !loaded {
			pool, err := findStock(ctx, q, s.Pool)
			if err == nil {
				history, err = historyOf(ctx, pool, settings.Zone)
			}
			if err != nil {
				return nil, err
			}
			byPool[s.Pool] = history
		}
		for j, m := range s.Months {
			if k := slices.IndexFunc(history, func(p Past) bool { return p.Month == m.Month && !p.Partial }); k >= 0 {
				s.Months[j].Actual = &history[k]
			}
		}
		all[i] = s
	}
	return all, nil
}

func findSaved(ctx context.Context, q capacitydb.DBTX, id int64, historyOf historian) (Saved, error) {
	found, err := listSaved(ctx, q, id, 0, historyOf)
	if err != nil || id == 0 || len(found) == 0 {
		return Saved{}, cmp.Or[error](err, problem.New(problem.NotFound, "There is no saved forecast %d.", id))
	}
	return found[0], nil
}

// SavedForecasts lists a pool's, or without a name everyone's, newest first.
func (c *Capacity) SavedForecasts(ctx context.Context, actor access.Actor, poolName string) ([]Saved, error) {
	var pool fleet.Pool
	err := c.db.Check(ctx, actor, "forecast.read", actor.RequirePlanner())
	if err == nil && poolName != "" {
		pool, err = fleet.FindPool(ctx, c.db, poolName)
	}
	if err != nil {
		return nil, err
	}
	return listSaved(ctx, c.db, 0, pool.ID, c.keptHistory(c.db.Now()))
}

// SavedForecast returns one.
func (c *Capacity) SavedForecast(ctx context.Context, actor access.Actor, id int64) (Saved, error) {
	if err := c.db.Check(ctx, actor, "forecast.read", actor.RequirePlanner()); err != nil {
		return Saved{}, err
	}
	return findSaved(ctx, c.db, id, c.keptHistory(c.db.Now()))
}

// SaveInput names a forecast to keep.
type SaveInput struct {
	Pool, Name string
	Months     int
}

func savedSubject(id int64) string { return fmt.Sprintf("forecast/%d", id) }

// Save keeps a pool's forecast as it stands now.
func (c *Capacity) Save(ctx context.Context, actor access.Actor, in SaveInput) (Saved, error) {
	return c.save(ctx, actor, actor.RequireAdmin(), in, c.db.Now())
}

// SaveAsOf keeps the forecast that the months before a past time give. It is for simulated sites, so no person may.
func (c *Capacity) SaveAsOf(ctx context.Context, actor access.Actor, in SaveInput, at time.Time) (Saved, error) {
	return c.save(ctx, actor, actor.RequireKind(access.System), in, at)
}

func (c *Capacity) save(ctx context.Context, actor access.Actor, denial error, in SaveInput, at time.Time) (s Saved, err error) {
	err = c.db.Do(ctx, actor, "forecast.save", func(tx *change.Tx) error {
		if err := cmp.Or(denial, checkTitle(in.Name), checkAhead(in.Months)); err != nil {
			return err
		}
		pool, err := findStock(ctx, tx, in.Pool)
		if err != nil {
			return err
		}
		o, err := outlook(ctx, tx, historyAt(tx, at), pool, at, in.Months)
		if err != nil {
			return err
		} else if why := o.Shortfall(); why != "" {
			return problem.New(problem.Conflict, "%s", why)
		}
		kept := o.content()
		encoded, err := json.Marshal(kept)
		if err != nil {
			return fmt.Errorf("encode a forecast: %w", err)
		}
		due, err := nextReview(ctx, tx, kept, at)
		if err != nil {
			return err
		}
		id, err := capacitydb.New(tx).InsertSaved(ctx, capacitydb.InsertSavedParams{
			PoolID: pool.ID, Name: strings.TrimSpace(in.Name), SavedAt: at, SavedBy: actor.Name, Content: encoded, ReviewDue: due,
		})
		if err != nil {
			return fmt.Errorf("store a forecast: %w", err)
		}
		if s, err = findSaved(ctx, tx, id, historyAt(tx, tx.Now())); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: savedSubject(id), After: s.audited()})
	})
	return s, err
}

func (o Outlook) content() content {
	c := content{GPUs: o.Pool.GPUs, Assumptions: o.Assumptions}
	for _, e := range o.Months {
		c.Months = append(c.Months, SavedMonth{Month: e.Month, GPUHours: e.GPUHours, Peak: e.Peak})
	}
	for _, d := range o.Deployments {
		if !d.Begun(o.Months[0].Month) {
			c.Deployments = append(c.Deployments, d.DeploymentInput)
		}
	}
	return c
}

type auditedForecast struct {
	Pool string `json:"pool"`
	Name string `json:"name"`
	Note string `json:"note,omitempty"`
}

func (s Saved) audited() auditedForecast { return auditedForecast{s.Pool, s.Name, s.Note} }

// nextReview is when three more months are over, or the forecast's last; nil if that one is.
func nextReview(ctx context.Context, tx *change.Tx, c content, after time.Time) (*time.Time, error) {
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return nil, err
	}
	current := period.MonthOf(after, settings.Zone)
	left := monthsBetween(current, c.Months[len(c.Months)-1].Month) + 1
	if left <= 0 {
		return nil, nil
	}
	return new(current.Add(min(quarter, left)).In(settings.Zone).From), nil
}

// Review notes that a saved forecast has been set against what happened. The next is due a quarter on.
func (c *Capacity) Review(ctx context.Context, actor access.Actor, id int64, note string) (s Saved, err error) {
	err = c.db.Do(ctx, actor, "forecast.review", func(tx *change.Tx) (err error) {
		if err := cmp.Or(actor.RequireAdmin(), problem.CheckText("note", note)); err != nil {
			return err
		}
		if s, err = findSaved(ctx, tx, id, historyAt(tx, tx.Now())); err != nil {
			return err
		}
		before := s.audited()
		if s.Due, err = nextReview(ctx, tx, s.content, tx.Now()); err != nil {
			return err
		}
		s.ReviewedAt, s.Note = new(tx.Now()), note
		if err := capacitydb.New(tx).ReviewSaved(ctx, capacitydb.ReviewSavedParams{ID: id, ReviewedAt: s.ReviewedAt, ReviewNote: note, ReviewDue: s.Due}); err != nil {
			return fmt.Errorf("store a forecast's review: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: savedSubject(id), Before: before, After: s.audited()})
	})
	return s, err
}

// RemoveSaved drops a saved forecast.
func (c *Capacity) RemoveSaved(ctx context.Context, actor access.Actor, id int64) error {
	return c.db.Do(ctx, actor, "forecast.remove", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		s, err := findSaved(ctx, tx, id, historyAt(tx, tx.Now()))
		if err != nil {
			return err
		}
		if err := capacitydb.New(tx).DeleteSaved(ctx, id); err != nil {
			return fmt.Errorf("remove a saved forecast: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: savedSubject(id), Before: s.audited()})
	})
}

// RemindOfReviews tells the admins of each review that is due, and again each quarter while it is.
func (c *Capacity) RemindOfReviews(ctx context.Context, actor access.Actor) error {
	return c.db.Do(ctx, actor, "forecast.remind", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		due, err := capacitydb.New(tx).MarkReminded(ctx, tx.Now())
		if err != nil {
			return fmt.Errorf("find the forecasts to review: %w", err)
		}
		for _, s := range due {
			if err := notify.SendToAdmins(ctx, tx, notify.Message{
				Kind: "forecast_review", Title: "Review the forecast of " + s.Pool, Link: fmt.Sprintf("/planning/forecast/saved/%d", s.ID),
				Body: "It is time to set “" + s.Name + "” against what happened.",
			}); err != nil {
				return err
			}
		}
		return nil
	})
}
