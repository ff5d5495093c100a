package booking

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
)

// bookedFor is the event, and the message, of a booking that somebody else than its owner made.
const bookedFor planner.EventKind = "booked_for"

// resolveOwner finds who shall own a booking. Only a lead may name another, and only a person in the team.
func resolveOwner(ctx context.Context, q bookingdb.DBTX, actor access.Actor, team org.Team, who string) (access.Actor, error) {
	if who = strings.TrimSpace(who); who == "" {
		return actor, nil
	}
	id, err := strconv.ParseInt(who, 10, 64)
	if err != nil {
		if id, err = org.FindPrincipal(ctx, q, "owner", who); err != nil {
			return access.Actor{}, err
		}
	}
	if id == actor.ID {
		return actor, nil
	}
	if !actor.Leads(team.ID) {
		return access.Actor{}, problem.New(problem.Forbidden, "Only a lead of the team %s may book on somebody else's behalf.", team.Name)
	}
	owner, err := org.ActorOf(ctx, q, id)
	switch {
	case problem.Is(err, problem.NotFound):
		return owner, problem.Field("owner", "nobody has the email or Unix name %.70q", who)
	case err != nil:
		return owner, err
	case owner.Kind != access.Person || !slices.Contains(owner.TeamIDs(), team.ID):
		return owner, problem.Field("owner", "%s is not a person in the team %s", owner.Name, team.Name)
	}
	if disabled, err := org.IsDisabled(ctx, q, id); err != nil || disabled {
		return owner, cmp.Or(err, error(problem.Field("owner", "%s is disabled", owner.Name)))
	}
	return owner, nil
}

func (r request) onBehalf() bool { return r.owner.ID != r.actor.ID }

type auditedOwner struct {
	ID   int64  `json:"owner_id"`
	Name string `json:"owner"`
}

// recordBehalf names who acted, if the owner did not. A series tells its owner once, and not of each occurrence.
func (r request) recordBehalf(ctx context.Context, tx *change.Tx, id int64, tell bool) error {
	if !r.onBehalf() {
		return nil
	}
	if err := schedule.Note(ctx, tx, id, bookedFor, fmt.Sprintf("Booked by %s for %s.", r.actor.Name, r.owner.Name)); err != nil {
		return err
	}
	err := tx.Audit(ctx, change.Event{Action: "booking.on_behalf", Subject: schedule.Subject(id), After: auditedOwner{r.owner.ID, r.owner.Name}})
	if err != nil || !tell {
		return err
	}
	return r.tellOwner(ctx, tx, schedule.Title(id, r.Name), schedule.Link(id))
}

func (r request) tellOwner(ctx context.Context, tx *change.Tx, title, link string) error {
	if !r.onBehalf() {
		return nil
	}
	when := "as soon as possible"
	if r.Start != nil {
		when = "from " + schedule.Moment(*r.Start, tx.Now(), r.owner.Zone)
	}
	return notify.Send(ctx, tx, r.owner.ID, notify.Message{
		At: tx.Now(), Kind: string(bookedFor), Title: title, Link: link,
		Body: fmt.Sprintf("%s booked %d × %s for you, %s. It is yours to use, change or release.", r.actor.Name, r.GPUs, r.pool.Name, when),
	})
}

func (r request) mayNotBorrow(until string) error {
	if r.onBehalf() {
		return problem.New(problem.Forbidden, "A run of %s went on after its notice, so they may not borrow until %s.", r.owner.Name, until)
	}
	return problem.New(problem.Forbidden, "A run of yours went on after its notice, so you may not borrow until %s.", until)
}
