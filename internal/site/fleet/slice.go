package fleet

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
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

// cutAway reports whether a GPU that is not listed has given way to other parts of its card, or to the whole.
// Of those listed, some have just arrived. A slice that is merely missing beside its old neighbours has failed.
func (gpu *knownGPU) cutAway(listed, arrived []wire.GPUReport) bool {
	if gpu.ParentUUID == "" {
		// Where an agent does not name a slice's card, any arrival may have taken its place.
		return migWord.MatchString(gpu.Model) && len(arrived) > 0 ||
			slices.ContainsFunc(listed, func(seen wire.GPUReport) bool { return seen.ParentUUID == gpu.UUID })
	}
	return slices.ContainsFunc(listed, func(seen wire.GPUReport) bool { return seen.UUID == gpu.ParentUUID }) ||
		slices.ContainsFunc(arrived, func(seen wire.GPUReport) bool { return seen.ParentUUID == gpu.ParentUUID })
}

// cutSince reports whether the card of a GPU that only a late report knows is now offered in another form.
func (inv *Inventory) cutSince(late *knownGPU) bool {
	return slices.ContainsFunc(inv.gpus, func(gpu *knownGPU) bool {
		return gpu != late && gpu.RetiredAt == nil && gpu.card() == late.card()
	})
}

func (gpu *knownGPU) card() string { return cmp.Or(gpu.ParentUUID, gpu.UUID) }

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
