// Package wire holds the shapes of the API, shared by the portal and its clients.
// Released fields are never renamed or removed.
package wire

import "time"

// Limits on what an agent may send.
const (
	MaxReportAge      = 7 * 24 * time.Hour
	MaxReportAhead    = 5 * time.Minute
	MaxReportLength   = time.Hour
	MaxReportsPerCall = 1000
	MaxReportsBytes   = 16 << 20
	MaxGPUsPerReport  = 256
	MaxProcessesOnGPU = 1024
)

// Lenient marks a shape whose unknown fields are ignored, so that agents and
// portals of different versions work together.
type Lenient struct{}

// EnrollRequest asks for a node's token in exchange for a join token.
type EnrollRequest struct {
	_    Lenient `additionalProperties:"true"`
	Node string  `json:"node" doc:"The node's name, usually its host name."`
}

// Enrollment is the answer to an EnrollRequest.
type Enrollment struct {
	Token string `json:"token" doc:"Good for this node's reports alone. Shown once."`
}

// Reports is what an agent sends.
type Reports struct {
	_       Lenient  `additionalProperties:"true"`
	Reports []Report `json:"reports" doc:"Oldest first."`
}

// Report is what a node saw during one interval.
type Report struct {
	_            Lenient     `additionalProperties:"true"`
	From         time.Time   `json:"from"`
	To           time.Time   `json:"to"`
	GPUs         []GPUReport `json:"gpus"`
	AgentVersion string      `json:"agent_version,omitempty"`
	Driver       *Driver     `json:"driver,omitempty"`
	Enforcing    bool        `json:"enforcing,omitempty" doc:"Whether the agent stops processes on the portal's order."`
}

// DriverState says whether the node's GPUs could be read at all.
type DriverState string

// In every state but DriverOK an empty GPU list means "could not look", not "no GPUs".
const (
	DriverOK              DriverState = "ok"
	DriverLibraryNotFound DriverState = "library_not_found"
	DriverNotLoaded       DriverState = "not_loaded"
	DriverMismatch        DriverState = "version_mismatch"
	DriverUnresponsive    DriverState = "unresponsive"
	DriverError           DriverState = "error"
)

// Driver describes the node's GPU driver.
type Driver struct {
	_       Lenient     `additionalProperties:"true"`
	State   DriverState `json:"state" doc:"ok, or why the GPUs could not be read."`
	Message string      `json:"message,omitempty"`
	Version string      `json:"version,omitempty" example:"570.86.15"`
	CUDA    string      `json:"cuda,omitempty" example:"12.8" doc:"The newest CUDA version that the driver supports."`
}

// Health is a GPU's condition as its agent judges it.
type Health string

// A failed GPU is withdrawn from booking; a warning is only shown.
const (
	HealthOK      Health = "ok"
	HealthWarning Health = "warning"
	HealthFailed  Health = "failed"
)

// GPUReport is one GPU's part of a Report. A nil reading is unknown, never zero.
type GPUReport struct {
	_             Lenient   `additionalProperties:"true"`
	UUID          string    `json:"uuid"`
	Index         int       `json:"index"`
	Model         string    `json:"model"`
	MemoryMiB     *int64    `json:"memory_mib" required:"false"`
	Health        Health    `json:"health" enum:"ok,warning,failed"`
	Fault         string    `json:"fault,omitempty" doc:"Why the health is not ok."`
	Utilization   *float64  `json:"utilization" required:"false" doc:"The interval's mean, in percent."`
	MemoryUsedMiB *int64    `json:"memory_used_mib" required:"false"`
	Processes     []Process `json:"processes" required:"false"`
	NVLinkGroup   int       `json:"nvlink_group,omitempty" doc:"Equal, and not 0, for the GPUs of a node that NVLink joins."`
	MIGProfile    string    `json:"mig_profile,omitempty" example:"1g.10gb" doc:"For a MIG slice, whose model is that of its card."`
	ParentUUID    string    `json:"parent_uuid,omitempty" doc:"For a MIG slice: its card, which is then not offered."`
}

// Process is a process seen on a GPU. UID is nil where the owner cannot be read.
type Process struct {
	_         Lenient `additionalProperties:"true"`
	PID       int64   `json:"pid"`
	UID       *int64  `json:"uid" required:"false"`
	User      string  `json:"user" required:"false" nullable:"true"`
	Exe       string  `json:"exe" required:"false" nullable:"true"`
	MemoryMiB *int64  `json:"memory_mib,omitempty" nullable:"true"`
}

// Checkin is the portal's answer to Reports.
type Checkin struct {
	Node    string    `json:"node"`
	Now     time.Time `json:"now" doc:"The portal's clock."`
	Holders []Holding `json:"holders" doc:"One entry for each GPU that is held or promised."`
	Orders  []Order   `json:"orders"`
}

// Holding says who holds a GPU now and who is next.
type Holding struct {
	GPUUUID string  `json:"gpu_uuid"`
	Holder  *Holder `json:"holder,omitempty"`
	Next    *Holder `json:"next,omitempty"`
}

// Holder is a booking as a node needs to know it.
type Holder struct {
	BookingID string    `json:"booking_id"`
	Owner     string    `json:"owner"`
	Team      string    `json:"team"`
	UnixUsers []string  `json:"unix_users"`
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
}

// Order is something that the portal asks a node to do. An agent ignores kinds that it does not know.
type Order struct {
	Kind string `json:"kind"`
}
