package elastic

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/elasticdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// Decision is a change in the nodes wanted, or in a node's state, with its inputs.
// The audit log and the webhook carry it as it is.
type Decision struct {
	ID     int64     `json:"-"`
	At     time.Time `json:"at"`
	Pool   string    `json:"pool"`
	Was    int       `json:"wanted_before"`
	Wanted int       `json:"wanted"`
	// Serving and Removable are as the decision leaves them.
	Serving   int      `json:"serving"`
	Removable []string `json:"removable"`
	Moves     []Move   `json:"moves"`
	Demand    Demand   `json:"demand"`
	Policy    Input    `json:"policy"`
}

// Move is a node's coming into a state.
type Move struct {
	Node string `json:"node"`
	To   State  `json:"to"`
}

var moveWords = []struct {
	to    State
	words string
}{
	{Draining, "Draining"}, {Removable, "Offered for removal"}, {Recalled, "Recalled"},
	{InService, "Back in service"}, {Leaving, "Being removed"}, {Retired, "Retired"},
}

// Text says what was decided.
func (d Decision) Text() string {
	var parts []string
	switch {
	case d.Wanted != d.Was:
		parts = append(parts, fmt.Sprintf("Nodes wanted: %d, from %d.", d.Wanted, d.Was))
	case len(d.Moves) == 0:
		parts = append(parts, fmt.Sprintf("Nodes wanted: %d.", d.Wanted))
	}
	for _, kind := range moveWords {
		var nodes []string
		for _, m := range d.Moves {
			if m.To == kind.to {
				nodes = append(nodes, m.Node)
			}
		}
		if len(nodes) > 0 {
			parts = append(parts, kind.words+": "+strings.Join(nodes, ", ")+".")
		}
	}
	return strings.Join(parts, " ")
}

// URL is the page of an elastic pool.
func URL(pool string) string { return Path + "?" + url.Values{"pool": {pool}}.Encode() }

// record stores, audits and announces what the round has decided.
func (r *round) record(ctx context.Context, was int) error {
	d := Decision{
		At: r.tx.Now(), Pool: r.Name, Was: was, Wanted: r.Wanted, Serving: r.Serving(), Removable: r.Named(Removable),
		Moves: []Move{}, Demand: r.Demand, Policy: r.Policy.Input(),
	}
	for _, m := range r.moves {
		// An empty node is drained and offered in one go, and only where it ends up is news.
		d.Moves = append(slices.DeleteFunc(d.Moves, func(earlier Move) bool { return earlier.Node == m.Node }), m)
	}
	encoded, err := json.Marshal(d)
	if err != nil {
		return fmt.Errorf("encode a decision: %w", err)
	}
	if err := elasticdb.New(r.tx).InsertDecision(ctx, r.ID, encoded); err != nil {
		return fmt.Errorf("store a decision: %w", err)
	}
	if err := r.tx.Audit(ctx, change.Event{Action: "elastic.decide", Subject: subject(r.Name), After: d}); err != nil {
		return err
	}
	return notify.SendToOrganisation(ctx, r.tx, notify.Message{
		At: d.At, Kind: "elastic_decision", Title: "Pool " + r.Name, Body: d.Text(), Link: URL(r.Name), Data: encoded,
	})
}

// Decisions returns up to limit of a pool's decisions, newest first, from below the
// id before (zero for the newest). If there are more, next is where they begin.
func (e *Elastic) Decisions(ctx context.Context, actor access.Actor, poolName string, before int64, limit int) (page []Decision, next int64, err error) {
	if err := e.db.Check(ctx, actor, "elastic.decisions", actor.RequirePlanner()); err != nil {
		return nil, 0, err
	}
	id, err := findPool(ctx, e.db, poolName)
	if err != nil {
		return nil, 0, err
	}
	rows, err := elasticdb.New(e.db).Decisions(ctx, id, before, int64(limit)+1)
	if err != nil {
		return nil, 0, fmt.Errorf("list decisions: %w", err)
	}
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].ID
	}
	page = make([]Decision, len(rows))
	for i, row := range rows {
		page[i].ID = row.ID
		if err := json.Unmarshal(row.Decision, &page[i]); err != nil {
			return nil, 0, fmt.Errorf("read decision %d: %w", row.ID, err)
		}
	}
	return page, next, nil
}
