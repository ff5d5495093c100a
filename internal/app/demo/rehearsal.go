package demo

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/app/server"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
)

// rehearsed stays under the seven days by which a report may come late.
const rehearsed = 6 * 24 * time.Hour

// rehearsal plays the last days through the ordinary operations, on a clock of its own and before the portal serves.
// Unlike imported use, they have runs, readings and states, and so something to show on every page.
type rehearsal struct {
	*features.All
	db     *change.DB
	now    time.Time
	during period.Interval
	people map[string]access.Actor
	nodes  []pastNode
}

type pastNode struct {
	*sim.Node
	name  string
	actor access.Actor
}

// rehearse sets a new site up, and returns the instant at which its own records begin.
func rehearse(ctx context.Context, portal *server.Portal, issuer string) (time.Time, error) {
	end := portal.DB.Now()
	r := &rehearsal{during: period.Interval{From: end.Truncate(time.Hour).Add(-rehearsed), To: end}, people: map[string]access.Actor{}}
	r.now = r.during.From
	var err error
	if r.db, err = change.New(portal.DB.Pool, func() time.Time { return r.now }); err != nil {
		return end, err
	}
	r.All = features.New(r.db, auth.Config{}, notify.SMTP{})
	if err := r.setUp(ctx, issuer); err != nil {
		return end, err
	}
	made, err := r.book(ctx)
	if err != nil {
		return end, err
	}
	return r.during.From, r.report(ctx, made)
}

func (r *rehearsal) setUp(ctx context.Context, issuer string) error {
	system := access.AsSystem()
	if _, err := r.OrgFile.Apply(ctx, system, orgFile(r.during.To), false); err != nil {
		return err
	}
	ids, err := addPeople(ctx, r.db, issuer)
	if err != nil {
		return err
	}
	for user, id := range ids {
		if r.people[user], err = org.ActorOf(ctx, r.db, id); err != nil {
			return err
		}
	}
	for _, config := range simulatedNodes(sim.Varied) {
		config.Now = func() time.Time { return r.now }
		node := pastNode{Node: sim.New(config), name: config.Name}
		if node.actor, err = r.enrol(ctx, node.name); err != nil {
			return err
		}
		if _, err := r.Checkins.Report(ctx, node.actor, []wire.Report{node.covering(ctx, r.now.Add(-time.Second), r.now)}); err != nil {
			return err
		}
		r.nodes = append(r.nodes, node)
	}
	return r.Schedule.Replan(ctx, system, 0)
}

func (r *rehearsal) enrol(ctx context.Context, name string) (node access.Actor, err error) {
	join, err := r.Auth.CreateJoinToken(ctx, access.AsSystem(), auth.JoinTokenInput{ExpiresIn: "1h", Uses: new(1)})
	if err != nil {
		return node, err
	}
	joining, err := r.Auth.FromBearer(ctx, join.Token)
	if err != nil {
		return node, err
	}
	token, err := r.Fleet.Enroll(ctx, joining, name)
	if err != nil {
		return node, err
	}
	return r.Auth.FromBearer(ctx, token)
}

func (n pastNode) covering(ctx context.Context, from, to time.Time) wire.Report {
	sample := n.Sample(ctx)
	return wire.Report{From: from, To: to, Driver: &sample.Driver, GPUs: sample.GPUs, Host: sample.Host}
}

// pastBooking is one that has run, and is over.
type pastBooking struct {
	booking.Booking
	user string
}

// book makes each job's booking at its hour, and on the last full hour ends those that are left.
func (r *rehearsal) book(ctx context.Context) (ran []pastBooking, err error) {
	last := r.during.To.Truncate(time.Hour)
	var made []pastBooking
	for _, job := range pastJobs(period.Interval{From: r.during.From, To: last}, r.during.To) {
		r.now, job.Team, job.Duration = job.submit, job.team, period.FormatDuration(job.length)
		b, _, err := r.Bookings.Create(ctx, r.people[job.user], job.Input, "")
		if err != nil {
			return nil, err
		}
		made = append(made, pastBooking{b, job.user})
	}
	r.now = last
	// From the newest on, so that none starts on what an older one gives up.
	for _, b := range slices.Backward(made) {
		if b.Booking, err = r.finish(ctx, b); err != nil {
			return nil, err
		}
		if b.State == schedule.Ended {
			ran = append(ran, b)
		}
	}
	for _, person := range r.people {
		if err := r.Inbox.MarkRead(ctx, person, math.MaxInt64); err != nil {
			return nil, err
		}
	}
	return ran, nil
}

func (r *rehearsal) finish(ctx context.Context, b pastBooking) (booking.Booking, error) {
	now, err := r.Bookings.Get(ctx, r.people[b.user], b.ID)
	if err != nil {
		return now, err
	}
	if !now.State.Over() {
		return r.Bookings.Release(ctx, r.people[b.user], b.ID)
	}
	result := booking.Result{Outcome: booking.Completed}
	if habit := sim.Varied(strconv.FormatInt(b.ID, 10)); habit == sim.NeverStarts || habit == sim.HoldsMemory {
		result.Outcome = booking.Failed
	}
	return r.Bookings.RecordOutcome(ctx, r.people[b.user], b.ID, result)
}

// report has each node catch up, as after an outage, with a report for every hour.
func (r *rehearsal) report(ctx context.Context, ran []pastBooking) error {
	for _, node := range r.nodes {
		var reports []wire.Report
		for from := r.during.From; from.Before(r.during.To); from = from.Add(time.Hour) {
			hour := r.during.Intersect(period.Interval{From: from, To: from.Add(time.Hour)})
			r.now = from.Add(hour.To.Sub(from) / 2)
			node.Observe(holdersAt(ran, node.name, r.now))
			reports = append(reports, node.covering(ctx, hour.From, hour.To))
		}
		r.now = r.during.To
		if _, err := r.Checkins.Report(ctx, node.actor, reports); err != nil {
			return err
		}
	}
	return nil
}

func holdersAt(ran []pastBooking, node string, at time.Time) (checkin wire.Checkin) {
	for _, b := range ran {
		for _, on := range b.Placement {
			if on.Node != node || b.Start.After(at) || !b.End.After(at) {
				continue
			}
			holder := &wire.Holder{BookingID: strconv.FormatInt(b.ID, 10), Owner: b.Owner, Team: b.Team, UnixUsers: []string{b.user}, Start: *b.Start, End: *b.End}
			for _, gpu := range on.GPUs {
				checkin.Holders = append(checkin.Holders, wire.Holding{GPUUUID: gpu.UUID, Holder: holder})
			}
		}
	}
	return checkin
}
