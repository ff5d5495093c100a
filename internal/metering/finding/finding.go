// Package finding notices where the bookings and what the agents see differ,
// tells those concerned, and wins idle GPUs back.
package finding

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/findingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// Findings has the operations on findings.
type Findings struct {
	db       *change.DB
	schedule *schedule.Schedule
	fleet    *fleet.Fleet
}

// New makes a Findings.
func New(db *change.DB) *Findings {
	return &Findings{db: db, schedule: schedule.New(db), fleet: fleet.New(db)}
}

// Kind is the sort of a finding.
type Kind string

// The kinds.
const (
	Unbooked   Kind = "unbooked"
	Overrun    Kind = "overrun"
	Intruder   Kind = "intruder"
	NoShow     Kind = "no_show"
	Idle       Kind = "idle"
	SilentNode Kind = "silent_node"
	FailingGPU Kind = "failing_gpu"
)

// Kinds lists them all.
var Kinds = []Kind{Unbooked, Overrun, Intruder, NoShow, Idle, SilentNode, FailingGPU}

func (k Kind) isIdle() bool { return k == Idle || k == NoShow }

// Finding is a mismatch between the bookings and what the agents see.
type Finding struct {
	ID   int64
	Kind Kind
	Node string
	// GPUUUID is empty for a silent node, and the first of its GPUs for an idle booking.
	GPUUUID, Pool string
	GPUIndex      int
	// BookingID is, for an overrun, the booking that overruns; else the holder's, or zero.
	BookingID                 int64
	BookingTitle, Owner, Team string
	// Who is the person, or else the Unix user, behind the process. It is empty if
	// that is not known, or is not for the actor to see.
	Who string
	// Detail is the fault of a GPU or a node's driver.
	Detail   string
	Since    time.Time
	ClosedAt *time.Time
	// ReclaimFrom is when an idle booking may be reclaimed, if someone then waits for its GPUs.
	ReclaimFrom *time.Time
	KeepsLeft   int

	// Mine says that it is about the actor's own process or booking.
	Mine bool
	// These say what the actor may do about it.
	MayBook, MayClaim, MayKeep bool

	row  findingdb.Finding
	rule policy.IdlePolicy
}

// Filter picks findings. An empty field picks all.
type Filter struct {
	Open      *bool
	Kind      Kind
	Node      string
	BookingID int64
}

// List returns up to limit findings, newest first, from below the id before
// (zero for the newest). If there are more, next is where they begin.
func (f *Findings) List(ctx context.Context, actor access.Actor, filter Filter, before int64, limit int) (page []Finding, next int64, err error) {
	if err := cmp.Or(f.db.Check(ctx, actor, "finding.list", actor.RequireViewer()), problem.CheckText("node", filter.Node)); err != nil {
		return nil, 0, err
	}
	if filter.Kind != "" && !slices.Contains(Kinds, filter.Kind) {
		return nil, 0, problem.Field("kind", "there is no kind %.30q; try one of %v", filter.Kind, Kinds)
	}
	page, err = list(ctx, f.db, actor, findingdb.ListFindingsParams{
		Open: filter.Open, Kind: string(filter.Kind), Node: strings.ToLower(filter.Node), BookingID: filter.BookingID,
		BeforeID: before, RowLimit: int64(limit) + 1,
	})
	if len(page) > limit {
		page, next = page[:limit], page[limit-1].ID
	}
	return page, next, err
}

// getOpen finds the finding that an operation is about.
func getOpen(ctx context.Context, tx *change.Tx, id int64) (Finding, error) {
	if err := tx.Actor.RequireViewer(); err != nil {
		return Finding{}, err
	}
	switch found, err := list(ctx, tx, tx.Actor, findingdb.ListFindingsParams{ID: id, RowLimit: 1}); {
	case err != nil:
		return Finding{}, err
	case len(found) == 0 || id == 0:
		return Finding{}, problem.New(problem.NotFound, "There is no finding %d.", id)
	case found[0].ClosedAt != nil:
		return Finding{}, problem.New(problem.Conflict, "This finding has closed in the meantime.")
	default:
		return found[0], nil
	}
}

func list(ctx context.Context, db findingdb.DBTX, actor access.Actor, params findingdb.ListFindingsParams) ([]Finding, error) {
	rows, err := findingdb.New(db).ListFindings(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("list findings: %w", err)
	}
	rules, err := loadRules(ctx, db)
	if err != nil {
		return nil, err
	}
	findings := make([]Finding, len(rows))
	for i, row := range rows {
		findings[i] = findingFrom(row, actor, rules)
	}
	return findings, nil
}

func findingFrom(joined findingdb.ListFindingsRow, actor access.Actor, rules rules) Finding {
	row, text := joined.Finding, func(column *string) string { return *cmp.Or(column, new("")) }
	f := Finding{
		ID: row.ID, Kind: Kind(row.Kind), Node: joined.Node, GPUUUID: text(joined.GPUUUID), Pool: text(joined.Pool),
		GPUIndex: *cmp.Or(joined.GPUIndex, new(0)), BookingID: change.ID(row.BookingID), Owner: text(joined.Owner), Team: text(joined.Team),
		Detail: row.Detail, Since: row.Since, ClosedAt: row.ClosedAt, ReclaimFrom: row.ReclaimFrom, row: row,
	}
	open, ownerless, theirs := row.ClosedAt == nil, row.PrincipalID == nil, change.ID(row.PrincipalID) == actor.ID
	if actor.Oversees() || theirs || f.BookingID != 0 && actor.In(*joined.TeamID) {
		f.Who = cmp.Or(text(joined.Principal), row.UnixUser)
	}
	f.Mine = theirs || f.BookingID != 0 && *joined.OwnerID == actor.ID
	f.MayBook = open && f.Kind == Unbooked && (theirs || ownerless) && len(actor.Teams) > 0
	if f.BookingID != 0 {
		f.BookingTitle = schedule.Title(f.BookingID, text(joined.BookingName))
		inCharge := open && (*joined.OwnerID == actor.ID || actor.Leads(*joined.TeamID))
		f.rule = rules.of(change.ID(joined.PoolID), *joined.ClassID)
		f.KeepsLeft = max(0, f.rule.Keeps-joined.Keeps)
		f.MayClaim = inCharge && f.Kind == Intruder && ownerless
		f.MayKeep = inCharge && f.ReclaimFrom != nil && f.KeepsLeft > 0
	}
	return f
}

// rules are the idle policies, and the classes that they go by.
type rules struct {
	policies policy.IdlePolicies
	classes  []policy.Class
}

func loadRules(ctx context.Context, db findingdb.DBTX) (r rules, err error) {
	if r.policies, err = policy.ListIdlePolicies(ctx, db); err == nil {
		r.classes, err = policy.ListClasses(ctx, db)
	}
	return r, err
}

func (r rules) of(poolID, classID int64) policy.IdlePolicy {
	return r.policies.For(poolID, r.classes[slices.IndexFunc(r.classes, func(c policy.Class) bool { return c.ID == classID })])
}

func subject(id int64) string { return fmt.Sprintf("finding/%d", id) }
