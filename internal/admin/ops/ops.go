// Package ops tells admins how the portal itself is doing, and what has been done in it.
package ops

import (
	"context"
	"sync"
	"time"

	"github.com/berth-gpu/berth/db/change"
)

// Ops has the operations on the portal's own state.
type Ops struct {
	db        *change.DB
	startedAt time.Time
	verifying sync.Mutex
}

// New makes an Ops.
func New(db *change.DB) *Ops { return &Ops{db: db, startedAt: db.Now()} }

// Now is the portal's time.
func (o *Ops) Now() time.Time { return o.db.Now() }

// Ready fails if the database cannot be reached.
func (o *Ops) Ready(ctx context.Context) error { return o.db.Ping(ctx) }
