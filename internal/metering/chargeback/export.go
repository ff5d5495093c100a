package chargeback

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

// File is an export.
type File struct {
	// Name has only ASCII letters, digits, dashes and dots.
	Name, ContentType string
	Content           []byte
}

// Disposition is the Content-Disposition under which a browser saves the file.
func (f File) Disposition() string { return `attachment; filename="` + f.Name + `"` }

// exportLine is a line with all else that a file says of it. For a closed month all of that is frozen.
type exportLine struct {
	ledger.Line
	currency money.Currency
	// statement is empty until the month is closed, and for unattributed use.
	statement string
	closed    bool
	// billed is the line's month, and used the one in which its time lies.
	billed, used period.Interval
}

// Export writes a report's lines as csv, which is the default, xlsx or focus.
// The same closed months always give the same bytes.
func (c *Chargeback) Export(ctx context.Context, actor access.Actor, query Query, format string) (File, error) {
	report, err := c.Report(ctx, actor, query)
	if err != nil {
		return File{}, err
	}
	lines, err := c.exportLines(ctx, actor, report)
	if err != nil {
		return File{}, err
	}
	file := File{Name: "chargeback-" + report.From.String(), ContentType: "text/csv; charset=utf-8"}
	if report.To != report.From {
		file.Name += "-to-" + report.To.String()
	}
	switch format {
	case "", "csv":
		file.Name += ".csv"
		file.Content, err = exportCSV(plainColumns, lines)
	case "focus":
		file.Name += "-focus.csv"
		file.Content, err = exportCSV(focusColumns, lines)
	case "xlsx":
		file.Name, file.ContentType = file.Name+".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
		file.Content, err = exportWorkbook(lines, report.Currency)
	default:
		err = problem.Field("format", "must be csv, xlsx or focus")
	}
	return file, err
}

// exportLines are in order of month and team.
func (c *Chargeback) exportLines(ctx context.Context, actor access.Actor, report Report) (lines []exportLine, err error) {
	books, numbers := report.Books, map[period.Month]map[int64]string{}
	for _, team := range report.Teams {
		for _, line := range team.Lines {
			closed := books.Closed(line.Month) != nil
			if closed && numbers[line.Month] == nil {
				if numbers[line.Month], err = c.StatementNumbers(ctx, actor, line.Month); err != nil {
					return nil, fmt.Errorf("load the numbers of statements: %w", err)
				}
			}
			lines = append(lines, exportLine{
				Line: line, currency: books.Currency(line.Month), statement: numbers[line.Month][line.TeamID], closed: closed,
				billed: books.Month(line.Month), used: books.Month(*cmp.Or(line.Corrects, &line.Month)),
			})
		}
	}
	slices.SortStableFunc(lines, func(a, b exportLine) int {
		return cmp.Or(a.Month.Compare(b.Month), cmp.Compare(a.Team, b.Team), cmp.Compare(a.TeamID, b.TeamID))
	})
	return lines, nil
}

func (l exportLine) status() string {
	if l.closed {
		return "closed"
	}
	return "open"
}

func (l exportLine) kind() string {
	switch {
	case l.DisputeID != 0:
		return "credit"
	case l.BookingID != 0:
		return "booking"
	case l.Imported:
		return "imported"
	}
	return "unbooked"
}

func (l exportLine) unpriced() bool { return l.UnitPrice == nil && l.DisputeID == 0 }

// cellKind says how a spreadsheet shows a cell.
type cellKind int

const (
	textCell cellKind = iota
	monthCell
	wholeCell
	hoursCell
	priceCell
	amountCell
)

// exportColumn gives a line's cell as programs read it, or nothing for no value.
type exportColumn struct {
	name  string
	kind  cellKind
	value func(exportLine) string
}

var plainColumns = []exportColumn{
	{"month", monthCell, func(l exportLine) string { return l.Month.String() }},
	{"status", textCell, exportLine.status},
	{"statement", textCell, func(l exportLine) string { return l.statement }},
	{"team", textCell, func(l exportLine) string { return l.Team }},
	{"cost_center", textCell, func(l exportLine) string { return l.CostCenter }},
	{"project", textCell, func(l exportLine) string { return l.Project }},
	{"person", textCell, func(l exportLine) string { return l.Payer }},
	{"kind", textCell, exportLine.kind},
	{"booking", textCell, func(l exportLine) string { return idCell(l.BookingID) }},
	{"booking_name", textCell, func(l exportLine) string { return l.BookingName }},
	{"pool", textCell, func(l exportLine) string { return l.Pool }},
	{"class", textCell, func(l exportLine) string { return l.Class }},
	{"corrects", monthCell, exportLine.corrects},
	{"gpu_seconds", wholeCell, func(l exportLine) string { return strconv.FormatInt(l.GPUSeconds, 10) }},
	{"gpu_hours", hoursCell, func(l exportLine) string { return money.GPUHours(l.GPUSeconds).StringFixed(4) }},
	{"unit_price", priceCell, exportLine.unitPrice},
	{"amount", amountCell, func(l exportLine) string { return l.currency.Plain(l.Amount) }},
	{"busy_amount", amountCell, func(l exportLine) string { return l.currency.Plain(l.BusyAmount) }},
	{"idle_amount", amountCell, func(l exportLine) string { return l.currency.Plain(l.IdleAmount) }},
	{"currency", textCell, func(l exportLine) string { return l.currency.Code }},
}

func (l exportLine) corrects() string {
	if l.Corrects == nil {
		return ""
	}
	return l.Corrects.String()
}

func (l exportLine) unitPrice() string {
	if l.UnitPrice == nil {
		return ""
	}
	return l.UnitPrice.String()
}

func idCell(id int64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(id, 10)
}

func exportCSV(columns []exportColumn, lines []exportLine) ([]byte, error) {
	var out bytes.Buffer
	w, cells := csv.NewWriter(&out), make([]string, len(columns))
	for i, column := range columns {
		cells[i] = column.name
	}
	err := w.Write(cells)
	for _, line := range lines {
		for i, column := range columns {
			if cells[i] = column.value(line); column.kind == textCell {
				cells[i] = tabular.AsText(cells[i])
			}
		}
		err = cmp.Or(err, w.Write(cells))
	}
	w.Flush()
	return out.Bytes(), cmp.Or(err, w.Error())
}
