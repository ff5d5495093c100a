package insight

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

// MostCustodyRows bounds each list of an export.
const MostCustodyRows = 100_000

// How an export of who had what is sent.
const (
	CustodyContentType = "text/csv; charset=utf-8"
	CustodyDisposition = `attachment; filename="berth-who-had.csv"`
)

var custodyColumns = []string{
	"record", "from", "to", "node", "gpu_index", "gpu_uuid", "gpu_retired", "booking_id",
	"booking", "team", "person", "borrowed", "approved_by", "approved_at", "unix_user", "seconds", "pid", "program", "container",
}

// custodyRecord is a row of the export.
type custodyRecord struct {
	kind string
	Presence
	booking, team, person, borrowed, approvedBy, approvedAt, unixUser, seconds, pid, program, container string
}

func (r custodyRecord) cells() []string {
	var index, retired, bookingID string
	if r.GPUUUID != "" {
		index, retired = strconv.Itoa(r.GPUIndex), strconv.FormatBool(r.Retired)
	}
	if r.BookingID != 0 {
		bookingID = strconv.FormatInt(r.BookingID, 10)
	}
	cells := []string{
		r.kind, r.From.UTC().Format(time.RFC3339), r.To.UTC().Format(time.RFC3339), r.Node, index, r.GPUUUID, retired, bookingID,
		r.booking, r.team, r.person, r.borrowed, r.approvedBy, r.approvedAt, r.unixUser, r.seconds, r.pid, r.program, r.container,
	}
	for i, cell := range cells {
		cells[i] = tabular.AsText(cell)
	}
	return cells
}

func (c Custody) records() []custodyRecord {
	var records []custodyRecord
	if c.PrunedBefore != nil {
		pruned := period.Interval{From: c.From, To: *c.PrunedBefore}
		if c.To.Before(pruned.To) {
			pruned.To = c.To
		}
		records = append(records, custodyRecord{kind: "processes_pruned", Presence: Presence{Interval: pruned}})
	}
	for _, run := range c.Runs {
		var by, at []string
		for _, approval := range run.Approvals {
			by, at = append(by, approval.By), append(at, approval.At.UTC().Format(time.RFC3339))
		}
		records = append(records, custodyRecord{
			kind: "run", Presence: run.Presence, booking: run.Title, team: run.Team, person: run.Owner, borrowed: strconv.FormatBool(run.Borrowed),
			approvedBy: strings.Join(by, "; "), approvedAt: strings.Join(at, "; "), seconds: strconv.FormatInt(run.To.Unix()-run.From.Unix(), 10),
		})
	}
	for _, user := range c.Users {
		record := custodyRecord{kind: "user", Presence: user.Presence, person: user.Person, unixUser: user.UnixUser, seconds: strconv.FormatInt(user.Seconds, 10)}
		if user.Unreported {
			record.kind = "unreported"
		}
		records = append(records, record)
	}
	for _, seen := range c.Processes {
		p := seen.Process
		records = append(records, custodyRecord{
			kind: "process", Presence: seen.Presence, unixUser: p.User, pid: strconv.FormatInt(p.PID, 10), program: p.Exe, container: p.Container,
		})
	}
	return records
}

// ExportWhoHad is WhoHad as CSV. Evidence is whole or refused, and never cut short.
func (i *Insight) ExportWhoHad(ctx context.Context, actor access.Actor, query CustodyQuery) ([]byte, error) {
	custody, err := i.WhoHad(ctx, actor, query, MostCustodyRows)
	if err != nil {
		return nil, err
	}
	if custody.Truncated {
		return nil, problem.New(problem.TooLarge, "An export has at most %d runs, and as many users and processes. Ask for a shorter time.", MostCustodyRows)
	}
	rows := [][]string{custodyColumns}
	for _, record := range custody.records() {
		rows = append(rows, record.cells())
	}
	var file bytes.Buffer
	if err := csv.NewWriter(&file).WriteAll(rows); err != nil {
		return nil, fmt.Errorf("write who had what: %w", err)
	}
	return file.Bytes(), nil
}
