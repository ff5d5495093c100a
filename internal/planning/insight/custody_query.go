package insight

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/custodydb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// usualCustody is how far a query without a beginning looks back.
const usualCustody = 7 * 24 * time.Hour

// CustodyQuery names at least one of a GPU, a node, a person and a team. Several narrow the answer.
type CustodyQuery struct {
	GPUUUID, Node string
	// Person is the name, email or Unix name of a person or a service account, or such as principal/7.
	Person, Team string
	// To is cut at now, its default. From is by default a week before it.
	From, To *time.Time
}

// Empty reports whether the query asks about nothing.
func (q CustodyQuery) Empty() bool { return q.GPUUUID+q.Node+q.Person+q.Team == "" }

func (q CustodyQuery) interval(now time.Time) (period.Interval, error) {
	to := now
	if q.To != nil && q.To.Before(now) {
		to = q.To.Truncate(time.Second)
	}
	from := cmp.Or(q.From, new(to.Add(-usualCustody))).Truncate(time.Second)
	switch {
	case !from.Before(now):
		return period.Interval{}, problem.Field("from", "must be in the past")
	case !from.Before(to):
		return period.Interval{}, problem.Field("to", "must be after the beginning")
	}
	return period.Interval{From: from, To: to}, nil
}

func (q CustodyQuery) resolve(ctx context.Context, tx pgx.Tx) (scope custodyScope, err error) {
	if q.Empty() {
		return scope, problem.Field("gpu_uuid", "is required, unless a node, a person or a team is given")
	}
	if err := cmp.Or(problem.CheckText("gpu_uuid", q.GPUUUID), problem.CheckText("node", q.Node), problem.CheckText("person", q.Person),
		problem.CheckText("team", q.Team)); err != nil {
		return scope, err
	}
	db := custodydb.New(tx)
	if scope.GPUID, err = idByName(ctx, "gpu_uuid", "GPU", q.GPUUUID, db.FindGPU); err != nil {
		return scope, err
	}
	if scope.NodeID, err = idByName(ctx, "node", "node", q.Node, db.FindNode); err != nil {
		return scope, err
	}
	if scope.PersonID, err = principalByName(ctx, db, q.Person); err != nil {
		return scope, err
	}
	if q.Team != "" {
		team, err := org.FindTeam(ctx, tx, q.Team)
		if err != nil {
			return scope, err
		}
		scope.TeamID = team.ID
	}
	if q.Person+q.Team != "" {
		if scope.UnixNames, err = db.UnixNames(ctx, scope.PersonID, scope.TeamID); err != nil {
			return scope, fmt.Errorf("list Unix names: %w", err)
		}
	}
	return scope, nil
}

// idByName is zero for an empty name.
func idByName(ctx context.Context, field, noun, name string, find func(context.Context, string) (int64, error)) (int64, error) {
	if name == "" {
		return 0, nil
	}
	id, err := find(ctx, name)
	if change.IsMissing(err) {
		return 0, problem.Field(field, "there has never been a %s %.70q", noun, name)
	} else if err != nil {
		return 0, fmt.Errorf("look up a %s: %w", noun, err)
	}
	return id, nil
}

// principalByName is zero for an empty name. It does not guess among namesakes.
func principalByName(ctx context.Context, db *custodydb.Queries, who string) (int64, error) {
	if who == "" {
		return 0, nil
	}
	ids, err := db.FindPrincipals(ctx, who)
	switch {
	case err != nil:
		return 0, fmt.Errorf("look up a person: %w", err)
	case len(ids) == 0:
		return 0, problem.Field("person", "nobody has the name, email or Unix name %.70q", who)
	case len(ids) == 1:
		return ids[0], nil
	}
	subjects := make([]string, len(ids))
	for i, id := range ids {
		subjects[i] = org.PrincipalSubject(id)
	}
	return 0, problem.Field("person", "several are called %.70q; give an email, or one of %s", who, strings.Join(subjects, ", "))
}
