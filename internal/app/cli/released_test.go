package cli

import (
	"testing"

	"github.com/berth-gpu/berth/internal/released"
)

func TestReleasedCommandsAndFlagsAreKept(t *testing.T) {
	t.Parallel()
	released.Keep(t, "berth.txt", released.Commands(rootCommand(Env{Getenv: func(string) string { return "" }})))
}
