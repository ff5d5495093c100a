package insight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/berth-gpu/berth/db/searchdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const (
	// mostHits is for each kind.
	mostHits = 6
	// newestSearched is how many bookings are searched by name, besides those that are not over.
	newestSearched = 20_000
)

// Hit is something that a search has found.
type Hit struct {
	// Kind is team, node, person or booking.
	Kind, Title, Detail string
	// Link is a path in the portal.
	Link string
}

// Search finds teams, nodes, people and bookings by a part of their name, a
// booking also by its number, a node by a GPU's UUID, and a person by a Unix name.
func (i *Insight) Search(ctx context.Context, actor access.Actor, text string) (hits []Hit, err error) {
	text = strings.TrimSpace(text)
	if err := cmp.Or(i.db.Check(ctx, actor, "search", actor.RequireViewer()), problem.CheckText("q", text)); err != nil || text == "" {
		return nil, err
	}
	id, _ := strconv.ParseInt(strings.TrimPrefix(text, "#"), 10, 64)
	q := searchdb.New(i.db)
	teams, teamsErr := q.Teams(ctx, text, mostHits)
	nodes, nodesErr := q.Nodes(ctx, text, mostHits)
	people, peopleErr := q.People(ctx, text, mostHits)
	bookings, err := q.Bookings(ctx, searchdb.BookingsParams{ID: id, Text: text, Newest: newestSearched, ReaderID: actor.ID, Most: mostHits})
	if err := errors.Join(teamsErr, nodesErr, peopleErr, err); err != nil {
		return nil, fmt.Errorf("search: %w", err)
	}
	for _, team := range teams {
		hits = append(hits, Hit{Kind: "team", Title: team, Link: "/teams/" + url.PathEscape(team)})
	}
	for _, node := range nodes {
		hits = append(hits, Hit{Kind: "node", Title: node.Name, Detail: fmt.Sprintf("%d × GPU", node.GPUs), Link: "/fleet/" + url.PathEscape(node.Name)})
	}
	for _, person := range people {
		hits = append(hits, Hit{Kind: "person", Title: person.Name, Detail: "Their bookings", Link: fmt.Sprint("/bookings?owner=", person.ID)})
	}
	for _, b := range bookings {
		hit := Hit{
			Kind: "booking", Title: schedule.Title(b.ID, b.Name), Link: schedule.Link(b.ID),
			Detail: fmt.Sprintf("%d × %s for %s, %s", b.GPUs, b.Pool, b.Owner, strings.ReplaceAll(b.State, "_", " ")),
		}
		if b.ID == id {
			hits = append([]Hit{hit}, hits...)
		} else {
			hits = append(hits, hit)
		}
	}
	return hits, nil
}
