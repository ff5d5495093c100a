package whatif

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/whatifdb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

const (
	// LeastJobs is the history without which there is no answer.
	LeastJobs = 10
	// mostJobs bounds the memory that a replay takes from the portal.
	mostJobs                = 300_000
	leastDemand, mostDemand = 0.1, 10
	mostNodeGPUs            = 64
)

// Borrowing says which jobs may run on idle GPUs beyond their promise.
type Borrowing string

// As it was, a booking borrows if its owner let it, and an imported job always does.
const (
	BorrowAsItWas Borrowing = ""
	BorrowOn      Borrowing = "on"
	BorrowOff     Borrowing = "off"
)

// Question is a period of a pool, and what to change. A zero value changes nothing. The tags are stored.
type Question struct {
	Pool string `json:"pool"`
	// From and Until are dates in the organisation's zone, both included.
	From  string `json:"from"`
	Until string `json:"until"`
	// AddNodes is negative for fewer. NodeGPUs is the size of an added one; by default the pool's commonest.
	AddNodes  int       `json:"add_nodes,omitzero"`
	NodeGPUs  int       `json:"node_gpus,omitzero"`
	Quotas    []Quota   `json:"quotas,omitzero"`
	Borrowing Borrowing `json:"borrowing,omitzero"`
	// ReclaimAfter is the duration for which a booking may be idle.
	ReclaimAfter string `json:"reclaim_after,omitzero"`
	// Demand multiplies the jobs, of which Seed picks those that are copied or left out.
	Demand float64 `json:"demand,omitzero"`
	Seed   int     `json:"seed,omitzero"`
	// Fewest asks for the fewest nodes that meet a target, with the other changes.
	Fewest *Goal `json:"fewest_nodes,omitzero"`
}

// Quota is a team's quota in place of the one that it has.
type Quota struct {
	Team string `json:"team"`
	GPUs int    `json:"gpus"`
}

// Goal is one of the organisation's targets by name, or else that Percent of all jobs start within a duration.
type Goal struct {
	Target  string  `json:"target,omitzero"`
	Percent float64 `json:"percent,omitzero"`
	Within  string  `json:"within,omitzero"`
}

// Changes words each change that q makes: "2 more nodes of 8", "borrowing off".
func (q Question) Changes() (words []string) {
	plural := "s"
	if q.AddNodes == 1 || q.AddNodes == -1 {
		plural = ""
	}
	switch {
	case q.Fewest != nil:
		words = append(words, "the fewest nodes for a target")
	case q.AddNodes > 0:
		words = append(words, fmt.Sprintf("%d more node%s of %d", q.AddNodes, plural, q.NodeGPUs))
	case q.AddNodes < 0:
		words = append(words, fmt.Sprintf("%d node%s fewer", -q.AddNodes, plural))
	}
	if len(q.Quotas) == 1 {
		words = append(words, fmt.Sprintf("a quota of %d for %s", q.Quotas[0].GPUs, q.Quotas[0].Team))
	} else if len(q.Quotas) > 1 {
		words = append(words, fmt.Sprintf("other quotas for %d teams", len(q.Quotas)))
	}
	if q.Borrowing != BorrowAsItWas {
		words = append(words, "borrowing "+string(q.Borrowing))
	}
	if after, err := period.ParseDuration(q.ReclaimAfter); err == nil {
		words = append(words, "idle reclaim after "+period.Spoken(after))
	}
	if q.Demand != 1 {
		words = append(words, "demand × "+strconv.FormatFloat(q.Demand, 'f', -1, 64))
	}
	return words
}

// study is a question that has been checked, with its defaults filled in, and what its names stand for.
type study struct {
	Question
	Stage
	settings     org.Settings
	during       period.Interval
	reclaimAfter time.Duration
	goal         level.Target
}

func resolve(ctx context.Context, db whatifdb.DBTX, q Question, now time.Time) (s study, err error) {
	s.Question = q
	s.Demand = cmp.Or(q.Demand, 1)
	pool, err := fleet.FindPool(ctx, db, q.Pool)
	if err != nil {
		return s, err
	}
	s.Pool = pool.Name
	if s.Stage, err = loadStage(ctx, db, pool); err != nil {
		return s, err
	}
	if s.settings, err = org.LoadSettings(ctx, db); err != nil {
		return s, err
	}
	if err := cmp.Or(s.checkNodes(), s.checkPeriod(now), s.checkQuotas(), s.checkPolicy(), s.checkGoal()); err != nil {
		return s, err
	}
	recorded, err := whatifdb.New(db).Recorded(ctx, pool.ID, s.during.From, s.during.To)
	switch {
	case err != nil:
		return s, fmt.Errorf("count the jobs of the period: %w", err)
	case recorded.Jobs < LeastJobs:
		return s, problem.Field("from", "begins a period with too little history: a replay needs %d jobs, and %s had %d", LeastJobs, pool.Name, recorded.Jobs)
	case float64(recorded.Jobs)*max(s.Demand, 1) > mostJobs:
		return s, problem.Field("from", "begins a period that gives over %d jobs to replay: take a shorter one", mostJobs)
	}
	return s, nil
}

func (s *study) checkPeriod(now time.Time) error {
	from, err := period.ParseDate(s.From)
	if err != nil {
		return problem.Field("from", "%v", err)
	}
	until, err := period.ParseDate(s.Until)
	if err != nil {
		return problem.Field("until", "%v", err)
	}
	s.From, s.Until = from.Format(time.DateOnly), until.Format(time.DateOnly)
	s.during = period.Interval{From: period.Midnight(from, s.settings.Zone), To: period.Day(until, s.settings.Zone).To}
	if s.during.Empty() {
		return problem.Field("until", "must not be before the first day")
	}
	if s.during.To.After(now) {
		s.during.To = now
	}
	if s.during.Empty() {
		return problem.Field("from", "must be in the past")
	}
	return nil
}

func (s *study) checkNodes() error {
	s.NodeGPUs = cmp.Or(s.NodeGPUs, s.CommonestSize())
	switch {
	case len(s.Nodes) == 0:
		return problem.Field("pool", "has no nodes to replay its jobs on")
	case s.NodeGPUs < 1 || s.NodeGPUs > mostNodeGPUs:
		return problem.Field("node_gpus", "must be from 1 to %d", mostNodeGPUs)
	case s.AddNodes <= -len(s.Nodes):
		return problem.Field("add_nodes", "must leave a node, and the pool has %d", len(s.Nodes))
	case s.AddNodes > s.mostAdded():
		return problem.Field("add_nodes", "must not take the pool past %d GPUs", replay.MaxGPUs)
	case s.AddNodes != 0 && s.Fewest != nil:
		return problem.Field("add_nodes", "must be left out when the fewest nodes are searched for")
	}
	return nil
}

func (s *study) mostAdded() int { return max(0, replay.MaxGPUs-sum(s.Nodes)) / s.NodeGPUs }

func (s *study) checkQuotas() error {
	s.Quotas = slices.Clone(s.Quotas)
	for i, quota := range s.Quotas {
		at := slices.IndexFunc(s.Teams, func(t Team) bool { return strings.EqualFold(t.Name, strings.TrimSpace(quota.Team)) })
		if at < 0 {
			return problem.Field("quotas", "name %.40q, which is not a team", quota.Team)
		}
		name := s.Teams[at].Name
		if slices.ContainsFunc(s.Quotas[:i], func(q Quota) bool { return q.Team == name }) {
			return problem.Field("quotas", "name %s twice", name)
		}
		if quota.GPUs < 0 || quota.GPUs > replay.MaxGPUs {
			return problem.Field("quotas", "must be from 0 to %d GPUs, and that of %s is %d", replay.MaxGPUs, name, quota.GPUs)
		}
		s.Quotas[i].Team = name
	}
	return nil
}

func (s *study) checkPolicy() (err error) {
	switch {
	case s.Borrowing != BorrowAsItWas && s.Borrowing != BorrowOn && s.Borrowing != BorrowOff:
		return problem.Field("borrowing", "must be on or off, not %.20q", s.Borrowing)
	case !(s.Demand >= leastDemand && s.Demand <= mostDemand):
		return problem.Field("demand", "must be from %v to %v", leastDemand, mostDemand)
	case s.ReclaimAfter != "":
		s.reclaimAfter, err = parseLength("reclaim_after", s.ReclaimAfter)
	}
	return err
}

func (s *study) checkGoal() (err error) {
	switch goal := s.Fewest; {
	case goal == nil:
	case goal.Target != "":
		at := slices.IndexFunc(s.Targets, func(t level.Target) bool { return strings.EqualFold(t.Name, goal.Target) })
		if at < 0 {
			return problem.Field("target", "must be a service level that applies to %s, not %.40q", s.Pool, goal.Target)
		}
		s.goal, s.Fewest = s.Targets[at], &Goal{Target: s.Targets[at].Name}
	case !(goal.Percent > 0 && goal.Percent <= 100):
		return problem.Field("percent", "must be above 0, and at most 100")
	default:
		s.goal = level.Target{Measure: level.Start, Percent: goal.Percent}
		s.goal.Within, err = parseLength("within", goal.Within)
	}
	return err
}

func parseLength(field, text string) (time.Duration, error) {
	d, err := period.ParseDuration(text)
	if err != nil {
		return 0, problem.Field(field, "%v", err)
	}
	if d <= 0 || d >= period.Open {
		return 0, problem.Field(field, "must be a duration above zero, such as 30m")
	}
	return d, nil
}
