package agent

import "github.com/berth-gpu/berth/agent/host"

// Owners is how a Source of real GPUs ties their processes to Unix users.
type Owners = host.Owners

// NewOwners reads this host.
func NewOwners() *Owners { return host.NewOwners(host.Local) }
