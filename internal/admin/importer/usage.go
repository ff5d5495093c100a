package importer

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/importerdb"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

var usageColumns = tabular.Columns{
	Required: []string{"team", "pool", "gpus", "start", "end"},
	Optional: []string{"id", "user", "project", "submit"},
}

// maxYears bounds a job. A longer one has a start that stands for "never", such as 1970.
const maxYears = 10

func (in *intake) usageJobs(row *tabular.Row) []importerdb.Job {
	job := importerdb.Job{Line: row.Line, GPUs: row.Whole("gpus", 0, problem.MaxCount)}
	if job.GPUs == 0 {
		return nil
	}
	job.Team, job.Pool = in.teams.place(row, "team", row.Name("team")), in.pools.place(row, "pool", row.Name("pool"))
	job.User, job.Project, job.Start, job.End = optionalName(row, "user"), optionalName(row, "project"), row.Time("start"), row.Time("end")
	var submit time.Time
	if row.Has("submit") {
		submit = row.Time("submit")
		job.Submit = &submit
	}
	in.checkTimes(row, job, "start", "end")
	if row.Has("id") {
		job.Key = "id " + row.Name("id")
	} else {
		digest := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%d %d %d %d", job.User, job.Project, job.GPUs, submit.Unix(), job.Start.Unix(), job.End.Unix()))
		job.Key, job.ByContent = base64.RawURLEncoding.EncodeToString(digest[:16]), true
	}
	return []importerdb.Job{job}
}

func optionalName(row *tabular.Row, column string) string {
	if !row.Has(column) {
		return ""
	}
	return row.Name(column)
}

// checkTimes blames the columns that the job's start and end came from.
func (in *intake) checkTimes(row *tabular.Row, job importerdb.Job, start, end string) {
	const future = "in the future, and only past use can be imported: times are read in %s, so check --timezone"
	switch now := in.tx.Now(); {
	case job.Start.After(now):
		row.Refuse(start, "lies "+future, in.zone)
	case job.End.Before(job.Start):
		row.Refuse(end, "is before the start, %s", row.Text(start))
	case job.End.After(now):
		row.Refuse(end, "ends the job "+future, in.zone)
	case job.End.After(job.Start.AddDate(maxYears, 0, 0)):
		row.Refuse(start, "is more than %d years before the job's end", maxYears)
	}
}
