// Package org holds the organisation's settings, its teams and its principals.
//
// The methods of Org are operations. The plain functions are for features that
// compose them: they take the pool or a transaction.
package org

import (
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
)

// Org has the operations on settings, teams and members.
type Org struct {
	db *change.DB
}

// New makes an Org.
func New(db *change.DB) *Org { return &Org{db: db} }

func role(lead bool) access.Role {
	if lead {
		return access.Lead
	}
	return access.Member
}
