package change

import (
	"context"
	"fmt"
)

// Lock names work that one transaction at a time may do, across all portals.
type Lock int32

// The numbers are shared with portals of other versions, so they never change.
const (
	LockPools    Lock = 1
	LockSpans    Lock = 2
	LockCharges  Lock = 3
	LockFindings Lock = 4
)

// lockSpace keeps these locks apart from those of other programs on the database.
const lockSpace int32 = 0x42525448

// Lock waits for l, and holds it until the transaction ends.
func (t *Tx) Lock(ctx context.Context, l Lock) error {
	if _, err := t.Exec(ctx, "SELECT pg_advisory_xact_lock($1, $2)", lockSpace, int32(l)); err != nil {
		return fmt.Errorf("take lock %d: %w", l, err)
	}
	return nil
}
