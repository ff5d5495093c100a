package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const maxLabels = 32

// CheckLabels accepts labels whose keys are names and whose values are one line.
func CheckLabels(field string, labels planner.Labels) error {
	if len(labels) > maxLabels {
		return problem.Field(field, "may have at most %d labels", maxLabels)
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if err := cmp.Or(problem.CheckName(field, key), problem.CheckText(field, labels[key])); err != nil {
			return err
		}
	}
	return nil
}

// PutLabels gives a node these labels and no others; nil leaves them alone. The
// node need not have enrolled yet. Call Rehome afterwards.
func PutLabels(ctx context.Context, tx *change.Tx, name string, labels planner.Labels) (change.Outcome, error) {
	if err := cmp.Or(tx.Actor.RequireAdmin(), problem.CheckName("name", name), CheckLabels("labels", labels)); err != nil {
		return change.Unchanged, err
	}
	q, outcome := fleetdb.New(tx), change.Updated
	node, err := q.NodeByName(ctx, name)
	if change.IsMissing(err) {
		node.ID, err = q.EnrollNode(ctx, name, tx.Now())
		outcome = change.Created
	}
	if err != nil || outcome == change.Updated && (labels == nil || maps.Equal(node.Labels, labels)) {
		return change.Unchanged, err
	}
	stored := planner.Labels{}
	maps.Copy(stored, labels)
	if err := q.SetLabels(ctx, node.ID, stored); err != nil {
		return change.Unchanged, fmt.Errorf("store the node's labels: %w", err)
	}
	return outcome, tx.Audit(ctx, change.Event{Action: "node.label", Subject: nodeSubject(name), Before: node.Labels, After: stored})
}
