package wire

// ImportOptions say how to take a file of past use. They travel in the query, and the file is the body.
type ImportOptions struct {
	CreateMissing bool   `query:"create_missing" doc:"Make the teams and pools that the file names."`
	HistoryOnly   bool   `query:"history_only" doc:"Show the hours, and bill nothing."`
	DryRun        bool   `query:"dry_run" doc:"Say what would be imported, and change nothing."`
	Timezone      string `query:"timezone" doc:"The zone of times without one; by default the organisation's."`
	DateOrder     string `query:"date_order" doc:"For dates such as 03/04/2026: dmy, mdy or ymd."`
	DecimalMark   string `query:"decimal_mark" doc:"For numbers such as 1,000: point or comma."`
	RepeatedHour  string `query:"repeated_hour" doc:"For times that the clocks show twice: first or second."`
}

// Imported is what an import did, or in a dry run would do.
type Imported struct {
	DryRun       bool     `json:"dry_run"`
	HistoryOnly  bool     `json:"history_only"`
	Rows         int      `json:"rows" doc:"The sum of new, updated, known and skipped."`
	New          int      `json:"new"`
	Updated      int      `json:"updated" doc:"Jobs that were running when they were last imported."`
	Known        int      `json:"known"`
	Skipped      int      `json:"skipped" doc:"Steps of jobs, and jobs that had no GPU or never started."`
	GPUHours     string   `json:"gpu_hours" doc:"The time that is added."`
	LateGPUHours string   `json:"late_gpu_hours" doc:"Its part in closed months, which goes on the present one as corrections."`
	First        string   `json:"first,omitempty" format:"date"`
	Last         string   `json:"last,omitempty" format:"date"`
	NewTeams     []string `json:"new_teams"`
	NewPools     []string `json:"new_pools"`
}
