package fleet

import (
	"context"
	"strings"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/problem"
)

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
