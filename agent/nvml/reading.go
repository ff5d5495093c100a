package nvml

import "github.com/berth-gpu/berth/internal/protocol/wire"

// reading is the child's answer. It holds counters as they stand: the parent
// compares and judges them, so that its memory outlasts a child that crashes.
type reading struct {
	Driver wire.Driver `json:"driver"`
	Cards  []card      `json:"cards"`
	Events []event     `json:"events,omitempty"`
}

// card is a physical GPU. One that could not be identified is failed, and lacks UUID or model.
type card struct {
	wire.GPUReport
	Bus         string   `json:"bus,omitempty"`
	Links       []string `json:"links,omitempty"` // the buses that its NVLinks lead to, or anySwitch
	Millijoules *uint64  `json:"millijoules,omitempty"`
	Uncorrected *uint64  `json:"uncorrected,omitempty"`
	RemapFailed bool     `json:"remap_failed,omitempty"`
	Slowed      bool     `json:"slowed,omitempty"`
	MIG         bool     `json:"mig,omitempty"`
	Slices      []slice  `json:"slices,omitempty"`
}

// slice is a MIG device.
type slice struct {
	wire.GPUReport
	Instance int `json:"instance"` // its GPU instance, or wholeCard if that is unknown
	SMs      int `json:"sms"`      // 0 if unknown
}

// event is one Xid.
type event struct {
	Card     string `json:"card"` // its UUID
	Instance int    `json:"instance"`
	Xid      int    `json:"xid"`
}

// wholeCard stands where there is no GPU instance.
const wholeCard = -1
