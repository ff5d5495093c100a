package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// FaultMissing is the fault of a GPU that its node's reports leave out.
const FaultMissing = "missing from the node's reports"

// Inventory takes in one node's reports, within a transaction.
type Inventory struct {
	tx          *change.Tx
	node, heard fleetdb.Node
	gpus        []*knownGPU
}

type knownGPU struct {
	fleetdb.GPU
	stored fleetdb.GPU
	// keeper names another node that still vouches for the GPU.
	keeper string
}

// Sighting is what a report says of one GPU, or implies by leaving it out.
type Sighting struct {
	GPUID int64
	wire.GPUReport
}

// OpenInventory locks a node, and loads what is known of the GPUs in its reports.
func OpenInventory(ctx context.Context, tx *change.Tx, nodeID int64, reports []wire.Report) (*Inventory, error) {
	q := fleetdb.New(tx)
	node, err := q.LockNode(ctx, nodeID)
	if err != nil {
		return nil, fmt.Errorf("lock the node: %w", err)
	}
	own, err := q.GPUsOnNode(ctx, nodeID)
	if err != nil {
		return nil, fmt.Errorf("load the node's GPUs: %w", err)
	}
	inv := &Inventory{tx: tx, node: node, heard: node}
	for _, gpu := range own {
		inv.gpus = append(inv.gpus, &knownGPU{GPU: gpu, stored: gpu})
	}
	var newcomers []string
	for _, report := range reports {
		for _, gpu := range report.GPUs {
			if inv.find(gpu.UUID) == nil {
				newcomers = append(newcomers, gpu.UUID)
			}
		}
	}
	if len(newcomers) == 0 {
		return inv, nil
	}
	slices.Sort(newcomers)
	rows, err := q.GPUsElsewhere(ctx, slices.Compact(newcomers))
	if err != nil {
		return nil, fmt.Errorf("look for the GPUs on other nodes: %w", err)
	}
	for _, row := range rows {
		known := &knownGPU{GPU: row.GPU, stored: row.GPU}
		if gpu := row.GPU; gpu.NodeID != nodeID && !row.NodeSilent && gpu.RetiredAt == nil && gpu.Health != string(wire.HealthFailed) {
			known.keeper = row.Node
		}
		inv.gpus = append(inv.gpus, known)
	}
	return inv, nil
}

// ReportedTo is the end of the newest report that the node had sent before these, or else zero.
func (inv *Inventory) ReportedTo() time.Time {
	return *cmp.Or(inv.node.ReportedTo, &time.Time{})
}

// Take notes a report. Only the newest changes what a GPU is now; an older one
// can still introduce a GPU, or show that it was installed earlier.
func (inv *Inventory) Take(ctx context.Context, report wire.Report) ([]Sighting, error) {
	newest := inv.heard.ReportedTo == nil || !report.To.Before(*inv.heard.ReportedTo)
	if newest {
		inv.takeNode(report)
	}
	var sightings []Sighting
	var arrived []wire.GPUReport
	for i, seen := range report.GPUs {
		gpu := inv.find(seen.UUID)
		if gpu != nil && gpu.keeper == "" && gpu.recut(seen) {
			if !newest {
				continue // It speaks of the slice that had the UUID before.
			}
			if err := inv.freeUUID(ctx, gpu); err != nil {
				return nil, err
			}
			gpu = nil
		}
		switch {
		case gpu == nil:
			var err error
			if gpu, err = inv.add(ctx, seen, report.From); err != nil {
				return nil, err
			}
			if !newest && inv.cutSince(gpu) {
				gpu.RetiredAt = inv.heard.ReportedTo
			}
			arrived = append(arrived, seen)
		case gpu.keeper != "":
			return nil, problem.Field(fmt.Sprintf("gpus[%d].uuid", i), "%s is reported by the node %s", seen.UUID, gpu.keeper)
		case newest:
			if gpu.NodeID != inv.node.ID || gpu.RetiredAt != nil {
				arrived = append(arrived, seen)
			}
			gpu.update(inv.node.ID, seen)
		}
		if report.From.Before(gpu.InstalledAt) {
			gpu.InstalledAt = report.From
		}
		if err := noteIncidents(ctx, inv.tx, gpu.ID, report.To, seen); err != nil {
			return nil, err
		}
		sightings = append(sightings, Sighting{gpu.ID, seen})
	}
	if len(report.GPUs) == 0 {
		// The agent could not look, which says nothing about any GPU.
		return nil, nil
	}
	return append(sightings, inv.takeAbsent(report, newest, arrived)...), nil
}

// takeAbsent deals with the node's GPUs that a report leaves out. One whose slot
// another card has taken is retired, and so is one whose own card has been cut
// anew, whatever the new indexes; any other has failed.
func (inv *Inventory) takeAbsent(report wire.Report, newest bool, arrived []wire.GPUReport) []Sighting {
	var sightings []Sighting
	for _, gpu := range inv.gpus {
		if gpu.NodeID != inv.node.ID || gpu.RetiredAt != nil || gpu.InstalledAt.After(report.From) ||
			slices.ContainsFunc(report.GPUs, func(seen wire.GPUReport) bool { return seen.UUID == gpu.UUID }) {
			continue
		}
		slotTaken := slices.ContainsFunc(arrived, func(seen wire.GPUReport) bool { return seen.Index == gpu.Index })
		if newest && (slotTaken || gpu.cutAway(report.GPUs, arrived)) {
			gpu.RetiredAt = &report.From
		} else if newest {
			gpu.Health, gpu.Fault = string(wire.HealthFailed), FaultMissing
		}
		sightings = append(sightings, Sighting{gpu.ID, wire.GPUReport{Health: wire.HealthFailed, Fault: FaultMissing}})
	}
	return sightings
}

func (inv *Inventory) takeNode(report wire.Report) {
	driver := wire.Driver{State: wire.DriverOK}
	if report.Driver != nil {
		driver = *report.Driver
	}
	if len(report.GPUs) == 0 && driver.State == wire.DriverOK {
		driver.State, driver.Message = wire.DriverError, cmp.Or(driver.Message, "the agent lists no GPUs")
	}
	n := &inv.heard
	n.ReportedTo, n.AgentVersion, n.Enforcing = &report.To, report.AgentVersion, report.Enforcing
	n.DriverState, n.DriverMessage = string(driver.State), driver.Message
	n.DriverVersion, n.CUDAVersion = cmp.Or(driver.Version, n.DriverVersion), cmp.Or(VersionNumber(driver.CUDA), n.CUDAVersion)
}

func (gpu *knownGPU) update(nodeID int64, seen wire.GPUReport) {
	gpu.NodeID, gpu.Index, gpu.Health, gpu.Fault, gpu.RetiredAt = nodeID, seen.Index, string(seen.Health), seen.Fault, nil
	gpu.describe(seen)
	if seen.MemoryMiB != nil && (gpu.MemoryMiB == nil || *gpu.MemoryMiB != *seen.MemoryMiB) {
		gpu.MemoryMiB = seen.MemoryMiB
	}
}

func (gpu *knownGPU) describe(seen wire.GPUReport) {
	gpu.NVLinkGroup, gpu.SharedMemory, gpu.Users = seen.NVLinkGroup, seen.SharedMemory, string(UsersOf(seen.Processes))
	gpu.ParentUUID = cmp.Or(seen.ParentUUID, gpu.ParentUUID)
	gpu.ComputeCapability = cmp.Or(VersionNumber(seen.ComputeCapability), gpu.ComputeCapability)
}

func (inv *Inventory) find(uuid string) *knownGPU {
	if i := slices.IndexFunc(inv.gpus, func(gpu *knownGPU) bool { return gpu.UUID == uuid }); i >= 0 {
		return inv.gpus[i]
	}
	return nil
}

func (inv *Inventory) add(ctx context.Context, seen wire.GPUReport, at time.Time) (*knownGPU, error) {
	poolID, err := poolFor(ctx, inv.tx, seen.Model, inv.node.Labels)
	if err != nil {
		return nil, err
	}
	row, err := fleetdb.New(inv.tx).InsertGPU(ctx, fleetdb.InsertGPUParams{
		UUID: seen.UUID, NodeID: inv.node.ID, PoolID: poolID, Index: seen.Index, Model: seen.Model,
		MemoryMiB: seen.MemoryMiB, Health: string(seen.Health), Fault: seen.Fault, InstalledAt: at,
	})
	if change.IsDuplicate(err) {
		return nil, problem.Field("gpus", "%s is reported by another node", seen.UUID)
	}
	if err != nil {
		return nil, fmt.Errorf("store GPU %s: %w", seen.UUID, err)
	}
	gpu := &knownGPU{GPU: row}
	gpu.describe(seen)
	inv.gpus = append(inv.gpus, gpu)
	return gpu, nil
}

// gpuStanding is the part of a GPU that planning depends on, and that is audited.
type gpuStanding struct {
	Node    int64  `json:"node_id"`
	Health  string `json:"health"`
	Retired bool   `json:"retired"`
}

func standing(gpu fleetdb.GPU) gpuStanding {
	return gpuStanding{Node: gpu.NodeID, Health: gpu.Health, Retired: gpu.RetiredAt != nil}
}

func nodeUpdate(n fleetdb.Node, heardAt *time.Time) fleetdb.UpdateNodeParams {
	return fleetdb.UpdateNodeParams{
		ID: n.ID, HeardAt: heardAt, ReportedTo: n.ReportedTo, AgentVersion: n.AgentVersion, DriverState: n.DriverState,
		DriverMessage: n.DriverMessage, DriverVersion: n.DriverVersion, CUDAVersion: n.CUDAVersion, Enforcing: n.Enforcing,
	}
}

// Close stores what has changed, and has the pools planned again if that matters to them.
func (inv *Inventory) Close(ctx context.Context) error {
	tx, n := inv.tx, inv.heard
	if err := fleetdb.New(tx).UpdateNode(ctx, nodeUpdate(n, new(tx.Now()))); err != nil {
		return fmt.Errorf("store the node: %w", err)
	}
	nodeChanged := n.Silent || n.DriverState != inv.node.DriverState || n.CUDAVersion != inv.node.CUDAVersion || n.Enforcing != inv.node.Enforcing
	var pools []int64
	for _, gpu := range inv.gpus {
		if nodeChanged || standing(gpu.GPU) != standing(gpu.stored) {
			pools = append(pools, gpu.PoolID)
		}
		if err := inv.store(ctx, gpu); err != nil {
			return err
		}
	}
	slices.Sort(pools)
	for _, id := range slices.Compact(pools) {
		if err := tx.Enqueue(ctx, task.Replan{PoolID: id}, time.Time{}); err != nil {
			return err
		}
	}
	return nil
}

func (inv *Inventory) store(ctx context.Context, gpu *knownGPU) error {
	if gpu.GPU == gpu.stored {
		return nil
	}
	if err := fleetdb.New(inv.tx).UpdateGPU(ctx, fleetdb.UpdateGPUParams{
		ID: gpu.ID, NodeID: gpu.NodeID, Index: gpu.Index, MemoryMiB: gpu.MemoryMiB,
		Health: gpu.Health, Fault: gpu.Fault, InstalledAt: gpu.InstalledAt, RetiredAt: gpu.RetiredAt, NVLinkGroup: gpu.NVLinkGroup,
		SharedMemory: gpu.SharedMemory, Users: gpu.Users, ComputeCapability: gpu.ComputeCapability, ParentUUID: gpu.ParentUUID,
	}); err != nil {
		return fmt.Errorf("store GPU %s: %w", gpu.UUID, err)
	}
	if err := noteHealth(ctx, inv.tx, gpu.stored, gpu.GPU); err != nil {
		return err
	}
	event := change.Event{Action: "gpu.add", Subject: "gpu/" + gpu.UUID, After: standing(gpu.GPU)}
	switch {
	case standing(gpu.GPU) == standing(gpu.stored):
		return nil
	case gpu.stored.ID != 0:
		event.Action, event.Before = "gpu.change", standing(gpu.stored)
	}
	return inv.tx.Audit(ctx, event)
}
