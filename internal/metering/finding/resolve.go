package finding

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/findingdb"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// DefaultDuration is for how long Book books, unless it is told.
const DefaultDuration = "4h"

// BookInput is what may be chosen in Book. The team defaults to the actor's own.
type BookInput struct {
	Team, Duration string
}

// Book turns unbooked use into a booking, from now, of all the GPUs of that node
// and pool that the same user is on. Someone may book their own use, or use
// without a known owner, which they thereby claim.
func (f *Findings) Book(ctx context.Context, actor access.Actor, id int64, in BookInput) (made booking.Booking, err error) {
	err = f.db.Do(ctx, actor, "finding.book", func(tx *change.Tx) error {
		found, err := getOpen(ctx, tx, id)
		switch {
		case err != nil:
			return err
		case found.Kind != Unbooked:
			return problem.New(problem.Conflict, "Only unbooked use can be turned into a booking.")
		case !found.MayBook:
			return problem.New(problem.Forbidden, "Only the owner of the process may book this use, and they need a team.")
		}
		now := f.db.Now()
		gpus, err := concerned(ctx, tx, found, now, func(gpu span.GPU) bool { return gpu.Holder == nil && gpu.Pool == found.Pool })
		if err != nil {
			return err
		}
		request := booking.Input{Team: cmp.Or(in.Team, actor.Teams[0].Team), Pool: found.Pool, GPUs: len(gpus), Duration: cmp.Or(in.Duration, DefaultDuration), Start: &now}
		for _, gpu := range gpus {
			request.GPUUUIDs = append(request.GPUUUIDs, gpu.UUID)
		}
		// Until it is approved, the use is as unbooked as it was.
		if made, err = booking.CreateIn(ctx, tx, request); err != nil || made.AwaitsApproval() {
			return err
		}
		return settle(ctx, tx, found, gpus, made.ID)
	})
	return made, err
}

// Claim says that the processes without a known owner which a finding takes for
// intruders are the holder's own, as a container that began before the run may be.
func (f *Findings) Claim(ctx context.Context, actor access.Actor, id int64) error {
	return f.db.Do(ctx, actor, "finding.claim", func(tx *change.Tx) error {
		found, err := getOpen(ctx, tx, id)
		switch {
		case err != nil:
			return err
		case found.Kind != Intruder || found.row.PrincipalID != nil:
			return problem.New(problem.Conflict, "Only an intruder without a known owner can be claimed. To let a person use the booking, name them as a colleague.")
		case !found.MayClaim:
			return problem.New(problem.Forbidden, "Only its owner, a lead of the team %s or an admin may claim a process for this booking.", found.Team)
		}
		gpus, err := concerned(ctx, tx, found, tx.Now(), func(gpu span.GPU) bool { return gpu.Holder != nil && gpu.Holder.BookingID == found.BookingID })
		if err != nil {
			return err
		}
		return settle(ctx, tx, found, gpus, found.BookingID)
	})
}

// concerned lists the GPUs of the finding's node that keep picks and its user is a stranger on, with only those processes.
func concerned(ctx context.Context, tx *change.Tx, found Finding, now time.Time, keep func(span.GPU) bool) ([]span.GPU, error) {
	gpus, err := span.Look(ctx, tx, now, span.Selection{Node: strings.ToLower(found.Node)})
	if err != nil {
		return nil, err
	}
	for i := range gpus {
		gpus[i].Processes = slices.DeleteFunc(gpus[i].Processes, func(p span.Process) bool {
			return p.Role != span.Stranger || fleet.UserOf(p.Process) != found.row.UnixUser
		})
	}
	// Processes without even a name may be several people's, so then only the finding's own GPU counts.
	gpus = slices.DeleteFunc(gpus, func(gpu span.GPU) bool {
		return len(gpu.Processes) == 0 || !keep(gpu) || found.row.UnixUser == "" && gpu.UUID != found.GPUUUID
	})
	if len(gpus) == 0 {
		return nil, problem.New(problem.Conflict, "That process has gone, or the GPU has changed hands, in the meantime.")
	}
	return gpus, nil
}

// settle gives the ownerless processes on gpus to a booking, and closes the finding.
func settle(ctx context.Context, tx *change.Tx, found Finding, gpus []span.GPU, bookingID int64) error {
	for _, gpu := range gpus {
		for _, p := range gpu.Processes {
			if p.Owner.ID == 0 {
				if err := usage.Claim(ctx, tx, p.ID, bookingID, p.Since); err != nil {
					return err
				}
			}
		}
	}
	return errors.Join(findingdb.New(tx).CloseFindings(ctx, new(tx.Now()), []int64{found.ID}),
		tx.Audit(ctx, change.Event{Subject: subject(found.ID), After: bookingID}))
}
