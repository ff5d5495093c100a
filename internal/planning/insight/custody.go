package insight

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/custodydb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Custody answers "who had it?". Its lists are newest first, and their times are cut to its interval.
type Custody struct {
	period.Interval
	Runs      []CustodyRun
	Users     []CustodyUser
	Processes []CustodyProcess
	// PrunedBefore is set if the interval begins before the readings that are kept.
	// For the time before it there are runs and users, and no processes.
	PrunedBefore *time.Time
	// Truncated says that a list has lost its oldest rows to the limit.
	Truncated bool
}

// Presence is some time on one GPU.
type Presence struct {
	period.Interval
	Node, GPUUUID string
	GPUIndex      int
	Retired       bool
	// BookingID is that of the holder, or zero if nobody held the GPU.
	BookingID int64
}

// CustodyRun is a booking's holding a GPU.
type CustodyRun struct {
	Presence
	Title, Owner, Team string
	Borrowed           bool
	// Approvals is empty if the booking needed none. An edit that enlarges it adds another.
	Approvals []Approved
}

// Approved says who let a booking through, and when.
type Approved struct {
	By string
	At time.Time
}

// CustodyUser is a Unix user who had processes on a GPU, from when they were first seen until they were last seen.
type CustodyUser struct {
	Presence
	// UnixUser is empty for root and for an owner whom the agent could not tell. Person has that name today.
	UnixUser, Person string
	// Seconds leaves out the gaps.
	Seconds int64
	// Unreported marks, in place of a user, time that no report covers.
	Unreported bool
}

// CustodyProcess is a process on a GPU, from the first report that had it to the last.
type CustodyProcess struct {
	Presence
	Process wire.Process
}

// WhoHad tells admins and auditors who held and who used GPUs, with at most limit rows in each list.
func (i *Insight) WhoHad(ctx context.Context, actor access.Actor, query CustodyQuery, limit int) (c Custody, err error) {
	if err := i.db.Check(ctx, actor, "who_had.read", actor.RequireOverseer()); err != nil {
		return c, err
	}
	if c.Interval, err = query.interval(i.db.Now()); err != nil {
		return c, err
	}
	if err := schedule.New(i.db).CatchUp(ctx); err != nil {
		return c, err
	}
	err = i.db.Survey(ctx, func(tx pgx.Tx) error {
		scope, err := query.resolve(ctx, tx)
		if err != nil {
			return err
		}
		scope.FromAt, scope.ToAt, scope.RowLimit = c.From, c.To, int64(limit)+1
		bookingIDs, err := narrow(ctx, tx, &scope)
		if err != nil {
			return fmt.Errorf("find their bookings and GPUs: %w", err)
		}
		if err := c.addRuns(ctx, tx, scope, bookingIDs); err != nil {
			return err
		}
		if err := c.addUsers(ctx, tx, scope); err != nil {
			return err
		}
		return c.addProcesses(ctx, tx, scope)
	})
	return c, err
}

// custodyScope is a query with its names looked up. Its limit is one more than is wanted.
type custodyScope = custodydb.UsersParams

// narrow spares a question that names no GPU or node a look at the whole fleet. For the lists, nil stands for all.
func narrow(ctx context.Context, tx pgx.Tx, scope *custodyScope) (bookingIDs []int64, err error) {
	if scope.GPUID != 0 || scope.NodeID != 0 {
		return nil, nil
	}
	q := custodydb.New(tx)
	bookingIDs, err = q.TheirBookings(ctx, custodydb.TheirBookingsParams{FromAt: scope.FromAt, ToAt: scope.ToAt, TeamID: scope.TeamID, PersonID: scope.PersonID})
	if err != nil {
		return nil, err
	}
	gpuIDs, err := q.TheirGPUs(ctx, custodydb.TheirGPUsParams{FromAt: scope.FromAt, ToAt: scope.ToAt, BookingIDs: bookingIDs, UnixNames: scope.UnixNames})
	scope.GPUIDs = append([]int64{}, gpuIDs...)
	return append([]int64{}, bookingIDs...), err
}

// withinLimit drops the row that shows that there are more.
func withinLimit[T any](c *Custody, rows []T, scope custodyScope) []T {
	if int64(len(rows)) < scope.RowLimit {
		return rows
	}
	c.Truncated = true
	return rows[:len(rows)-1]
}

func (c *Custody) addRuns(ctx context.Context, tx pgx.Tx, scope custodyScope, bookingIDs []int64) error {
	rows, err := custodydb.New(tx).Runs(ctx, custodydb.RunsParams{
		FromAt: scope.FromAt, ToAt: scope.ToAt, GPUID: scope.GPUID, NodeID: scope.NodeID, TeamID: scope.TeamID, PersonID: scope.PersonID, RowLimit: scope.RowLimit,
		BookingIDs: bookingIDs,
	})
	if err != nil {
		return fmt.Errorf("list runs: %w", err)
	}
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.BookingID
	}
	approvals, err := approvalsOf(ctx, tx, ids)
	for _, row := range withinLimit(c, rows, scope) {
		c.Runs = append(c.Runs, CustodyRun{
			Presence: Presence{period.Interval{From: row.FromAt, To: row.ToAt}, row.Node, row.UUID, row.Index, row.RetiredAt != nil, row.BookingID},
			Title:    schedule.Title(row.BookingID, row.Name), Owner: row.Owner, Team: row.Team, Borrowed: row.Borrowed, Approvals: approvals[row.BookingID],
		})
	}
	return err
}

func approvalsOf(ctx context.Context, tx pgx.Tx, bookingIDs []int64) (map[int64][]Approved, error) {
	rows, err := custodydb.New(tx).Approvals(ctx, bookingIDs)
	if err != nil {
		return nil, fmt.Errorf("list approvals: %w", err)
	}
	approvals := map[int64][]Approved{}
	for _, row := range rows {
		approvals[row.BookingID] = append(approvals[row.BookingID], Approved{row.Approver, row.DecidedAt})
	}
	return approvals, nil
}

func (c *Custody) addUsers(ctx context.Context, tx pgx.Tx, scope custodyScope) error {
	rows, err := custodydb.New(tx).Users(ctx, scope)
	if err != nil {
		return fmt.Errorf("list the users seen: %w", err)
	}
	for _, row := range withinLimit(c, rows, scope) {
		c.Users = append(c.Users, CustodyUser{
			Presence: Presence{period.Interval{From: row.FromAt, To: row.ToAt}, row.Node, row.UUID, row.Index, row.RetiredAt != nil, row.BookingID},
			UnixUser: row.UnixUser, Person: row.Person, Seconds: row.Seconds, Unreported: row.Unreported,
		})
	}
	return nil
}
