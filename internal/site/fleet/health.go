package fleet

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// noteIncidents adds what a report says has happened to a GPU's health history. A repeat adds nothing.
func noteIncidents(ctx context.Context, tx *change.Tx, gpuID int64, at time.Time, seen wire.GPUReport) error {
	for _, text := range incidents(seen) {
		if err := fleetdb.New(tx).InsertHealthEvent(ctx, gpuID, at, text); err != nil {
			return fmt.Errorf("store a health event: %w", err)
		}
	}
	return nil
}

func incidents(seen wire.GPUReport) []string {
	const mostXids = 16
	var texts []string
	for _, xid := range seen.Xids[:min(len(seen.Xids), mostXids)] {
		texts = append(texts, fmt.Sprintf("Xid %d", xid))
	}
	if seen.ECCErrors != nil && *seen.ECCErrors > 0 {
		texts = append(texts, fmt.Sprintf("Uncorrected ECC errors: %d", *seen.ECCErrors))
	}
	return texts
}

// noteHealth adds a change of health to a GPU's history. The GPU may be new.
func noteHealth(ctx context.Context, tx *change.Tx, was, is fleetdb.GPU) error {
	var text string
	switch health := wire.Health(is.Health); {
	case is.RetiredAt != nil && was.RetiredAt == nil:
		text = "Retired: another GPU has taken its place"
	case is.Health == cmp.Or(was.Health, string(wire.HealthOK)):
		return nil
	case health == wire.HealthOK:
		text = "Healthy again"
	case health == wire.HealthWarning:
		text = "Warning: " + cmp.Or(is.Fault, "no cause given")
	default:
		text = "Failed: " + cmp.Or(is.Fault, "no cause given")
	}
	return fleetdb.New(tx).InsertHealthEvent(ctx, is.ID, tx.Now(), text)
}
