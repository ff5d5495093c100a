package wire

import "time"

// WhoHad says who held and who used some GPUs. Its lists are newest first, and their times are cut to its interval.
type WhoHad struct {
	From         time.Time       `json:"from"`
	To           time.Time       `json:"to"`
	Runs         []WhoHadRun     `json:"runs"`
	Users        []WhoHadUser    `json:"users"`
	Processes    []WhoHadProcess `json:"processes"`
	PrunedBefore *time.Time      `json:"processes_pruned_before" doc:"Before this time there are runs and users, and no processes; null if nothing in the interval is pruned."`
	Truncated    bool            `json:"truncated" doc:"A list has lost its oldest rows to the limit."`
}

// Presence is some time on one GPU.
type Presence struct {
	From       time.Time `json:"from"`
	To         time.Time `json:"to"`
	Node       string    `json:"node"`
	GPUUUID    string    `json:"gpu_uuid"`
	GPURetired bool      `json:"gpu_retired"`
	BookingID  *string   `json:"booking_id" doc:"The holder; null if nobody held the GPU."`
}

// WhoHadRun is a booking's holding a GPU.
type WhoHadRun struct {
	Presence
	Title     string           `json:"title" doc:"The booking's."`
	Owner     string           `json:"owner"`
	Team      string           `json:"team"`
	Borrowed  bool             `json:"borrowed"`
	Approvals []WhoHadApproval `json:"approvals" doc:"Empty if it needed none."`
}

// WhoHadApproval says who let a booking through.
type WhoHadApproval struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// WhoHadUser is a Unix user who had processes on a GPU.
type WhoHadUser struct {
	Presence
	UnixUser   string `json:"unix_user" doc:"Empty for root, and where the agent could not tell."`
	Person     string `json:"person" doc:"Who has that Unix name today."`
	Seconds    int64  `json:"seconds" doc:"Without the gaps."`
	Unreported bool   `json:"unreported" doc:"The row is no user, but time that no report covers."`
}

// WhoHadProcess is a process on a GPU, from the first report that had it to the last.
type WhoHadProcess struct {
	Presence
	PID       int64  `json:"pid"`
	UnixUser  string `json:"unix_user"`
	Exe       string `json:"exe"`
	Container string `json:"container"`
}

// System is how the portal itself is doing. In each list, what is in trouble comes first.
type System struct {
	Sweeps          []SystemSweep    `json:"sweeps"`
	Queues          []SystemQueue    `json:"queues"`
	FailedJobs      []FailedJob      `json:"failed_jobs"`
	AgentVersions   []AgentVersion   `json:"agent_versions"`
	SilentNodes     []SilentNode     `json:"silent_nodes"`
	FailingChannels []FailingChannel `json:"failing_channels"`
	DatabaseBytes   int64            `json:"database_bytes"`
	Tables          []TableSize      `json:"tables"`
}

// SystemSweep is how some recurring work has been doing.
type SystemSweep struct {
	Name        string     `json:"name"`
	Every       string     `json:"every"`
	SucceededAt *time.Time `json:"succeeded_at"`
	Failure     string     `json:"failure" doc:"The error of its last round, if that failed."`
	Stalled     bool       `json:"stalled"`
}

// SystemQueue counts the jobs of a queue.
type SystemQueue struct {
	Name         string     `json:"name"`
	Waiting      int64      `json:"waiting"`
	Running      int64      `json:"running"`
	Scheduled    int64      `json:"scheduled"`
	Retrying     int64      `json:"retrying"`
	GivenUp      int64      `json:"given_up"`
	WaitingSince *time.Time `json:"waiting_since"`
	Behind       bool       `json:"behind" doc:"A job has waited for over a minute."`
}

// FailedJob stands for the failed jobs of one kind and arguments. Its time and error are the newest.
type FailedJob struct {
	Queue   string    `json:"queue"`
	Kind    string    `json:"kind"`
	Args    string    `json:"args"`
	GivenUp bool      `json:"given_up"`
	Jobs    int64     `json:"jobs"`
	At      time.Time `json:"at"`
	Error   string    `json:"error"`
}

// AgentVersion is the nodes that run one version.
type AgentVersion struct {
	Version string   `json:"version"`
	Nodes   []string `json:"nodes"`
}

// SilentNode has stopped reporting, or never began.
type SilentNode struct {
	Node         string     `json:"node"`
	LastReportAt *time.Time `json:"last_report_at"`
}

// FailingChannel is a channel whose last delivery failed.
type FailingChannel struct {
	ID      string     `json:"id"`
	Name    string     `json:"name"`
	Kind    string     `json:"kind"`
	Person  string     `json:"person" doc:"Without a person or a team, it is the organisation's."`
	Team    string     `json:"team"`
	Failure string     `json:"failure"`
	TriedAt *time.Time `json:"tried_at"`
	GivenUp bool       `json:"given_up"`
	Waiting int64      `json:"waiting" doc:"Messages that wait for it."`
}

// TableSize is the size of a table with its indexes.
type TableSize struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	Rows  int64  `json:"rows" doc:"An estimate."`
}
