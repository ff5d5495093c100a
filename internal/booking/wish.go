package booking

import (
	"context"
	"slices"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// maxNamed bounds the nodes, and the GPUs, that one wish may name.
const maxNamed = 256

func resolveWish(ctx context.Context, q bookingdb.DBTX, in Input, pool fleet.Pool) (schedule.StoredWish, error) {
	w := schedule.StoredWish{Wish: schedule.Wish{WholeNodes: in.WholeNodes, Labels: in.Labels, MinCUDA: in.MinCUDA}}
	if err := checkWish(in); err != nil {
		return w, err
	}
	var err error
	if w.Nodes, w.NodeIDs, err = nearData(ctx, q, in, pool); err != nil {
		return w, err
	}
	for _, name := range in.Nodes {
		id, name, err := fleet.FindNode(ctx, q, name)
		if err != nil {
			return w, problem.About("nodes", err)
		}
		w.Nodes, w.NodeIDs = append(w.Nodes, name), append(w.NodeIDs, planner.NodeID(id))
	}
	for _, uuid := range in.GPUUUIDs {
		switch gpu, err := fleet.FindGPU(ctx, q, uuid); {
		case err != nil:
			return w, problem.About("gpu_uuids", err)
		case gpu.PoolID != pool.ID:
			return w, problem.Field("gpu_uuids", "%s is not in the pool %s", gpu.UUID, pool.Name)
		case slices.Contains(w.GPUUUIDs, gpu.UUID):
			return w, problem.Field("gpu_uuids", "lists %s twice", gpu.UUID)
		default:
			w.GPUUUIDs, w.GPUIDs = append(w.GPUUUIDs, gpu.UUID), append(w.GPUIDs, planner.GPUID(gpu.ID))
		}
	}
	return w, nil
}

func checkWish(in Input) error {
	switch {
	case len(in.Nodes) > maxNamed:
		return problem.Field("nodes", "may name at most %d; use labels for more", maxNamed)
	case len(in.GPUUUIDs) > maxNamed:
		return problem.Field("gpu_uuids", "may name at most %d", maxNamed)
	case len(in.GPUUUIDs) > 0 && len(in.GPUUUIDs) != in.GPUs:
		return problem.Field("gpu_uuids", "names %d GPUs, but gpus is %d", len(in.GPUUUIDs), in.GPUs)
	case len(in.GPUUUIDs) > 0 && in.WholeNodes:
		return problem.Field("whole_nodes", "cannot be given together with gpu_uuids")
	case in.MinCUDA != "" && fleet.VersionNumber(in.MinCUDA) == 0:
		return problem.Field("min_cuda", "must be a version such as 12.4, not %.20q", in.MinCUDA)
	}
	return fleet.CheckLabels("labels", in.Labels)
}
