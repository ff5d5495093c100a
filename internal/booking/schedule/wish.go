package schedule

import (
	"encoding/json"
	"fmt"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// Wish narrows where in its pool a booking may run. The tags are stored, and name the API's fields.
type Wish struct {
	WholeNodes bool `json:"whole_nodes,omitempty"`
	// Nodes are those that it may use; GPUUUIDs, all of the GPUs that it shall have.
	Nodes    []string       `json:"nodes,omitempty"`
	GPUUUIDs []string       `json:"gpu_uuids,omitempty"`
	Labels   planner.Labels `json:"labels,omitempty"`
	MinCUDA  string         `json:"min_cuda,omitempty"`
}

// Any reports whether w narrows anything.
func (w Wish) Any() bool {
	return w.WholeNodes || len(w.Nodes)+len(w.GPUUUIDs)+len(w.Labels)+len(w.MinCUDA) > 0
}

// StoredWish is a Wish whose names have been looked up.
type StoredWish struct {
	Wish
	NodeIDs []planner.NodeID `json:"node_ids,omitempty"`
	GPUIDs  []planner.GPUID  `json:"gpu_ids,omitempty"`
}

// ToPlanner is w as the planner knows it.
func (w StoredWish) ToPlanner() planner.Wish {
	return planner.Wish{WholeNodes: w.WholeNodes, Nodes: w.NodeIDs, GPUs: w.GPUIDs, Labels: w.Labels, MinCUDA: fleet.VersionNumber(w.MinCUDA)}
}

// Encode gives the column's value, which is null for no wish.
func (w StoredWish) Encode() ([]byte, error) {
	if !w.Any() {
		return nil, nil
	}
	return json.Marshal(w)
}

// DecodeWish reads what Encode gave.
func DecodeWish(column []byte) (w StoredWish, err error) {
	if column != nil {
		if err = json.Unmarshal(column, &w); err != nil {
			err = fmt.Errorf("decode a wish: %w", err)
		}
	}
	return w, err
}
