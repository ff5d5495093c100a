package booking

import (
	"fmt"
	"time"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/budget"
)

// Reason says why a booking waits or was refused.
type Reason struct {
	Cause planner.Cause
	// Text is whole sentences.
	Text string
	// Short is how many GPUs are lacking.
	Short int
	// Until is nil if no end of it is in sight.
	Until *time.Time
	// Budget is, if one refuses, how it would have stood.
	Budget *budget.Status
}

// code is the problem code of a refusal for this reason.
func (r Reason) code() problem.Code {
	switch r.Cause {
	case planner.Quota, planner.PersonCap, planner.BorrowLimit:
		return problem.Quota
	case OverBudget:
		return problem.Budget
	case planner.Shape, planner.Unstoppable:
		return problem.Shape
	default:
		return problem.Capacity
	}
}

// Code is the reason's stable code: that of a refusal, where there can be one.
func (r Reason) Code() string {
	switch r.Cause {
	case planner.Turn, planner.Notice, planner.Choice, planner.Banned:
		return string(r.Cause)
	default:
		return string(r.code())
	}
}

// scene is what turns the planner's reasons into words.
type scene struct {
	team, pool string
	zone       *time.Location
}

func (s scene) explain(r planner.Reason) Reason {
	text := s.sentence(r)
	if r.OutOfService > 0 {
		text += fmt.Sprintf(" %s out of service.", are(r.OutOfService))
	}
	return Reason{Cause: r.Cause, Text: text, Short: r.Short(), Until: schedule.TimeOrNil(r.Until)}
}

func (s scene) sentence(r planner.Reason) string {
	needs := fmt.Sprintf("Needs %d %s", r.Need, s.pool)
	switch r.Cause {
	case planner.Capacity:
		if r.Need > r.Limit {
			return fmt.Sprintf("%s; the pool has only %d.", needs, r.Limit)
		}
		return fmt.Sprintf("%s; %s free for the whole time.", needs, are(r.Have))
	case planner.Shape:
		return shapeSentence(needs, r)
	case planner.Stay:
		return fmt.Sprintf("%s where it runs now; %s free there for the whole time.", needs, are(r.Have))
	case planner.Quota:
		if r.Need > r.Limit {
			return fmt.Sprintf("%s; the quota of %s is %d.", needs, s.team, r.Limit)
		}
		return fmt.Sprintf("%s; %s has %s of its quota of %d left.", needs, s.team, count(r.Have), r.Limit)
	case planner.PersonCap:
		return fmt.Sprintf("%s; one person in %s may have %d, and the owner has %s of those left.", needs, s.team, r.Limit, count(r.Have))
	case planner.BorrowLimit:
		return fmt.Sprintf("%s; %s may borrow %d, and has %s of those left.", needs, s.team, r.Limit, count(r.Have))
	case planner.Unstoppable:
		return fmt.Sprintf("The pool %s lends only on nodes whose agent can stop a run, and too few can.", s.pool)
	case planner.Banned:
		return "It can only borrow, and its owner may not for now: a run of theirs went on after its notice."
	case planner.Turn:
		return fmt.Sprintf("Its owner has %d promises waiting; it gets its own when one of those starts.", r.Limit)
	case planner.Notice:
		return "Borrowers of these GPUs are being given notice."
	default:
		return "There is room now, but its owner chose not to start early at this hour."
	}
}

func shapeSentence(needs string, r planner.Reason) string {
	switch r.Nodes {
	case 0:
		return needs + "; the pool has no nodes that are as asked for."
	case 1:
		return fmt.Sprintf("%s on one node; the best has %s free.", needs, count(r.Have))
	default:
		return fmt.Sprintf("%s on each of %d nodes; too few nodes have that many free.", needs, r.Nodes)
	}
}

func count(n int) string {
	if n == 0 {
		return "none"
	}
	return fmt.Sprint(n)
}

func are(n int) string {
	if n <= 1 {
		return count(n) + " is"
	}
	return count(n) + " are"
}

func (b Booking) scene(actor access.Actor) scene {
	return scene{team: b.Team, pool: b.Pool, zone: actor.Zone}
}
