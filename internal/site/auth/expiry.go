package auth

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
)

// ExpiryNotice is how long ahead an owner is warned: or a quarter of the thing's life, if that is less.
const ExpiryNotice = 7 * 24 * time.Hour

// ExpiryKind is what is about to end.
type ExpiryKind string

// TokensLapse is about all of one person's tokens.
const (
	TokenExpires   ExpiryKind = "token"
	TokensLapse    ExpiryKind = "lapse"
	AccountExpires ExpiryKind = "service_account"
)

// Expiry is an end of which an owner should be warned.
type Expiry struct {
	Kind       ExpiryKind
	ID         int64
	Name, Team string
	// OwnerID is zero for a service account that has no owner.
	OwnerID int64
	At      time.Time
}

// ClaimExpiries returns the ends that are near, each only once. The caller checks permission, and warns.
func ClaimExpiries(ctx context.Context, tx *change.Tx) ([]Expiry, error) {
	rows, err := authdb.New(tx).ClaimExpiries(ctx, tx.Now(), int64(LapseAfter/time.Second), int64(ExpiryNotice/time.Second))
	if err != nil {
		return nil, fmt.Errorf("find what expires soon: %w", err)
	}
	expiries := make([]Expiry, len(rows))
	for i, row := range rows {
		expiries[i] = Expiry{Kind: ExpiryKind(row.Kind), ID: row.ID, Name: row.Name, Team: row.Team, OwnerID: row.OwnerID, At: row.EndsAt}
	}
	return expiries, nil
}
