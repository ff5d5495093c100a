package agent

import (
	"errors"
	"fmt"

	"github.com/berth-gpu/berth/agent/state"
)

// savedToken names its node, so that a host cloned from another does not report as that one.
type savedToken struct {
	Node  string `json:"node"`
	Token string `json:"token"`
}

func (c Config) tokenFile() state.File[savedToken] {
	return state.File[savedToken]{Dir: c.StateDir, Name: "node.json"}
}

// loadToken returns "" if the state folder holds no token for this node.
func (c Config) loadToken() (string, error) {
	saved, err := c.tokenFile().Load()
	switch {
	case errors.Is(err, state.ErrDamaged):
		return "", fmt.Errorf("%w; delete it and enrol again", err)
	case err != nil || saved.Node != c.Node:
		return "", err
	}
	return saved.Token, nil
}
