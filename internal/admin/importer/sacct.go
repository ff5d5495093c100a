package importer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/importerdb"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

var sacctColumns = tabular.Columns{
	Required: []string{"JobID", "Account", "Start", "End", "AllocTRES"},
	Optional: []string{"User", "Partition", "Submit", "Elapsed", "ElapsedRaw"},
	Verbatim: "JobName",
}

const slurmLayout = "2006-01-02T15:04:05"

var (
	jobIDPattern   = regexp.MustCompile(`^\d+(?:[_+]\d+)?$`)
	elapsedPattern = regexp.MustCompile(`^(?:(\d{1,5})-)?(\d{1,5}):([0-5]\d):([0-5]\d)$`)
)

// sacctJobs has a job for each type of GPU that the row held.
func (in *intake) sacctJobs(row *tabular.Row) (jobs []importerdb.Job) {
	id := row.Name("JobID")
	// A step, such as 123.batch or 123_4.0, repeats its job's GPUs.
	if strings.Contains(id, ".") || isUnset(row.Text("Start")) {
		return nil
	}
	shares := gpuShares(row)
	if len(shares) == 0 {
		return nil
	}
	if !jobIDPattern.MatchString(id) {
		row.Refuse("JobID", "is not the id of a Slurm job")
	}
	job := importerdb.Job{Line: row.Line, Team: in.teams.place(row, "Account", row.Name("Account")), User: optionalName(row, "User")}
	in.sacctTimes(row, &job)
	for _, share := range shares {
		// By the clock's time, a file that comes again under another zone is still known.
		job.Key, job.GPUs = "sacct "+id+" from "+job.Start.In(in.zone).Format(slurmLayout), share.gpus
		if len(shares) > 1 {
			job.Key += " on " + share.kind
		}
		switch {
		case share.kind != "":
			job.Pool = in.pools.place(row, "AllocTRES", share.kind)
		case row.Has("Partition"):
			job.Pool = in.pools.place(row, "Partition", row.Name("Partition"))
		default:
			row.Refuse("AllocTRES", "has no type of GPU, so the row needs a Partition to name its pool")
		}
		jobs = append(jobs, job)
	}
	return jobs
}

func isUnset(text string) bool {
	return text == "" || strings.EqualFold(text, "None") || strings.EqualFold(text, "Unknown")
}

func (in *intake) sacctTimes(row *tabular.Row, job *importerdb.Job) {
	if !isUnset(row.Text("Submit")) {
		job.Submit = new(row.Time("Submit"))
	}
	job.Start, job.Running = row.Time("Start"), isUnset(row.Text("End"))
	elapsed, column := elapsedOf(row)
	job.End = job.Start.Add(elapsed)
	switch {
	case job.Running && column == "":
		row.Refuse("End", "says that the job still runs, so the row needs Elapsed or ElapsedRaw")
	case job.Running:
	case column != "" && job.End.In(in.zone).Format(slurmLayout) == row.Text("End"):
		// This also settles an end in the hour that the clocks show twice.
		column = "End"
	default:
		job.End, column = row.Time("End"), "End"
	}
	in.checkTimes(row, *job, "Start", column)
}

// elapsedOf also names the column that it has read, if any.
func elapsedOf(row *tabular.Row) (elapsed time.Duration, column string) {
	if row.Has("ElapsedRaw") {
		return time.Duration(row.Whole("ElapsedRaw", 0, 1<<31-1)) * time.Second, "ElapsedRaw"
	}
	if !row.Has("Elapsed") {
		return 0, ""
	}
	parts := elapsedPattern.FindStringSubmatch(row.Text("Elapsed"))
	if parts == nil {
		row.Refuse("Elapsed", "is not a time such as 02:30:00 or 1-02:30:00")
		return 0, "Elapsed"
	}
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		// Only the days can be missing, and are then none.
		n, _ := strconv.Atoi(parts[i+1])
		elapsed += time.Duration(n) * unit
	}
	return elapsed, "Elapsed"
}

// share is a job's GPUs of one type, or of none that Slurm names.
type share struct {
	kind string
	gpus int
}

// gpuShares reads AllocTRES, in which gres/gpu is the total and each gres/gpu:TYPE a part of it.
func gpuShares(row *tabular.Row) (shares []share) {
	untyped := 0
	for resource := range strings.SplitSeq(strings.ToLower(row.Text("AllocTRES")), ",") {
		name, count, isPair := strings.Cut(strings.TrimSpace(resource), "=")
		if !isPair && name != "" {
			row.Refuse("AllocTRES", "is not a list such as cpu=8,gres/gpu=1")
		}
		name, kind, _ := strings.Cut(name, ":")
		if name != "gres/gpu" {
			continue
		}
		switch gpus, err := strconv.Atoi(count); {
		case err != nil || gpus < 0 || gpus > problem.MaxCount:
			row.Refuse("AllocTRES", "has %.20q for a number of GPUs", count)
		case kind == "":
			untyped += gpus
		default:
			shares, untyped = append(shares, share{kind, gpus}), untyped-gpus
		}
	}
	return slices.DeleteFunc(append(shares, share{"", untyped}), func(s share) bool { return s.gpus <= 0 })
}
