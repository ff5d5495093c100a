package finding

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/findingdb"
	"github.com/berth-gpu/berth/internal/core/access"
)

// UnmappedUser is a Unix user who has been on GPUs, and is nobody's.
type UnmappedUser struct {
	UnixUser   string
	GPUSeconds int64
	LastSeen   time.Time
}

// UnmappedFor is how far back Unmapped looks.
const UnmappedFor = 90 * 24 * time.Hour

// Unmapped lists them for an admin, the heaviest first.
func (f *Findings) Unmapped(ctx context.Context, actor access.Actor) ([]UnmappedUser, error) {
	if err := f.db.Check(ctx, actor, "unix_user.list", actor.RequireOverseer()); err != nil {
		return nil, err
	}
	rows, err := findingdb.New(f.db).UnmappedUsers(ctx, f.db.Now().Add(-UnmappedFor))
	if err != nil {
		return nil, fmt.Errorf("list unmapped users: %w", err)
	}
	users := make([]UnmappedUser, len(rows))
	for i, row := range rows {
		users[i] = UnmappedUser(row)
	}
	return users, nil
}
