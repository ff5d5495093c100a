package approval

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/approvaldb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// mostPending bounds one round of the sweep.
const mostPending = 10_000

// Get returns a request to its team, to those who asked, and to admins and auditors.
func (a *Approvals) Get(ctx context.Context, actor access.Actor, id int64) (Request, error) {
	if err := a.db.Check(ctx, actor, "approval.read", actor.RequireViewer()); err != nil {
		return Request{}, err
	}
	r, err := Find(ctx, a.db, id, a.db.Now())
	if err == nil && !r.isOwn(actor) {
		err = a.db.Check(ctx, actor, "approval.read", actor.RequireInsider(r.TeamID, r.Team))
	}
	if err != nil {
		return Request{}, err
	}
	return r, nil
}

// List returns up to limit of the pending requests that the actor may see, or else of the closed ones,
// newest first, from below the id before (zero for the newest). If there are more, next is where they begin.
func (a *Approvals) List(ctx context.Context, actor access.Actor, pending bool, before int64, limit int) (page []Request, next int64, err error) {
	if err := a.db.Check(ctx, actor, "approval.read", actor.RequireViewer()); err != nil {
		return nil, 0, err
	}
	// As with plans, a reader stores what time has decided, and so never sees a late sweep.
	if err := a.Lapse(ctx, access.AsSystem()); err != nil {
		return nil, 0, err
	}
	page, err = a.list(ctx, approvaldb.RequestIDsParams{
		Pending: pending, Everything: actor.Oversees(), TeamIDs: actor.TeamIDs(), ReaderID: actor.ID, BeforeID: before, RowLimit: int64(limit) + 1,
	})
	if len(page) > limit {
		return page[:limit], page[limit-1].ID, err
	}
	return page, 0, err
}

// Tally is what the navigation shows.
type Tally struct {
	// InUse says that the site has a rule or a request.
	InUse    bool
	ToDecide int64
}

// Tally counts the requests that the actor could decide.
func (a *Approvals) Tally(ctx context.Context, actor access.Actor) (Tally, error) {
	if err := actor.RequireViewer(); err != nil {
		return Tally{}, err
	}
	led := slices.DeleteFunc(actor.TeamIDs(), func(id int64) bool { return !actor.Leads(id) })
	row, err := approvaldb.New(a.db).Tally(ctx, approvaldb.TallyParams{Now: a.db.Now(), ReaderID: actor.ID, Admin: actor.Admin, TeamIDs: led})
	if err != nil {
		return Tally{}, fmt.Errorf("count requests: %w", err)
	}
	return Tally(row), nil
}

// Newest gives the latest request of each of the bookings that has one, as the actor may see it.
// It reads no clock: the caller has brought the plans up to now, and their time counts.
func Newest(ctx context.Context, db approvaldb.DBTX, actor access.Actor, bookingIDs []int64) (map[int64]*Request, error) {
	ids, err := approvaldb.New(db).OfBookings(ctx, bookingIDs)
	if err != nil {
		return nil, fmt.Errorf("find the bookings' requests: %w", err)
	}
	requests, err := load(ctx, db, ids, time.Time{})
	newest := map[int64]*Request{}
	for _, r := range slices.Backward(requests) {
		if !actor.Sees(r.TeamID) {
			r.Cost = nil
		}
		for _, id := range r.BookingIDs {
			newest[id] = &r
		}
	}
	return newest, err
}

func (a *Approvals) list(ctx context.Context, params approvaldb.RequestIDsParams) ([]Request, error) {
	ids, err := approvaldb.New(a.db).RequestIDs(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("list requests: %w", err)
	}
	return load(ctx, a.db, ids, a.db.Now())
}

// Find is Get for features that check the actor themselves.
func Find(ctx context.Context, db approvaldb.DBTX, id int64, now time.Time) (Request, error) {
	requests, err := load(ctx, db, []int64{id}, now)
	if err != nil {
		return Request{}, err
	} else if len(requests) == 0 {
		return Request{}, problem.New(problem.NotFound, "There is no request %d.", id)
	}
	return requests[0], nil
}

// load gives the requests, newest first, as they stand at now, or at their plan's time if that is later.
func load(ctx context.Context, db approvaldb.DBTX, ids []int64, now time.Time) ([]Request, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := approvaldb.New(db).Requests(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("load requests: %w", err)
	}
	settings, err := org.LoadSettings(ctx, db)
	if err != nil {
		return nil, err
	}
	requests := make([]Request, len(rows))
	for i, joined := range rows {
		row := joined.ApprovalRequest
		r := Request{
			ID: row.ID, Kind: Kind(row.Kind), State: State(row.State), BookingIDs: row.BookingIDs,
			TeamID: row.TeamID, PoolID: row.PoolID, AskerID: row.AskerID, OwnerID: row.OwnerID, AccountOwnerID: joined.AccountOwnerID,
			Team: joined.Team, Pool: joined.Pool, Asker: joined.Asker, Owner: joined.Owner,
			AskedAt: row.AskedAt, ExpiresAt: row.ExpiresAt, Approver: Approver(row.Approver),
			Summary: row.Summary, Why: row.Why, Effect: row.Effect, Cost: row.Cost, Currency: settings.Currency,
			ClosedAt: row.ClosedAt, DecidedBy: row.DecidedBy, Reason: row.Reason,
		}
		if err := json.Unmarshal(row.Terms, &r.Terms); err != nil {
			return nil, fmt.Errorf("decode request %d: %w", r.ID, err)
		}
		now := slices.MaxFunc([]time.Time{now, joined.PlannedAt}, time.Time.Compare)
		switch {
		case r.State != Pending:
		case !now.Before(r.ExpiresAt):
			r.State, r.ClosedAt, r.unsettled = Lapsed, &row.ExpiresAt, true
			r.Reason = "Lapsed, as " + r.Approver.Words(r.Team) + " did not answer in time."
		case joined.Moot:
			r.State, r.ClosedAt, r.unsettled, r.Reason = Withdrawn, &now, true, "Withdrawn, as its booking is over."
		}
		requests[i] = r
	}
	return requests, nil
}
