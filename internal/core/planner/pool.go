package planner

type (
	// BookingID is the caller's own, like all ids. It must rise with age.
	BookingID int64
	// GPUID names a GPU.
	GPUID int64
	// NodeID names a node.
	NodeID int64
	// TeamID names a team.
	TeamID int64
	// PersonID names a person.
	PersonID int64
)

// Unlimited is a quota or limit that never binds.
const Unlimited = 1 << 30

// Pool is the fleet and the policy that a Plan works within.
type Pool struct {
	Nodes   []Node
	Windows []Window
	// Teams must have every team that books.
	Teams []Team
	Rules Rules
}

// Node is a host's part of the pool. Equal choices go to the node listed first.
type Node struct {
	ID     NodeID
	Labels Labels
	// CUDA is the newest version that the driver supports, as major×1000 + minor×10.
	CUDA int
	// Enforcing says that the node's agent can stop a run.
	Enforcing bool
	GPUs      []GPU
}

// Labels are what an admin has said about a node, as keys and values.
type Labels map[string]string

// Include reports whether l has every label in wanted.
func (l Labels) Include(wanted Labels) bool {
	for key, value := range wanted {
		if have, found := l[key]; !found || have != value {
			return false
		}
	}
	return true
}

// GPU is one bookable unit.
type GPU struct {
	ID     GPUID
	Outage Outage
	// Island is equal, and not zero, for GPUs of a node that NVLink joins.
	Island int
	// Users have a process on it now. Zero stands for any who are not known.
	Users []PersonID
}

// Outage is why a GPU gets no new starts. It ends no run, unless it is Retired.
type Outage uint8

// The outages, from the one most likely to pass to the final one.
const (
	InService Outage = iota
	Silent
	Cordoned
	Failed
	Retired
)

// Window is planned maintenance. It ends the runs on its GPUs.
type Window struct {
	GPUs       []GPUID
	Start, End Time
}

// Team is a team's standing in the pool.
type Team struct {
	ID TeamID
	// Quota is how many GPUs may be promised to the team at any instant.
	Quota  int
	Boosts []Boost
	// BorrowLimit is how many it may borrow on top.
	BorrowLimit int
	// PersonCap is how many of the quota one person may be promised; zero for all.
	PersonCap int
	// Weight divides the team's borrowing in fair share; zero means one.
	Weight    float64
	Borrowing Borrowing
}

// Boost raises a quota for a while.
type Boost struct {
	GPUs       int
	Start, End Time
}

// Borrowing is a team's borrowed GPU-seconds, decayed up to At.
type Borrowing struct {
	GPUSeconds float64
	At         Time
}

// Rules are the settings that the planner follows.
type Rules struct {
	// Notice is the warning that a borrower gets before an interruption.
	Notice Seconds
	// HalfLife is how fast fair share forgets.
	HalfLife Seconds
	// WaitingPromises is how many as-soon-as-possible promises one person may have.
	WaitingPromises int
	// StoppableOnly confines borrowing to enforcing nodes and supervised bookings.
	StoppableOnly bool
	// RestartCost is the work that an interruption loses. Only a replay knows it.
	RestartCost Seconds
}

// DefaultRules are the rules of a new portal, and of a replay.
func DefaultRules() Rules {
	return Rules{Notice: 5 * 60, HalfLife: 7 * 24 * 3600, WaitingPromises: 10}
}
