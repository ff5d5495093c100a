// Package orgfile reads and writes the organisation as one YAML file.
package orgfile

// MaxBytes is the largest file that is read.
const MaxBytes = 4 << 20

// file is the format. A nil field is one that the file leaves alone.
type file struct {
	Settings *settings `yaml:"settings,omitempty"`
	Pools    []pool    `yaml:"pools,omitempty"`
	Teams    []team    `yaml:"teams,omitempty"`
}

type settings struct {
	place           `yaml:"-"`
	Currency        *string `yaml:"currency,omitempty"`
	Timezone        *string `yaml:"timezone,omitempty"`
	WaitingPromises *int    `yaml:"waiting_promises,omitempty"`
	WorkingPercent  *int    `yaml:"working_percent,omitempty"`
}

type pool struct {
	place        `yaml:"-"`
	Name         string `yaml:"name"`
	Match        *match `yaml:"match,omitempty,flow"`
	DefaultQuota *int   `yaml:"default_quota,omitempty"`
	Rates        []rate `yaml:"rates,omitempty"`
}

type match struct {
	Model string `yaml:"model"`
}

type rate struct {
	place      `yaml:"-"`
	From       string `yaml:"from"`
	PerGPUHour string `yaml:"per_gpu_hour"`
}

type team struct {
	place          `yaml:"-"`
	Name           string    `yaml:"name"`
	CostCenter     *string   `yaml:"cost_center,omitempty"`
	OIDCGroups     *[]string `yaml:"oidc_groups,omitempty,flow"`
	OIDCLeadGroups *[]string `yaml:"oidc_lead_groups,omitempty,flow"`
	MonthlyBudget  *string   `yaml:"monthly_budget,omitempty"`
	Quotas         []quota   `yaml:"quotas,omitempty"`
}

type quota struct {
	place       `yaml:"-"`
	Pool        string `yaml:"pool"`
	GPUs        *int   `yaml:"gpus"`
	BorrowLimit *int   `yaml:"borrow_limit,omitempty"`
}
