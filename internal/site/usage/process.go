package usage

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/usagedb"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// ProcessID tells a process on a GPU from the others, as well as its agent allows.
type ProcessID struct {
	GPUID int64
	Key   string
}

// IDOf is the id of a process in a reading of a GPU.
func IDOf(gpuID int64, p wire.Process) ProcessID {
	if p.Key != "" {
		return ProcessID{gpuID, p.Key}
	}
	return ProcessID{gpuID, fmt.Sprintf("%d/%s/%s", p.PID, p.User, p.Exe)}
}

func noteSightings(ctx context.Context, tx *change.Tx, readings []Reading) error {
	var gpus []int64
	var keys []string
	var ats []time.Time
	for _, r := range readings {
		for _, p := range r.Processes {
			if p.StartedAt == nil && fleet.IsUsers(p) {
				gpus, keys, ats = append(gpus, r.GPUID), append(keys, IDOf(r.GPUID, p).Key), append(ats, r.To)
			}
		}
	}
	if len(gpus) == 0 {
		return nil
	}
	if err := usagedb.New(tx).NoteSightings(ctx, gpus, keys, ats); err != nil {
		return fmt.Errorf("note when processes were first seen: %w", err)
	}
	return nil
}

// Origin is what is known of a process beyond the readings that list it.
type Origin struct {
	// Began is its start, or else the last second of the first report that had it.
	Began time.Time
	// ClaimedBy is the booking whose holder has said that it is theirs, or zero.
	ClaimedBy int64
}

// Origins looks up every user's process in the readings.
func Origins(ctx context.Context, db usagedb.DBTX, readings map[int64][]Reading) (map[ProcessID]Origin, error) {
	origins := map[ProcessID]Origin{}
	var gpus []int64
	var keys []string
	for gpu, list := range readings {
		for _, r := range list {
			for _, p := range r.Processes {
				id := IDOf(gpu, p)
				if _, known := origins[id]; known || !fleet.IsUsers(p) {
					continue
				}
				origins[id], gpus, keys = Origin{Began: r.To.Add(-time.Second)}, append(gpus, gpu), append(keys, id.Key)
				if p.StartedAt != nil {
					origins[id] = Origin{Began: *p.StartedAt}
				}
			}
		}
	}
	if len(gpus) == 0 {
		return origins, nil
	}
	q := usagedb.New(db)
	sightings, err := q.Sightings(ctx, gpus, keys)
	if err != nil {
		return nil, fmt.Errorf("load when processes were first seen: %w", err)
	}
	for _, row := range sightings {
		origins[ProcessID{row.GPUID, row.Process}] = Origin{Began: row.FirstAt.Add(-time.Second)}
	}
	claims, err := q.ProcessClaims(ctx, gpus, keys)
	if err != nil {
		return nil, fmt.Errorf("load claimed processes: %w", err)
	}
	for _, row := range claims {
		id := ProcessID{row.GPUID, row.Process}
		origins[id] = Origin{Began: origins[id].Began, ClaimedBy: row.BookingID}
	}
	return origins, nil
}

// Claim gives a process to a booking, and has its GPU's spans rebuilt from since.
func Claim(ctx context.Context, tx *change.Tx, id ProcessID, bookingID int64, since time.Time) error {
	if err := usagedb.New(tx).ClaimProcess(ctx, id.GPUID, id.Key, bookingID); err != nil {
		return fmt.Errorf("store the claim: %w", err)
	}
	return MarkDirty(ctx, tx, Marks{id.GPUID: since})
}
