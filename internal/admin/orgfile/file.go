// Package orgfile reads and writes the organisation as one YAML file.
package orgfile

import "github.com/berth-gpu/berth/internal/core/planner"

// MaxBytes is the largest file that is read.
const MaxBytes = 4 << 20

// file is the format. A nil field is one that the file leaves alone.
type file struct {
	Settings      *settings      `yaml:"settings,omitempty"`
	Nodes         []node         `yaml:"nodes,omitempty"`
	Pools         []pool         `yaml:"pools,omitempty"`
	Teams         []team         `yaml:"teams,omitempty"`
	Classes       []class        `yaml:"classes,omitempty"`
	IdlePolicies  []idlePolicy   `yaml:"idle_policies,omitempty"`
	ApprovalRules []approvalRule `yaml:"approval_rules,omitempty"`
	ServiceLevels []serviceLevel `yaml:"service_levels,omitempty"`
	Issuers       []issuer       `yaml:"issuers,omitempty"`
	Messages      *messages      `yaml:"messages,omitempty"`
}

type settings struct {
	place           `yaml:"-"`
	Currency        *string `yaml:"currency,omitempty"`
	Timezone        *string `yaml:"timezone,omitempty"`
	WaitingPromises *int    `yaml:"waiting_promises,omitempty"`
	WorkingPercent  *int    `yaml:"working_percent,omitempty"`
	Notice          *string `yaml:"notice,omitempty"`
	HalfLife        *string `yaml:"fair_share_half_life,omitempty"`
	Horizon         *string `yaml:"horizon,omitempty"`
	KeepReadings    *string `yaml:"keep_readings,omitempty"`
	BorrowBan       *string `yaml:"borrow_ban,omitempty"`
	BillingFrom     *string `yaml:"billing_from,omitempty"`
	WithoutRates    *bool   `yaml:"without_rates,omitempty"`
}

type node struct {
	place  `yaml:"-"`
	Name   string         `yaml:"name"`
	Labels planner.Labels `yaml:"labels,flow"`
}

type pool struct {
	place         `yaml:"-"`
	Name          string      `yaml:"name"`
	RenamedFrom   string      `yaml:"renamed_from,omitempty"`
	Match         *match      `yaml:"match,omitempty,flow"`
	DefaultQuota  *int        `yaml:"default_quota,omitempty"`
	Teams         *[]string   `yaml:"teams,omitempty,flow"`
	Classes       *[]string   `yaml:"classes,omitempty,flow"`
	StoppableOnly *bool       `yaml:"lend_only_where_stoppable,omitempty"`
	WalkUp        *bool       `yaml:"walk_up,omitempty"`
	Rates         []rate      `yaml:"rates,omitempty"`
	Costs         *costs      `yaml:"costs,omitempty"`
	Elastic       *elasticity `yaml:"elastic,omitempty,flow"`
}

type match struct {
	Model  string         `yaml:"model"`
	Labels planner.Labels `yaml:"labels,omitempty"`
}

type rate struct {
	place           `yaml:"-"`
	From            string `yaml:"from"`
	PerGPUHour      string `yaml:"per_gpu_hour"`
	BorrowingFactor string `yaml:"borrowing_factor,omitempty"`
	UnbookedFactor  string `yaml:"unbooked_factor,omitempty"`
	OffPeakFactor   string `yaml:"off_peak_factor,omitempty"`
	PeakHours       string `yaml:"peak_hours,omitempty"`
}

type team struct {
	place          `yaml:"-"`
	Name           string       `yaml:"name"`
	CostCenter     *string      `yaml:"cost_center,omitempty"`
	OIDCGroups     *[]string    `yaml:"oidc_groups,omitempty,flow"`
	OIDCLeadGroups *[]string    `yaml:"oidc_lead_groups,omitempty,flow"`
	MonthlyBudget  *string      `yaml:"monthly_budget,omitempty"`
	HardBudget     *bool        `yaml:"hard_budget,omitempty"`
	Budgets        []teamBudget `yaml:"budgets,omitempty"`
	Weight         *string      `yaml:"weight,omitempty"`
	Quotas         []quota      `yaml:"quotas,omitempty"`
	Members        []member     `yaml:"members,omitempty"`
	Projects       []project    `yaml:"projects,omitempty"`
}

type teamBudget struct {
	place   `yaml:"-"`
	Project string `yaml:"project,omitempty"`
	From    string `yaml:"from,omitempty"`
	Until   string `yaml:"until,omitempty"`
	Amount  string `yaml:"amount"`
	Hard    bool   `yaml:"hard,omitempty"`
}

type quota struct {
	place       `yaml:"-"`
	Pool        string  `yaml:"pool"`
	GPUs        *int    `yaml:"gpus,omitempty"`
	BorrowLimit *int    `yaml:"borrow_limit,omitempty"`
	PersonCap   *int    `yaml:"person_cap,omitempty"`
	Boosts      []boost `yaml:"boosts,omitempty"`
}

type boost struct {
	place `yaml:"-"`
	GPUs  int    `yaml:"gpus"`
	From  string `yaml:"from"`
	Until string `yaml:"until"`
}

type class struct {
	place       `yaml:"-"`
	Name        string    `yaml:"name"`
	Rank        *int      `yaml:"rank,omitempty"`
	PriceFactor *string   `yaml:"price_factor,omitempty"`
	Longest     *string   `yaml:"longest_duration,omitempty"`
	Promise     *bool     `yaml:"promise,omitempty"`
	Overtakes   *bool     `yaml:"overtakes,omitempty"`
	OpenEnded   *bool     `yaml:"open_ended,omitempty"`
	Exempt      *bool     `yaml:"exempt_from_reclaim,omitempty"`
	Restricted  *bool     `yaml:"restricted,omitempty"`
	Teams       *[]string `yaml:"teams,omitempty,flow"`
}

type idlePolicy struct {
	place  `yaml:"-"`
	Pool   string  `yaml:"pool,omitempty"`
	Class  string  `yaml:"class,omitempty"`
	Action string  `yaml:"action"`
	After  *string `yaml:"after,omitempty"`
	Grace  *string `yaml:"grace,omitempty"`
	Keeps  *int    `yaml:"keeps,omitempty"`
}
