package main

import (
	"testing"

	"github.com/berth-gpu/berth/internal/released"
)

func TestReleasedCommandsAndFlagsAreKept(t *testing.T) {
	t.Parallel()
	released.Keep(t, "berth-agent.txt", released.Commands(rootCommand()))
}
