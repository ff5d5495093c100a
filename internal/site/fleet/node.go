package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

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

// FindNode finds a node by its name, in any letter case.
func FindNode(ctx context.Context, q fleetdb.DBTX, name string) (id int64, properName string, err error) {
	name = strings.TrimSpace(name)
	if err := problem.CheckName("node", name); err != nil {
		return 0, "", err
	}
	node, err := fleetdb.New(q).NodeByName(ctx, name)
	if change.IsMissing(err) {
		err = problem.Field("node", "there is no node %q", name)
	}
	return node.ID, node.Name, err
}

// GPU is a GPU that is installed.
type GPU struct {
	ID     int64
	UUID   string
	PoolID int64
}

// FindGPU finds a GPU by its UUID.
func FindGPU(ctx context.Context, q fleetdb.DBTX, uuid string) (GPU, error) {
	uuid = strings.TrimSpace(uuid)
	if err := problem.CheckText("gpu_uuid", uuid); err != nil {
		return GPU{}, err
	}
	row, err := fleetdb.New(q).GPUByUUID(ctx, uuid)
	if change.IsMissing(err) {
		err = problem.Field("gpu_uuid", "there is no GPU %q", uuid)
	}
	return GPU(row), err
}

var cudaVersion = regexp.MustCompile(`^(\d{1,3})(?:\.(\d{1,2}))?(?:\.\d+)?$`)

// CUDANumber turns a version such as 12.4 into the number that the planner
// compares, so that 12.10 is after 12.9. It is zero if text is no version.
func CUDANumber(text string) int {
	match := cudaVersion.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return 1000*major + 10*minor
}
