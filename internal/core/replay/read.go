package replay

import (
	"io"
	"time"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

const (
	// MaxGPUs bounds a cluster, a quota and a job.
	MaxGPUs = 100_000
	// maxSeconds is ten years.
	maxSeconds = 3650 * 24 * 3600
)

var (
	jobColumns = tabular.Columns{
		Required: []string{"id", "team", "submit", "duration", "gpus"},
		Optional: []string{"requested", "user", "class"},
	}
	quotaColumns = tabular.Columns{Required: []string{"team", "gpus"}}

	classes = map[string]planner.Class{
		"urgent": planner.Urgent, "production": planner.Production,
		"standard": planner.Standard, "": planner.Standard, "spot": planner.Spot,
	}
)

// ReadJobs reads a log of at least one job. A team whose name is written in
// several ways, as tabular.Fold has it, gets its first spelling throughout.
func ReadJobs(source io.Reader, options tabular.Options) ([]Job, error) {
	reader, err := tabular.NewReader(source, jobColumns, options)
	if err != nil {
		return nil, err
	}
	var jobs []Job
	lines, spellings := map[string]int{}, map[string]string{}
	for row, err := range reader.Rows() {
		if err != nil {
			return nil, err
		}
		job := jobOf(row)
		if line, taken := lines[job.ID]; taken {
			row.Refuse("id", "is also the id of the job on line %d", line)
		}
		if err := row.Err(); err != nil {
			return nil, err
		}
		team := tabular.Fold(job.Team)
		if spellings[team] == "" {
			spellings[team] = job.Team
		}
		job.Team, lines[job.ID] = spellings[team], row.Line
		jobs = append(jobs, job)
	}
	if len(jobs) == 0 {
		return nil, problem.New(problem.Invalid, "the file has a header and no jobs")
	}
	return jobs, nil
}

func jobOf(row *tabular.Row) Job {
	length := func(column string) time.Duration {
		return time.Duration(row.Whole(column, 0, maxSeconds)) * time.Second
	}
	job := Job{
		Line: row.Line, ID: row.Name("id"), Team: row.Name("team"), Submit: row.Time("submit"),
		Duration: length("duration"), GPUs: row.Whole("gpus", 1, MaxGPUs), User: row.Text("user"),
	}
	if row.Has("requested") {
		job.Requested = length("requested")
	}
	var known bool
	if job.Class, known = classes[tabular.Fold(row.Text("class"))]; !known {
		row.Refuse("class", "is not a class: write urgent, production, standard or spot")
	}
	return job
}

// Quotas are GPUs by team. The teams' names are folded, as by tabular.Fold.
type Quotas map[string]int

// Of finds a team's quota under any spelling of its name.
func (q Quotas) Of(team string) (gpus int, found bool) {
	gpus, found = q[tabular.Fold(team)]
	return gpus, found
}

// ReadQuotas reads the quotas of at least one team.
func ReadQuotas(source io.Reader, options tabular.Options) (Quotas, error) {
	reader, err := tabular.NewReader(source, quotaColumns, options)
	if err != nil {
		return nil, err
	}
	quotas, lines := Quotas{}, map[string]int{}
	for row, err := range reader.Rows() {
		if err != nil {
			return nil, err
		}
		team := tabular.Fold(row.Name("team"))
		if line, taken := lines[team]; taken {
			row.Refuse("team", "already has a quota on line %d", line)
		}
		quotas[team], lines[team] = row.Whole("gpus", 0, MaxGPUs), row.Line
		if err := row.Err(); err != nil {
			return nil, err
		}
	}
	if len(quotas) == 0 {
		return nil, problem.New(problem.Invalid, "the file has a header and no quotas")
	}
	return quotas, nil
}
