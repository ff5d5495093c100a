package chargeback

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/db/evidencedb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

// MostUses bounds the evidence of one line.
const MostUses = 200

// Evidence is a line with the use behind it. Where a booking or a person has lines
// at several prices in one month, each has the use of them all.
type Evidence struct {
	Standing
	Line     ledger.Line
	Uses     []Use
	Disputes []Dispute
}

// Use is a payer's time on one GPU, from its first second to its last, or else one imported job.
type Use struct {
	period.Interval
	// Node, UUID and Index are not known of an imported job.
	Node, UUID string
	Index      int
	Retired    bool
	GPUs       int
	ledger.Time
}

// Evidence opens a line of a statement, for those who may see that.
func (c *Chargeback) Evidence(ctx context.Context, actor access.Actor, teamName, monthText, lineKey string) (Evidence, error) {
	s, err := c.Statement(ctx, actor, teamName, monthText)
	if err != nil {
		return Evidence{}, err
	}
	i := slices.IndexFunc(s.Lines, func(l ledger.Line) bool { return l.Key() == lineKey })
	if i < 0 {
		return Evidence{}, problem.New(problem.NotFound, "This line is not on the statement, or no longer: its project or its price may have changed.")
	}
	e := Evidence{Standing: s.Standing, Line: s.Lines[i], Disputes: slices.DeleteFunc(s.Disputes, func(d Dispute) bool {
		return d.LineKey != lineKey && d.ID != s.Lines[i].DisputeID
	})}
	books, err := loadBooks(ctx, c.db)
	if err != nil || e.Line.DisputeID != 0 {
		return e, err
	}
	uses := c.meteredUses
	if e.Line.Imported {
		uses = c.importedUses
	}
	if e.Uses, err = uses(ctx, e.Line, books.Month(*cmp.Or(e.Line.Corrects, &e.Line.Month))); err != nil {
		return e, fmt.Errorf("load the line's use: %w", err)
	}
	return e, nil
}

func (c *Chargeback) meteredUses(ctx context.Context, l ledger.Line, month period.Interval) ([]Use, error) {
	rows, err := evidencedb.New(c.db).TimeByGPU(ctx, evidencedb.TimeByGPUParams{
		PoolID: l.PoolID, BookingID: l.BookingID, PayerID: l.PayerID, FromAt: month.From, ToAt: month.To, Most: MostUses,
	})
	uses := make([]Use, len(rows))
	for i, row := range rows {
		uses[i] = Use{
			Interval: period.Interval{From: row.FromAt, To: row.ToAt}, Node: row.Node, UUID: row.UUID, Index: row.Index, Retired: row.Retired, GPUs: 1,
			Time: ledger.Time{GPUSeconds: row.GPUSeconds, BusySeconds: row.BusySeconds, IdleSeconds: row.IdleSeconds},
		}
	}
	return uses, err
}

func (c *Chargeback) importedUses(ctx context.Context, l ledger.Line, month period.Interval) ([]Use, error) {
	names, err := ledger.UnixUsersOf(ctx, c.db, l)
	if err != nil {
		return nil, err
	}
	var uses []Use
	for _, name := range names {
		rows, err := evidencedb.New(c.db).ImportedJobs(ctx, evidencedb.ImportedJobsParams{
			TeamID: l.TeamID, PoolID: l.PoolID, Project: l.Project, UnixUser: name, FromAt: month.From, ToAt: month.To, Most: MostUses,
		})
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			during := month.Intersect(period.Interval{From: row.StartsAt, To: row.EndsAt})
			uses = append(uses, Use{Interval: during, GPUs: row.GPUs, Time: ledger.Time{GPUSeconds: int64(row.GPUs) * during.Seconds()}})
		}
	}
	slices.SortStableFunc(uses, func(a, b Use) int { return cmp.Compare(b.GPUSeconds, a.GPUSeconds) })
	return uses[:min(len(uses), MostUses)], nil
}
