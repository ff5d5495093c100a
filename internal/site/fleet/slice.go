package fleet

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// recut reports whether a slice's UUID has come back with another profile. The driver makes
// the UUID from the card and the placement, so it can, and the slice then belongs in another pool.
func (gpu *knownGPU) recut(seen wire.GPUReport) bool {
	_, was, _ := strings.Cut(gpu.Model, " MIG ")
	_, is, _ := strings.Cut(seen.Model, " MIG ")
	return was != "" && is != "" && was != is
}

// freeUUID leaves a slice's UUID to its successor. The slice keeps its history, and is then absent from the reports.
func (inv *Inventory) freeUUID(ctx context.Context, gpu *knownGPU) error {
	uuid, err := fleetdb.New(inv.tx).FreeUUID(ctx, gpu.ID)
	if err != nil {
		return fmt.Errorf("free the UUID %s: %w", gpu.UUID, err)
	}
	gpu.UUID, gpu.stored.UUID = uuid, uuid
	return nil
}

var migWord = regexp.MustCompile(`(?i)\bMIG\b`)

// ModelOf is the model under which a GPU is pooled: a slice's names its profile.
func ModelOf(card, migProfile string) string {
	if migProfile == "" || migWord.MatchString(card) {
		return card
	}
	return card + " MIG " + migProfile
}
