package wire

// Team is who pays.
type Team struct {
	Name           string   `json:"name"`
	CostCenter     string   `json:"cost_center"`
	OIDCGroups     []string `json:"oidc_groups"`
	OIDCLeadGroups []string `json:"oidc_lead_groups"`
	Weight         string   `json:"weight"`
	MonthlyBudget  *string  `json:"monthly_budget" doc:"Null if there is none, or the caller may not see it."`
	HardBudget     bool     `json:"hard_budget"`
}

// TeamEdit changes a team. Fields that are left out stay as they are.
type TeamEdit struct {
	CostCenter     *string   `json:"cost_center,omitempty"`
	OIDCGroups     *[]string `json:"oidc_groups,omitempty"`
	OIDCLeadGroups *[]string `json:"oidc_lead_groups,omitempty"`
	Weight         *string   `json:"weight,omitempty" example:"1.5"`
	MonthlyBudget  *string   `json:"monthly_budget,omitempty" doc:"Empty to remove it."`
	HardBudget     *bool     `json:"hard_budget,omitempty"`
}

// TeamRequest makes a team.
type TeamRequest struct {
	Name string `json:"name" example:"vision"`
	TeamEdit
}

// Member is a person or a service account in a team.
type Member struct {
	ID        string   `json:"id"`
	Kind      string   `json:"kind" enum:"person,service_account"`
	Name      string   `json:"name"`
	Email     string   `json:"email"`
	Role      string   `json:"role" enum:"member,lead"`
	ByHand    bool     `json:"by_hand" doc:"False for someone who is in the team through a group alone."`
	UnixUsers []string `json:"unix_users"`
}

// MemberRequest adds a person to a team, or changes the role that they were given by hand.
type MemberRequest struct {
	Email string `json:"email" minLength:"1" doc:"They need not have signed in yet."`
	Lead  bool   `json:"lead,omitempty"`
}

// Project is a cost code that a team lists.
type Project struct {
	Name   string `json:"name"`
	Closed bool   `json:"closed" required:"false" doc:"A closed project takes no new bookings."`
}

// Quota is a team's share of a pool.
type Quota struct {
	GPUs        int     `json:"gpus"`
	BorrowLimit *int    `json:"borrow_limit" required:"false" doc:"Null: no limit."`
	Boosts      []Boost `json:"boosts" required:"false"`
}

// Boost raises a quota between two dates, both included.
type Boost struct {
	GPUs  int    `json:"gpus"`
	From  string `json:"from" example:"2026-05-01"`
	Until string `json:"until" example:"2026-05-15"`
}

// PersonCap limits how many of a pool's GPUs may be promised to one person of a team.
type PersonCap struct {
	GPUs *int `json:"person_cap" doc:"Null: none."`
}

// TeamQuota is what binds a team in a pool.
type TeamQuota struct {
	Team    string `json:"team"`
	Pool    string `json:"pool"`
	Quota   *Quota `json:"quota,omitempty" doc:"Absent: the whole pool."`
	Default bool   `json:"default" doc:"Whether the team has no quota of its own, and so the pool's default."`
	PersonCap
}

// QuotaSum sets a pool's quotas against its GPUs.
type QuotaSum struct {
	PoolGPUs int    `json:"pool_gpus"`
	Total    int    `json:"total" doc:"The most that its quotas add up to from today on, boosts included."`
	TotalOn  string `json:"total_on" doc:"The first date on which they do."`
	Oversold bool   `json:"oversold" doc:"Whether that is more than the pool has."`
}

// QuotaChange is a change of quota, and what it does to bookings.
type QuotaChange struct {
	DryRun bool   `json:"dry_run"`
	Before *Quota `json:"before,omitempty" doc:"Absent: the whole pool."`
	After  *Quota `json:"after,omitempty" doc:"Absent: the whole pool."`
	QuotaSum
	Effects []Effect `json:"effects"`
}

// QuotaReview sets every quota beside what its team did with it.
type QuotaReview struct {
	Days   int          `json:"days" doc:"How far it looks back, today included."`
	Method string       `json:"method" doc:"How a suggestion comes about."`
	Pools  []PoolReview `json:"pools"`
}

// PoolReview is one pool's part of a QuotaReview.
type PoolReview struct {
	Pool string `json:"pool"`
	QuotaSum
	Teams []TeamReview `json:"teams"`
}

// TeamReview is one team's past in one pool.
type TeamReview struct {
	TeamQuota
	UsedGPUHours     string `json:"used_gpu_hours"`
	BorrowedGPUHours string `json:"borrowed_gpu_hours"`
	PeakNeed         int    `json:"peak_need"`
	DaysOfUse        int    `json:"days_of_use"`
	Waited           int    `json:"waited" doc:"Requests that had to wait."`
	Refused          int    `json:"refused"`
	ByQuota          int    `json:"by_quota" doc:"Those of both whose cause was the team's quota."`
	MeanWaitS        int64  `json:"mean_wait_s"`
	Suggested        *int   `json:"suggested" doc:"Null if there is too little history."`
}
