package booking

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

const (
	// startGrace is how far in the past a start may lie and still mean now.
	startGrace = 5 * time.Minute
	// furthestStart catches a mistyped year.
	furthestStart = 10 * 365 * 24 * time.Hour
)

// Input asks for a booking or a quote. Problems name its fields as the API does.
type Input struct {
	Team     string `json:"team"`
	Pool     string `json:"pool"`
	GPUs     int    `json:"gpus"`
	Duration string `json:"duration"`
	// Start is nil for as soon as possible.
	Start         *time.Time     `json:"start,omitempty"`
	Class         string         `json:"class,omitempty"`
	Interruptible bool           `json:"interruptible,omitempty"`
	StartEarly    schedule.Early `json:"start_early,omitempty"`
	Name          string         `json:"name,omitempty"`
	Project       string         `json:"project,omitempty"`
	Workload      Workload       `json:"workload,omitempty"`
	// Owner is the member for whom a lead books, by email, Unix name or id; empty for the actor.
	Owner string `json:"owner,omitempty"`
	// Supervised says that something stops the work when it is given notice.
	Supervised bool `json:"supervised,omitempty"`
	// Colleagues, by email or Unix name, may use its GPUs too.
	Colleagues []string `json:"colleagues,omitempty"`
	// CheckpointSignal, such as USR1, is what an enforcing agent sends with a notice.
	CheckpointSignal string `json:"checkpoint_signal,omitempty"`
	// DataNodes are those that its data is on. It runs only on them if any is in its pool, unless the wish names nodes or GPUs.
	DataNodes []string `json:"data_nodes,omitempty"`
	schedule.Wish
}

// request is an Input that has been checked, and whose names have been looked up.
type request struct {
	Input
	actor access.Actor
	// owner is the actor, unless a lead books on a member's behalf.
	owner        access.Actor
	team         org.Team
	pool         fleet.Pool
	class        policy.Class
	duration     time.Duration
	wish         schedule.StoredWish
	colleagueIDs []int64
	// approval is what gate has found to be needed; nil for none.
	approval *approval.Request
}

// resolve checks all of an input that does not depend on the time.
func resolve(ctx context.Context, q bookingdb.DBTX, actor access.Actor, in Input) (r request, err error) {
	if err := actor.RequireViewer(); err != nil {
		return r, err
	}
	r = request{Input: in, actor: actor}
	r.Name, r.Project = strings.TrimSpace(in.Name), strings.TrimSpace(in.Project)
	r.StartEarly = cmp.Or(schedule.Early(strings.ToLower(string(in.StartEarly))), schedule.EarlyAlways)
	if r.team, err = org.FindTeam(ctx, q, in.Team); err != nil {
		return r, err
	}
	if err := actor.RequireMember(r.team.ID, r.team.Name); err != nil {
		return r, err
	}
	if r.owner, err = resolveOwner(ctx, q, actor, r.team, in.Owner); err != nil {
		return r, err
	}
	if r.Project, err = org.BookableProject(ctx, q, r.team, r.Project); err != nil {
		return r, err
	}
	if r.pool, err = fleet.FindPool(ctx, q, in.Pool); err != nil {
		return r, err
	}
	if r.class, err = policy.FindClass(ctx, q, in.Class); err != nil {
		return r, err
	}
	if err := policy.RequireAccess(ctx, q, r.pool, r.team, r.class); err != nil {
		return r, err
	}
	if r.pool.WalkUp {
		return r, problem.New(problem.Forbidden, "The pool %s is shared without booking: just use it.", r.pool.Name)
	}
	if r.Workload, err = parseWorkload(string(in.Workload)); err != nil {
		return r, err
	}
	if r.colleagueIDs, err = resolveColleagues(ctx, q, in.Colleagues); err != nil {
		return r, err
	}
	r.CheckpointSignal = strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(in.CheckpointSignal)), "SIG")
	if r.wish, err = resolveWish(ctx, q, in, r.pool); err != nil {
		return r, err
	}
	if r.duration, err = parseDuration(in.Duration, r.class); err != nil {
		return r, err
	}
	r.Team, r.Pool = r.team.Name, r.pool.Name
	r.Interruptible = in.Interruptible || !r.class.Promise
	return r, r.check()
}

func (r request) check() error {
	if !slices.Contains([]schedule.Early{schedule.EarlyAlways, schedule.EarlyDaytime, schedule.EarlyNever}, r.StartEarly) {
		return problem.Field("start_early", "must be always, daytime or never, not %q", r.StartEarly)
	}
	if r.CheckpointSignal != "" && !slices.Contains(wire.CheckpointSignals, r.CheckpointSignal) {
		return problem.Field("checkpoint_signal", "must be one of %s", strings.Join(wire.CheckpointSignals, ", "))
	}
	if r.Start != nil && !r.class.Promise {
		return problem.Field("start", "the class %s gets no promise, so it cannot have a fixed start", r.class.Name)
	}
	return cmp.Or(
		problem.CheckCount("gpus", r.GPUs, 1),
		problem.CheckText("name", r.Name),
		problem.CheckText("project", r.Project))
}

func parseDuration(text string, class policy.Class) (time.Duration, error) {
	d, err := period.ParseDuration(text)
	switch {
	case err != nil:
		return 0, problem.Field("duration", "%v", err)
	case d == period.Open && !class.OpenEnded:
		return 0, problem.Field("duration", "a booking of the class %s must have an end", class.Name)
	case class.Longest > 0 && d > class.Longest:
		return 0, problem.Field("duration", "a booking of the class %s may last at most %s", class.Name, period.Spoken(class.Longest))
	}
	return d, nil
}

// fixedStart checks a start against the time, and returns it as the planner needs it.
func fixedStart(start time.Time, plan *schedule.Plan) (planner.Time, error) {
	now, horizon := plan.Now(), plan.Settings.Horizon
	switch ahead := start.Sub(now.UTC()); {
	case ahead < -startGrace:
		return 0, problem.Field("start", "lies in the past; leave it out to start as soon as possible")
	case horizon > 0 && ahead > horizon:
		return 0, problem.Field("start", "may lie at most %s ahead", period.Spoken(horizon))
	case ahead > furthestStart:
		return 0, problem.Field("start", "lies more than ten years ahead")
	}
	return max(planner.At(start), now), nil
}

// in is the request as a plan takes it now. Its id is a quote's.
func (r request) in(plan *schedule.Plan) (planned planner.Request, err error) {
	planned = planner.Request{
		ID: quoteID, Team: planner.TeamID(r.team.ID), Class: r.class.ToPlanner(),
		GPUs: r.GPUs, Duration: schedule.Seconds(r.duration), Wish: r.wish.ToPlanner(), Supervised: r.Supervised,
		Early: r.StartEarly.ToPlanner(), Zone: r.owner.Zone, Interruptible: r.Interruptible,
	}
	planned.Users = schedule.IDs[planner.PersonID](append(slices.Clip(r.colleagueIDs), r.owner.ID))
	if r.approval != nil {
		planned.PendingUntil = planner.At(r.approval.ExpiresAt)
	}
	ban, banned := plan.Bans.Of(r.owner.ID)
	if planned.Banned = banned; banned && !r.class.Promise {
		return planned, r.mayNotBorrow(schedule.Moment(ban.Until, plan.Now().UTC(), r.actor.Zone))
	}
	if r.owner.Kind == access.Person {
		planned.Person = planner.PersonID(r.owner.ID)
	}
	if r.Start != nil {
		planned.Start, err = fixedStart(*r.Start, plan)
	}
	return planned, err
}

func (r request) scene() scene {
	return scene{team: r.team.Name, pool: r.pool.Name, zone: r.actor.Zone}
}
