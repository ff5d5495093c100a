//go:build !linux

package db

import "syscall"

// limitUnacknowledged has no portable form, so elsewhere the system's own limit holds.
func limitUnacknowledged(string, string, syscall.RawConn) error { return nil }
