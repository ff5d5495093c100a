//go:build !linux

package supervise

// Nodes run Linux. Elsewhere, the command alone is signalled.

func adoptOrphans() error { return nil }

func descendants() []int { return nil }
