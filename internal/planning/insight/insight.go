// Package insight answers questions that span several features. All that it writes is the weekly digest and the past's peaks.
package insight

import (
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Insight has the operations.
type Insight struct {
	db    *change.DB
	org   *org.Org
	spans *span.Spans
}

// New makes an Insight.
func New(db *change.DB) *Insight {
	return &Insight{db: db, org: org.New(db), spans: span.New(db)}
}
