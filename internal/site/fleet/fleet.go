// Package fleet knows the nodes, their GPUs, and the pools that those form.
package fleet

import (
	"sync/atomic"
	"time"

	"github.com/berth-gpu/berth/db/change"
)

// Fleet has the operations on nodes and pools.
type Fleet struct {
	db *change.DB
	// listeningSince keeps the portal's own downtime from being taken for the nodes' silence.
	listeningSince atomic.Pointer[time.Time]
	shedAt         atomic.Pointer[time.Time]
}

// New starts to listen for nodes.
func New(db *change.DB) *Fleet {
	f := &Fleet{db: db}
	f.ListenAnew()
	return f
}
