package insight

import (
	"cmp"
	"context"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// usualSizes are the numbers of GPUs that most bookings ask for.
var usualSizes = []int{1, 2, 4, 8}

// Availability answers "can I have GPUs now?" for one team and duration.
type Availability struct {
	// Team is empty if there is none to book for. No pool has prospects then.
	Team, Duration string
	// Defaults are the actor's. Their data nodes bind the prospects.
	Defaults booking.Defaults
	Pools    []PoolAvailability
}

// PoolAvailability is a pool as it is now, and when it could promise 1, 2, 4 and 8 GPUs.
type PoolAvailability struct {
	Pool
	Prospects []booking.Prospect
	// Closed says why there are no prospects, if the pool is walk-up or kept for others.
	Closed string
}

// Availability asks each pool's planner. An empty team or duration stands for the actor's default.
func (i *Insight) Availability(ctx context.Context, actor access.Actor, team, duration string) (a Availability, err error) {
	bookings := booking.New(i.db)
	if a.Defaults, err = bookings.Defaults(ctx, actor); err != nil {
		return a, err
	}
	length, err := period.ParseDuration(cmp.Or(duration, a.Defaults.Duration))
	if err != nil {
		return a, problem.Field("duration", "%v", err)
	}
	a.Duration = period.FormatDuration(length)
	if a.Team, err = i.teamToAskFor(ctx, actor, cmp.Or(team, a.Defaults.Team)); err != nil {
		return a, err
	}
	pools, err := i.Pools(ctx, actor)
	if err != nil {
		return a, err
	}
	for _, pool := range pools {
		answer := PoolAvailability{Pool: pool}
		if a.Team != "" {
			in := booking.Input{Team: a.Team, Pool: pool.Name, Duration: a.Duration, DataNodes: a.Defaults.DataNodes}
			if answer.Prospects, err = bookings.Prospects(ctx, actor, in, usualSizes); problem.Is(err, problem.Forbidden) {
				answer.Closed = problem.From(err).Message
			} else if err != nil {
				return a, err
			}
		}
		a.Pools = append(a.Pools, answer)
	}
	return a, nil
}

// teamToAskFor checks a team's name. An admin who is in no team asks for the first, as the booking form does.
func (i *Insight) teamToAskFor(ctx context.Context, actor access.Actor, name string) (string, error) {
	if name == "" {
		teams, err := i.org.Teams(ctx, actor)
		if err != nil || len(teams) == 0 || !actor.In(teams[0].ID) {
			return "", err
		}
		return teams[0].Name, nil
	}
	team, err := org.FindTeam(ctx, i.db, name)
	if err != nil {
		return "", err
	}
	return team.Name, i.db.Check(ctx, actor, "booking.quote", actor.RequireMember(team.ID, team.Name))
}
