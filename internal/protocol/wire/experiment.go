package wire

// ExperimentRequest names a change of policy.
type ExperimentRequest struct {
	Name  string `json:"name"`
	Date  string `json:"date" doc:"The first day with the change, such as 2026-03-02."`
	Pool  string `json:"pool,omitempty" doc:"By default all."`
	Weeks *int   `json:"weeks,omitempty" doc:"To compare on each side; by default 8."`
}

// Experiment is a named change of policy.
type Experiment struct {
	ID string `json:"id"`
	ExperimentRequest
}

// ExperimentResult compares the weeks after a change with those before.
type ExperimentResult struct {
	Experiment
	Effects []ExperimentEffect `json:"effects"`
	ByWeek  []ExperimentWeek   `json:"by_week"`
	Rivals  []Experiment       `json:"rivals" doc:"Other changes in the same weeks and pools."`
}

// ExperimentEffect is what became of one measure. With too little history it has no figures.
type ExperimentEffect struct {
	Measure     string   `json:"measure" enum:"idle_share,mean_wait_s,p95_wait_s,finished_gpu_hours"`
	Verdict     string   `json:"verdict" enum:"gain,loss,noise,trend,too_little_history"`
	WeeksBefore int      `json:"weeks_before"`
	WeeksAfter  int      `json:"weeks_after"`
	Before      *float64 `json:"before"`
	After       *float64 `json:"after"`
	Spread      *float64 `json:"spread" doc:"The standard deviation of the weeks before."`
	Margin      *float64 `json:"margin" doc:"The difference that noise exceeds one time in a hundred."`
}

// ExperimentWeek is one week's figures. One of which there is no record is null.
type ExperimentWeek struct {
	From             string   `json:"from"`
	After            bool     `json:"after"`
	Starts           int      `json:"starts"`
	IdleShare        *float64 `json:"idle_share"`
	MeanWaitS        *float64 `json:"mean_wait_s"`
	P95WaitS         *float64 `json:"p95_wait_s"`
	FinishedGPUHours *float64 `json:"finished_gpu_hours"`
}
