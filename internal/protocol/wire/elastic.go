package wire

import "time"

// ElasticPolicy is the bounds within which a pool grows and shrinks.
type ElasticPolicy struct {
	Min      int    `json:"min_nodes" required:"false"`
	Max      int    `json:"max_nodes"`
	Reserve  int    `json:"warm_reserve" required:"false" doc:"Nodes that stand ready beyond those that are needed."`
	LeadTime string `json:"lead_time,omitempty" doc:"How long a new node takes to report; 10m unless it is given."`
	CoolDown string `json:"cool_down,omitempty" doc:"How long fewer nodes must have been enough before fewer are wanted; 30m unless it is given."`
}

// ElasticPool is what an autoscaler reads.
type ElasticPool struct {
	Pool       string        `json:"pool"`
	Wanted     int           `json:"wanted" doc:"Nodes that should be in service."`
	Serving    int           `json:"serving" doc:"Nodes that are. Start the difference, less those that are starting already."`
	Removable  []string      `json:"removable" doc:"Drained nodes. Stop no others."`
	ReviewedAt time.Time     `json:"reviewed_at"`
	Policy     ElasticPolicy `json:"policy"`
	Demand     ElasticDemand `json:"demand"`
	Nodes      []ElasticNode `json:"nodes"`
}

// ElasticDemand is the inputs of a decision.
type ElasticDemand struct {
	Running     int   `json:"nodes_running" doc:"Nodes with a run that is not borrowed."`
	Promised    int   `json:"nodes_promised" doc:"Other nodes with a promise that begins within the lead time."`
	ForQueue    int   `json:"nodes_for_queue" doc:"Further nodes that would end the waits that count."`
	ForRefused  int   `json:"nodes_for_refused" doc:"The size of pool that a request needs which has just been refused."`
	Waiting     int   `json:"waiting" doc:"All bookings that wait."`
	Counted     int   `json:"counted" doc:"Those whose wait more nodes would end."`
	CountedGPUs int   `json:"counted_gpus"`
	OldestWait  int64 `json:"oldest_wait_s" doc:"The age of the oldest of those."`
}

// ElasticNode is a node and its state.
type ElasticNode struct {
	Node  string `json:"node"`
	State string `json:"state" enum:"in_service,out_of_service,draining,removable,recalled,leaving,retired"`
}

// ElasticMove is a node's coming into a state.
type ElasticMove struct {
	Node string `json:"node"`
	To   string `json:"to"`
}

// ElasticDecision is a change in the nodes wanted, or in a node's state. A webhook's event has it as its data.
type ElasticDecision struct {
	At        time.Time     `json:"at"`
	Pool      string        `json:"pool"`
	Was       int           `json:"wanted_before"`
	Wanted    int           `json:"wanted"`
	Serving   int           `json:"serving"`
	Removable []string      `json:"removable"`
	Moves     []ElasticMove `json:"moves"`
	Demand    ElasticDemand `json:"demand"`
	Policy    ElasticPolicy `json:"policy"`
}
