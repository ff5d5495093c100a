package wire

import "time"

// Standing is a statement without its lines.
type Standing struct {
	Month      string `json:"month" example:"2026-03"`
	Team       string `json:"team"`
	CostCenter string `json:"cost_center"`
	Currency   string `json:"currency"`
	Total
	Status       string     `json:"status" enum:"running,draft,signed,closed" doc:"A signed statement whose amount changes is a draft again."`
	Number       string     `json:"number,omitempty" doc:"Given when the month is closed."`
	SignedBy     string     `json:"signed_by,omitempty"`
	SignedAt     *time.Time `json:"signed_at,omitempty"`
	OpenDisputes int        `json:"open_disputes"`
}

// Statement is a team's month of charges. Each of its groupings adds up to its total.
type Statement struct {
	Standing
	EnergyKWh      *string   `json:"energy_kwh" doc:"Null if no agent has measured any."`
	PreviousAmount string    `json:"previous_amount"`
	Drivers        []Driving `json:"drivers" nullable:"false" doc:"The largest changes from the month before. They add up to the whole change."`
	ByProject      []Group   `json:"by_project" nullable:"false"`
	ByPerson       []Group   `json:"by_person" nullable:"false"`
	ByPool         []Group   `json:"by_pool" nullable:"false"`
	ByClass        []Group   `json:"by_class" nullable:"false"`
	ByBooking      []Group   `json:"by_booking" nullable:"false"`
	Lines          []Line    `json:"lines" nullable:"false"`
	Disputes       []Dispute `json:"disputes" nullable:"false"`
}

// Group is the lines that have something in common.
type Group struct {
	Name string `json:"name"`
	Total
}

// Driving is how the cost of one person's use of one pool for one project has changed.
type Driving struct {
	Project  string `json:"project"`
	Person   string `json:"person"`
	Pool     string `json:"pool"`
	Rest     bool   `json:"rest,omitempty" doc:"Whether it stands for all smaller changes."`
	GPUHours string `json:"gpu_hours"`
	Amount   string `json:"amount"`
}

// Line is the unit that is rounded.
type Line struct {
	Key         string  `json:"key"`
	Description string  `json:"description"`
	Project     string  `json:"project"`
	Payer       string  `json:"payer"`
	BookingID   string  `json:"booking_id,omitempty"`
	Pool        string  `json:"pool"`
	Class       string  `json:"class"`
	Corrects    string  `json:"corrects,omitempty" doc:"The closed month that it comes too late for."`
	UnitPrice   *string `json:"unit_price" doc:"Per GPU-hour; null if it is unpriced, or a credit."`
	Total
}

// Evidence is a line with the use behind it, which includes that of the same booking or person at other prices.
type Evidence struct {
	Line
	Uses []LineUse `json:"uses" nullable:"false" doc:"At most 200."`
}

// LineUse is a payer's time on one GPU, from its first second to its last, or else one imported job.
type LineUse struct {
	Node     string    `json:"node,omitempty"`
	GPUUUID  string    `json:"gpu_uuid,omitempty"`
	GPUs     int       `json:"gpus"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	GPUHours string    `json:"gpu_hours"`
}

// Period is a month as the one who closes it sees it.
type Period struct {
	Month    string `json:"month"`
	Status   string `json:"status" enum:"running,draft,closed"`
	Currency string `json:"currency"`
	Total
	ClosedAt   *time.Time `json:"closed_at"`
	ClosedBy   string     `json:"closed_by,omitempty"`
	Statements []Standing `json:"statements" nullable:"false"`
}

// SignRequest accepts a draft.
type SignRequest struct {
	Amount string `json:"amount,omitempty" doc:"The amount that was seen; a draft that has changed since is not signed."`
}

// MoveRequest puts a booking's cost of one month on another project.
type MoveRequest struct {
	BookingID string `json:"booking_id"`
	Project   string `json:"project"`
}

// DisputeRequest objects to a line.
type DisputeRequest struct {
	Line   string `json:"line" doc:"Its key."`
	Reason string `json:"reason"`
}

// AnswerRequest settles a dispute with a credit, a reason, or both.
type AnswerRequest struct {
	Credit string `json:"credit,omitempty"`
	Answer string `json:"answer,omitempty"`
}

// Dispute is a lead's objection to a line, and an admin's answer.
type Dispute struct {
	ID          string     `json:"id"`
	Team        string     `json:"team"`
	Month       string     `json:"month"`
	Line        string     `json:"line"`
	Description string     `json:"description"`
	Reason      string     `json:"reason"`
	RaisedBy    string     `json:"raised_by"`
	RaisedAt    time.Time  `json:"raised_at"`
	AnsweredAt  *time.Time `json:"answered_at"`
	Answer      string     `json:"answer"`
	Credit      string     `json:"credit"`
}

// Overview is a month in its context.
type Overview struct {
	Month    string `json:"month"`
	Currency string `json:"currency"`
	Total
	Trend        []Group    `json:"trend" nullable:"false" doc:"Twelve months, each under its name."`
	CostCenters  []Group    `json:"cost_centers" nullable:"false"`
	Unattributed Total      `json:"unattributed"`
	Recovery     []Recovery `json:"recovery" nullable:"false" doc:"For admins."`
}

// Recovery sets what a pool has been charged for beside what it costs to own.
type Recovery struct {
	Pool      string  `json:"pool"`
	Recovered string  `json:"recovered"`
	Cost      *string `json:"cost" doc:"Null until the pool's costs are saved."`
}

// BudgetRequest names a budget by its team, project and first date, and sets it as a whole.
type BudgetRequest struct {
	Team    string `json:"team"`
	Project string `json:"project,omitempty" doc:"Without it: the whole team."`
	From    string `json:"from,omitempty" example:"2026-01-01" doc:"A grant's first date. Without it: each month."`
	Until   string `json:"until,omitempty" doc:"A grant's last date, included."`
	Amount  string `json:"amount" doc:"Empty to remove the budget."`
	Hard    bool   `json:"hard,omitempty" doc:"Whether it refuses the bookings that would pass it."`
}

// Budget is how a budget stands in its period.
type Budget struct {
	Team      string `json:"team"`
	Project   string `json:"project"`
	Monthly   bool   `json:"monthly"`
	From      string `json:"from"`
	Until     string `json:"until"`
	Hard      bool   `json:"hard"`
	Amount    string `json:"amount"`
	Spent     string `json:"spent"`
	Committed string `json:"committed" doc:"What the bookings that exist will add."`
	Left      string `json:"left"`
	Projected string `json:"projected"`
}

// Rate is a pool's price from a date on. A factor that is left out is 1.
type Rate struct {
	From            string `json:"from" example:"2026-01-01"`
	PerGPUHour      string `json:"per_gpu_hour" example:"2.50"`
	BorrowingFactor string `json:"borrowing_factor,omitempty"`
	UnbookedFactor  string `json:"unbooked_factor,omitempty"`
	OffPeakFactor   string `json:"off_peak_factor,omitempty"`
	PeakHours       string `json:"peak_hours,omitempty" example:"08:00-20:00" doc:"Monday to Friday."`
}

// Costs are what one GPU costs to own, with its share of the host.
type Costs struct {
	PurchasePrice    string `json:"purchase_price"`
	LifetimeYears    string `json:"lifetime_years"`
	PowerW           string `json:"power_w,omitempty" doc:"The mean draw, around the clock."`
	PricePerKWh      string `json:"price_per_kwh,omitempty"`
	CoolingPercent   string `json:"cooling_percent,omitempty" doc:"The energy for cooling, on top of the GPU's own."`
	RackPerMonth     string `json:"rack_per_month,omitempty"`
	StaffPerYear     string `json:"staff_per_year,omitempty"`
	LicencesPerYear  string `json:"licences_per_year,omitempty"`
	OccupancyPercent string `json:"occupancy_percent,omitempty" doc:"The part of its time that is expected to be charged; by default 100."`
}

// BuiltRate is what the rate builder makes of Costs.
type BuiltRate struct {
	PerGPUHour string `json:"per_gpu_hour"`
	PerYear    string `json:"per_year"`
}
