package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Call is a node's one report, and its clock as it sent that, if it says.
type Call struct {
	wire.Report
	SentAt *time.Time
}

// TakeRoutine takes those calls, by node, that follow on their node's last and change nothing about it or its GPUs,
// and returns their sightings. Any other is left for an Inventory, and so is one whose node is locked.
func TakeRoutine(ctx context.Context, tx *change.Tx, calls map[int64]Call) (map[int64][]Sighting, error) {
	q, ids := fleetdb.New(tx), slices.Collect(maps.Keys(calls))
	nodes, err := q.LockFreeNodes(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("lock the nodes: %w", err)
	}
	rows, err := q.GPUsOnNodes(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("load the nodes' GPUs: %w", err)
	}
	gpus := map[int64][]fleetdb.GPU{}
	for _, gpu := range rows {
		gpus[gpu.NodeID] = append(gpus[gpu.NodeID], gpu)
	}
	taken := map[int64][]Sighting{}
	heard := fleetdb.HearNodesParams{Now: tx.Now()}
	for _, node := range nodes {
		call := calls[node.ID]
		sightings, same := sameGPUs(gpus[node.ID], call.Report)
		if !same || !sameNode(node, call.Report) {
			continue
		}
		// A call that has waited long looks like a slow clock, and must not cost more just when the portal is behind.
		if call.SentAt != nil {
			node.ClockAheadS = clockAhead(*call.SentAt, tx.Now())
		}
		taken[node.ID] = sightings
		heard.NodeIDs, heard.Ends, heard.Clocks = append(heard.NodeIDs, node.ID), append(heard.Ends, call.To), append(heard.Clocks, node.ClockAheadS)
	}
	if err := q.HearNodes(ctx, heard); err != nil {
		return nil, fmt.Errorf("store the nodes: %w", err)
	}
	return taken, nil
}

func sameNode(node fleetdb.Node, report wire.Report) bool {
	if node.Silent || node.ReportedTo == nil || report.From.Before(*node.ReportedTo) || !report.From.Before(report.To) {
		return false
	}
	inv := Inventory{heard: node}
	inv.takeNode(report)
	inv.heard.ReportedTo = node.ReportedTo
	return nodeUpdate(inv.heard, nil) == nodeUpdate(node, nil)
}

func sameGPUs(stored []fleetdb.GPU, report wire.Report) ([]Sighting, bool) {
	sightings := make([]Sighting, len(report.GPUs))
	for i, seen := range report.GPUs {
		j := slices.IndexFunc(stored, func(gpu fleetdb.GPU) bool { return gpu.UUID == seen.UUID })
		if j < 0 || report.From.Before(stored[j].InstalledAt) || len(incidents(seen)) > 0 {
			return nil, false
		}
		gpu := knownGPU{GPU: stored[j]}
		if gpu.update(gpu.NodeID, seen); gpu.GPU != stored[j] || gpu.recut(seen) {
			return nil, false
		}
		sightings[i] = Sighting{gpu.ID, seen}
	}
	return sightings, len(sightings) == len(stored)
}
