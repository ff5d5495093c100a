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
	_       Lenient    `additionalProperties:"true"`
	Reports []Report   `json:"reports" doc:"Oldest first."`
	SentAt  *time.Time `json:"sent_at,omitempty" doc:"The node's clock as it sends, from which the portal sees whether that clock is off."`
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
	BootedAt     *time.Time  `json:"booted_at,omitempty" doc:"Time without reports before this is credited as downtime."`
	Host         *Host       `json:"host,omitempty"`
	Actions      []Action    `json:"actions,omitempty" doc:"What the agent has done on orders."`
}

// Host is the node's own load during a report, as means. A nil reading is unknown.
type Host struct {
	_             Lenient  `additionalProperties:"true"`
	CPUPercent    *float64 `json:"cpu_percent,omitempty" nullable:"true"`
	MemoryPercent *float64 `json:"memory_percent,omitempty" nullable:"true"`
	IOWaitPercent *float64 `json:"iowait_percent,omitempty" nullable:"true"`
	DiskReadBPS   *float64 `json:"disk_read_bps,omitempty" nullable:"true" doc:"Bytes a second, as are the rates below."`
	DiskWriteBPS  *float64 `json:"disk_write_bps,omitempty" nullable:"true"`
	NetReceiveBPS *float64 `json:"net_receive_bps,omitempty" nullable:"true"`
	NetSendBPS    *float64 `json:"net_send_bps,omitempty" nullable:"true"`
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
	CUDA    string      `json:"cuda,omitempty" example:"12.8" doc:"The newest CUDA version that the driver supports, as major and minor. Anything else counts as not said."`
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
	SharedMemory  bool      `json:"shared_memory,omitempty" doc:"Whether the memory is the host's own."`

	ComputeCapability string `json:"compute_capability,omitempty" example:"9.0" doc:"Major and minor. Anything else counts as not said."`

	SMActivity   *float64 `json:"sm_activity,omitempty" nullable:"true" doc:"The interval's mean, in percent."`
	PowerW       *float64 `json:"power_w,omitempty" nullable:"true" doc:"The interval's mean. A slice has its share of the card's."`
	EnergyJ      *float64 `json:"energy_j,omitempty" nullable:"true" doc:"Used during the interval. A slice has its share of the card's."`
	TemperatureC *float64 `json:"temperature_c,omitempty" nullable:"true" doc:"The interval's highest."`
	ECCErrors    *int64   `json:"ecc_errors,omitempty" nullable:"true" doc:"New uncorrected errors."`
	RemapPending bool     `json:"remap_pending,omitempty" doc:"Whether a memory row waits for a reset to be remapped."`
	Throttled    bool     `json:"throttled,omitempty" doc:"Whether heat or hardware has kept slowing it."`
	Xids         []int    `json:"xids,omitempty" doc:"The driver's Xid events during the interval."`
}

// OwnerMethod is how an agent knows whose a process is.
type OwnerMethod string

// Only ByUID is proof. The others are good enough to show and to bill, and never to end a process by.
const (
	ByUID      OwnerMethod = "uid"
	ByLoginUID OwnerMethod = "loginuid"
	BySubUID   OwnerMethod = "subuid"
)

// Process is a process seen on a GPU. UID is nil where the owner cannot be read.
type Process struct {
	_         Lenient `additionalProperties:"true"`
	PID       int64   `json:"pid"`
	UID       *int64  `json:"uid" required:"false" doc:"Its real uid."`
	User      string  `json:"user" required:"false" nullable:"true" doc:"The Unix user behind it: that of uid, unless method says otherwise."`
	Exe       string  `json:"exe" required:"false" nullable:"true"`
	MemoryMiB *int64  `json:"memory_mib,omitempty" nullable:"true"`

	Method    OwnerMethod `json:"method,omitempty" doc:"How the user is known: uid (the default), loginuid or subuid."`
	Key       string      `json:"key,omitempty" doc:"Tells it from every other process that the node has had or will have."`
	StartedAt *time.Time  `json:"started_at,omitempty" nullable:"true"`
	System    bool        `json:"system,omitempty" doc:"Whether it is part of the desktop or the driver, and so nobody's."`
	Container string      `json:"container,omitempty"`
	Pod       string      `json:"pod,omitempty"`
	SlurmJob  string      `json:"slurm_job,omitempty"`
	Booking   string      `json:"booking,omitempty" doc:"Its container's berth.booking label."`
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

// OrderKind is what an order asks for. An agent ignores kinds that it does not know.
type OrderKind string

const (
	// OrderTell writes Text to the terminals of UnixUsers.
	OrderTell OrderKind = "tell"
	// OrderCheckpoint sends Signal to Processes. It takes an enforcing agent.
	OrderCheckpoint OrderKind = "checkpoint"
	// OrderStop sends Processes TERM, and after GraceSeconds KILL, if the order
	// still stands then. It takes an enforcing agent.
	OrderStop OrderKind = "stop"
)

// CheckpointSignals are those that a booking may choose.
var CheckpointSignals = []string{"USR1", "USR2", "INT", "HUP", "TERM"}

// Order is something that the portal asks a node to do. It is repeated in every
// answer for as long as it stands, and is carried out once for each process.
type Order struct {
	ID           string       `json:"id"`
	Kind         OrderKind    `json:"kind"`
	BookingID    string       `json:"booking_id"`
	Text         string       `json:"text,omitempty"`
	UnixUsers    []string     `json:"unix_users,omitempty"`
	Signal       string       `json:"signal,omitempty" example:"USR1"`
	GraceSeconds int          `json:"grace_seconds,omitempty"`
	Processes    []ProcessRef `json:"processes,omitempty"`
}

// ProcessRef names a process as a report did. The agent signals it only if all three still agree.
type ProcessRef struct {
	PID int64  `json:"pid"`
	UID int64  `json:"uid"`
	Key string `json:"key"`
}

// Action is one thing that an agent has done, or declined to do, on an order.
type Action struct {
	_         Lenient   `additionalProperties:"true"`
	At        time.Time `json:"at"`
	OrderID   string    `json:"order_id"`
	BookingID string    `json:"booking_id"`
	// Signal and PID are empty for OrderTell.
	Signal string `json:"signal,omitempty" example:"TERM"`
	PID    int64  `json:"pid,omitempty"`
	Done   bool   `json:"done"`
	Detail string `json:"detail,omitempty" doc:"Why it was not done, or how many terminals were told."`
}
