package span

import (
	"slices"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// Role is what a process is to the GPU that it is on.
type Role string

// The roles.
const (
	Holders Role = "holder"
	// Overruns is a process of a booking that no longer holds the GPU.
	Overruns Role = "overrun"
	Stranger Role = "stranger"
)

// Process is a user's process, and whose it is.
type Process struct {
	wire.Process
	ID   usage.ProcessID
	Role Role
	// Owner is zero if no principal has its Unix user.
	Owner org.Owner
	// OverrunID is, with Overruns, the booking that it belongs to. Noticed says
	// that this was a borrower who had been given notice.
	OverrunID int64
	Noticed   bool
	// Since is when it took on its role, as far as is known.
	Since time.Time
	// Sure says that the kernel, and no hint, ties it to its booking. Only then may it be signalled.
	Sure bool
}

// attribute says whose a process is at an instant. The holder may be nil.
func (e evidence) attribute(seen wire.Process, holder *run, at time.Time) Process {
	p := Process{Process: seen, ID: usage.IDOf(e.gpuID, seen), Role: Stranger, Owner: e.owners[fleet.UserOf(seen)]}
	origin := e.origins[p.ID]
	p.Since = origin.Began
	home, byOwner := e.homeOf(p, origin, holder, at)
	switch {
	case home != nil && holder != nil && home.bookingID == holder.bookingID:
		p.Role = Holders
	// A process that the host itself cannot find is nobody's fault.
	case home != nil && !home.To.After(at) && (seen.UID != nil || seen.User != ""):
		p.Role, p.OverrunID, p.Noticed, p.Since = Overruns, home.bookingID, home.borrowed && home.noticed, home.To
	case holder != nil && holder.From.After(p.Since):
		p.Since = holder.From
	}
	proven := seen.UID != nil && (seen.Method == "" || seen.Method == wire.ByUID) && seen.Container == "" && seen.Pod == ""
	p.Sure = byOwner && proven && seen.Key != "" && p.Role != Stranger
	return p
}

// homeOf finds the latest run, up to the holder's, of the booking that a process
// belongs to. It also says whether that follows from the process's owner.
func (e evidence) homeOf(p Process, origin usage.Origin, holder *run, at time.Time) (home *run, byOwner bool) {
	latest := func(fits func(*run) bool) *run {
		for i := range slices.Backward(e.runs) {
			if r := &e.runs[i]; !r.From.After(at) && (r == holder || r.To.After(origin.Began)) && fits(r) {
				return r
			}
		}
		return nil
	}
	of := func(bookingID int64) *run { return latest(func(r *run) bool { return r.bookingID == bookingID }) }

	// In a container a uid may be the image's and not the launcher's, so there the label counts for more.
	launcherKnown := p.Owner.ID != 0 && p.Method != "" && p.Method != wire.ByUID
	if label, err := strconv.ParseInt(p.Booking, 10, 64); err == nil && !launcherKnown && of(label) != nil {
		return of(label), false
	}
	if p.Owner.ID != 0 {
		return latest(func(r *run) bool { return slices.Contains(r.people, p.Owner.ID) }), true
	}
	if claimed := of(origin.ClaimedBy); claimed != nil {
		return claimed, false
	}
	if i := slices.IndexFunc(e.runs, func(r run) bool { return !r.From.After(origin.Began) && r.To.After(origin.Began) }); i >= 0 {
		return of(e.runs[i].bookingID), false
	}
	return nil, false
}
