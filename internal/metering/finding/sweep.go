package finding

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/findingdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// Review opens a finding for each new mismatch, tells those concerned, and
// closes the findings whose cause has gone.
func (f *Findings) Review(ctx context.Context, actor access.Actor) error {
	if err := f.schedule.CatchUp(ctx); err != nil {
		return err
	}
	nodes, err := f.fleet.Nodes(ctx, actor)
	if err != nil {
		return err
	}
	return f.db.Do(ctx, actor, "finding.review", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		if err := tx.Lock(ctx, change.LockFindings); err != nil {
			return err
		}
		gpus, err := span.Look(ctx, tx, tx.Now(), span.Selection{})
		if err != nil {
			return err
		}
		if err := span.KeepCensus(ctx, tx, gpus); err != nil {
			return err
		}
		rules, err := loadRules(ctx, tx)
		if err != nil {
			return err
		}
		signs, err := idleSigns(ctx, tx, gpus, rules, tx.Now())
		if err != nil {
			return err
		}
		signs = append(signs, nodeSigns(nodes, tx.Now())...)
		for i := range gpus {
			signs = append(signs, gpuSigns(&gpus[i], tx.Now())...)
		}
		return reconcile(ctx, tx, signs, gpus)
	})
}

func reconcile(ctx context.Context, tx *change.Tx, signs []sign, gpus []span.GPU) error {
	rows, err := findingdb.New(tx).OpenFindings(ctx)
	if err != nil {
		return fmt.Errorf("list open findings: %w", err)
	}
	open, told := map[string]findingdb.Finding{}, map[string]bool{}
	for _, row := range rows {
		open[row.Key] = row
	}
	for _, s := range signs {
		_, known := open[s.key]
		told[s.story] = told[s.story] || known
	}
	for _, s := range signs {
		row, known := open[s.key]
		delete(open, s.key)
		if !known {
			if row, err = insert(ctx, tx, s); err != nil {
				return err
			}
		}
		if err := follow(ctx, tx, s, row, !told[s.story]); err != nil {
			return err
		}
		told[s.story] = true
	}
	return closeSettled(ctx, tx, rows, open, gpus)
}

func insert(ctx context.Context, tx *change.Tx, s sign) (findingdb.Finding, error) {
	params := findingdb.InsertFindingParams{
		Key: s.key, Kind: string(s.kind), NodeID: s.nodeID, BookingID: change.NullID(s.bookingID),
		UnixUser: fleet.UserOf(s.process.Process), PrincipalID: change.NullID(s.process.Owner.ID), Detail: s.detail, Since: s.since,
	}
	if s.gpu != nil {
		params.GPUID = &s.gpu.ID
	}
	row, err := findingdb.New(tx).InsertFinding(ctx, params)
	if err != nil {
		return row, fmt.Errorf("open a finding: %w", err)
	}
	return row, tx.Audit(ctx, change.Event{Action: "finding.open", Subject: subject(row.ID), After: s.key})
}

// follow does what an open finding calls for at this round.
func follow(ctx context.Context, tx *change.Tx, s sign, row findingdb.Finding, news bool) error {
	if s.kind.isIdle() {
		// A policy that turns to reclaiming warns afresh, and one that turns from it takes the threat back.
		var reclaimFrom *time.Time
		if s.policy.Action == policy.Reclaim {
			reclaimFrom = new(tx.Now().Add(s.policy.Grace))
		}
		if (reclaimFrom == nil) != (row.ReclaimFrom == nil) {
			if err := findingdb.New(tx).SetReclaimFrom(ctx, row.ID, reclaimFrom); err != nil {
				return fmt.Errorf("store the warning: %w", err)
			}
			news = news || reclaimFrom != nil
		}
	}
	// The Unix name behind it may have been given to someone, or taken from them.
	if owner := s.process.Owner.ID; owner != change.ID(row.PrincipalID) && row.UnixUser == fleet.UserOf(s.process.Process) {
		if err := findingdb.New(tx).SetPrincipal(ctx, row.ID, change.NullID(owner)); err != nil {
			return fmt.Errorf("store whose the finding is: %w", err)
		}
	}
	if news {
		if err := tell(ctx, tx, s); err != nil {
			return err
		}
	}
	if s.kind == Overrun && s.process.Noticed && s.gpu.Read.To.Sub(s.since) >= ignoredAfter {
		return ban(ctx, tx, s)
	}
	return nil
}

// closeSettled closes the findings that have no sign left. One whose GPU cannot
// be seen stays open, so that a gap in the reports does not tell its story twice.
func closeSettled(ctx context.Context, tx *change.Tx, inOrder []findingdb.Finding, unsigned map[string]findingdb.Finding, gpus []span.GPU) error {
	unseen, unseenHolders := map[int64]bool{}, map[int64]bool{}
	for _, gpu := range gpus {
		if gpu.State == span.Unknown {
			if unseen[gpu.ID] = true; gpu.Holder != nil {
				unseenHolders[gpu.Holder.BookingID] = true
			}
		}
	}
	var ids []int64
	for _, row := range inOrder {
		stays := unseen[change.ID(row.GPUID)] && Kind(row.Kind) != FailingGPU
		if kind := Kind(row.Kind); kind.isIdle() || kind == Intruder {
			stays = unseenHolders[*row.BookingID]
		}
		if _, gone := unsigned[row.Key]; !gone || stays {
			continue
		}
		ids = append(ids, row.ID)
		if err := tx.Audit(ctx, change.Event{Action: "finding.close", Subject: subject(row.ID)}); err != nil {
			return err
		}
	}
	return findingdb.New(tx).CloseFindings(ctx, new(tx.Now()), ids)
}
