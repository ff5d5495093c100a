package nvml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// roster remembers the node's cards, because one that is lost no longer tells its UUID.
type roster struct {
	known []wire.GPUReport
}

// call returns the GPUs that were read, and as failed those known before that are missing now.
// The note names faulty GPUs that were never known, and so cannot be listed.
func (r *roster) call(read []wire.GPUReport) (gpus []wire.GPUReport, note string) {
	faults := map[int]string{} // of those that did not identify themselves, by index
	for _, gpu := range read {
		if gpu.UUID == "" || gpu.Model == "" {
			faults[gpu.Index] = gpu.Fault
		} else {
			gpus = append(gpus, gpu)
		}
	}

	spare := len(read) // an index that the driver does not use
	for _, old := range r.known {
		spare = max(spare, old.Index+1)
	}
	for _, old := range r.known {
		if hasUUID(gpus, old.UUID) {
			continue
		}
		lost := failed(old, cmp.Or(faults[old.Index], "the driver no longer lists it"))
		delete(faults, old.Index)
		if i := slices.IndexFunc(gpus, func(g wire.GPUReport) bool { return g.Index == old.Index }); i >= 0 {
			if !hasUUID(r.known, gpus[i].UUID) {
				continue // a new card has its slot
			}
			lost.Index = spare // the others have moved up
			spare++
		}
		gpus = append(gpus, lost)
	}
	slices.SortFunc(gpus, func(a, b wire.GPUReport) int { return cmp.Compare(a.Index, b.Index) })
	r.known = gpus

	var notes []string
	for _, gpu := range read {
		if fault, ok := faults[gpu.Index]; ok {
			notes = append(notes, fmt.Sprintf("GPU %d cannot be identified: %s", gpu.Index, fault))
		}
	}
	return gpus, strings.Join(notes, "; ")
}

func hasUUID(gpus []wire.GPUReport, uuid string) bool {
	return slices.ContainsFunc(gpus, func(g wire.GPUReport) bool { return g.UUID == uuid })
}
