package main

import (
	"testing"

	"github.com/berth-gpu/berth/internal/reference"
)

func TestReferenceOfCommandsIsUpToDate(t *testing.T) {
	t.Parallel()
	const node, stateDir = "the host's name", "/var/lib/berth-agent for root, else berth-agent in $XDG_STATE_HOME or ~/.local/state"
	reference.Hold(t, "berth-agent.md", reference.Commands(rootCommand(), map[string]string{
		"run --node": node, "doctor --node": node, "run --state-dir": stateDir, "doctor --state-dir": stateDir,
	}))
}
