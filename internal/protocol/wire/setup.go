package wire

// Difference is one key that an organisation file would change.
type Difference struct {
	Key    string `json:"key" example:"gpus"`
	Before string `json:"before" doc:"Empty if it is not set."`
	After  string `json:"after" doc:"Empty if it is removed."`
}

// Settings are the organisation's. A request may leave out those that shall stay.
type Settings struct {
	Currency        *string `json:"currency,omitempty" example:"EUR"`
	Timezone        *string `json:"timezone,omitempty" example:"Europe/Berlin"`
	WaitingPromises *int    `json:"waiting_promises,omitempty"`
	WorkingPercent  *int    `json:"working_percent,omitempty"`
	Notice          *string `json:"notice,omitempty" example:"5m"`
	HalfLife        *string `json:"fair_share_half_life,omitempty" example:"7d"`
	Horizon         *string `json:"horizon,omitempty" doc:"A duration, or open."`
	KeepReadings    *string `json:"keep_readings,omitempty" example:"14d"`
	BorrowBan       *string `json:"borrow_ban,omitempty" doc:"A duration, or none."`
	BillingFrom     *string `json:"billing_from,omitempty" doc:"A date; empty if all use is billed."`
	WithoutRates    *bool   `json:"without_rates,omitempty" doc:"The site means to set no rates."`
}

// FirstStart is how far a new site has come.
type FirstStart struct {
	SignedIn     bool `json:"signed_in"`
	HasNode      bool `json:"has_node"`
	HasTeam      bool `json:"has_team"`
	HasRate      bool `json:"has_rate"`
	WithoutRates bool `json:"without_rates"`
	Done         bool `json:"done"`
}

// PoolMatch picks a pool's GPUs.
type PoolMatch struct {
	Model  string            `json:"model" example:"*H100*"`
	Labels map[string]string `json:"labels,omitempty" doc:"Those that a GPU's node must have."`
}

// PoolRequest makes or changes a pool. What it leaves out stays.
type PoolRequest struct {
	Name          string     `json:"name,omitempty" doc:"Required for a new pool; renames one that exists."`
	Match         *PoolMatch `json:"match,omitempty" doc:"Required for a new pool."`
	DefaultQuota  *int       `json:"default_quota,omitempty"`
	WholePool     bool       `json:"whole_pool,omitempty" doc:"Removes the default quota."`
	Teams         *[]string  `json:"teams,omitempty" doc:"Keeps the pool for these; an empty list opens it to all."`
	Classes       *[]string  `json:"classes,omitempty" doc:"As teams."`
	StoppableOnly *bool      `json:"lend_only_where_stoppable,omitempty"`
	WalkUp        *bool      `json:"walk_up,omitempty"`
}

// PoolTerms is a pool, and the terms on which it is shared.
type PoolTerms struct {
	Name          string    `json:"name"`
	Match         PoolMatch `json:"match"`
	GPUs          int       `json:"gpus"`
	DefaultQuota  *int      `json:"default_quota" doc:"Null: the whole pool."`
	Teams         []string  `json:"teams" nullable:"false" doc:"Empty: all."`
	Classes       []string  `json:"classes" nullable:"false" doc:"Empty: all."`
	StoppableOnly bool      `json:"lend_only_where_stoppable"`
	WalkUp        bool      `json:"walk_up"`
	Quotas        int       `json:"quotas" doc:"The sum of today's quotas."`
	Oversold      bool      `json:"oversold" doc:"Its quotas add up to more than it has."`
	Consequences  []string  `json:"consequences,omitempty" doc:"What a change takes away."`
	Effects       []Effect  `json:"effects,omitempty" doc:"The bookings that a change touches."`
}

// NodeLabels are all of a node's labels.
type NodeLabels struct {
	Labels map[string]string `json:"labels"`
}

// ClassRequest makes or changes a class. What it leaves out stays, or in a new class is as in standard.
type ClassRequest struct {
	Rank        *int      `json:"rank,omitempty"`
	PriceFactor *string   `json:"price_factor,omitempty"`
	Longest     *string   `json:"longest_duration,omitempty" doc:"A duration, or open."`
	Promise     *bool     `json:"promise,omitempty"`
	Overtakes   *bool     `json:"overtakes,omitempty"`
	OpenEnded   *bool     `json:"open_ended,omitempty"`
	Exempt      *bool     `json:"exempt_from_reclaim,omitempty"`
	Restricted  *bool     `json:"restricted,omitempty"`
	Teams       *[]string `json:"teams,omitempty" doc:"Those that are granted it. Giving a list restricts the class."`
}
