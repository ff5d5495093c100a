package chargeback

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/ledgerdb"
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
	// Write sends the content. It may fail part of the way.
	Write func(io.Writer) error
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
	e, err := c.export(ctx, actor, query)
	if err != nil {
		return File{}, err
	}
	file := File{Name: "chargeback-" + e.months, ContentType: "text/csv; charset=utf-8"}
	switch format {
	case "", "csv":
		file.Name += ".csv"
		file.Write = func(w io.Writer) error { return exportCSV(w, plainColumns, e.lines(ctx, c.db)) }
	case "focus":
		file.Name += "-focus.csv"
		file.Write = func(w io.Writer) error { return exportCSV(w, focusColumns, e.lines(ctx, c.db)) }
	case "xlsx":
		return c.workbookFile(ctx, file.Name, e, plainColumns)
	default:
		err = problem.Field("format", "must be csv, xlsx or focus")
	}
	return file, err
}

// ExportHours writes a report's lines as a workbook without money, for a site that does not charge.
func (c *Chargeback) ExportHours(ctx context.Context, actor access.Actor, query Query) (File, error) {
	e, err := c.export(ctx, actor, query)
	if err != nil {
		return File{}, err
	}
	return c.workbookFile(ctx, "usage-"+e.months, e, hoursColumns)
}

func (c *Chargeback) workbookFile(ctx context.Context, name string, e export, columns []exportColumn) (File, error) {
	var packed []byte
	// A workbook reads the lines twice, and its two sheets must agree.
	err := c.db.Snapshot(ctx, func(tx pgx.Tx) (err error) {
		packed, err = exportWorkbook(columns, e.lines(ctx, tx), e.currency)
		return err
	})
	return File{Name: name + ".xlsx", ContentType: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", Write: func(w io.Writer) error {
		_, err := w.Write(packed)
		return err
	}}, err
}

// export is what a file is made from. It holds one statement's lines at a time.
type export struct {
	books    ledger.Books
	currency money.Currency
	// months is the part of its name that says which it covers.
	months string
	// statements has a subtotal for each month and team, in that order.
	statements []ledger.Subtotal
	numbers    map[period.Month]map[int64]string
}

func (c *Chargeback) export(ctx context.Context, actor access.Actor, query Query) (export, error) {
	report, subtotals, err := c.subtotals(ctx, actor, query)
	if err != nil {
		return export{}, err
	}
	e := export{books: report.Books, currency: report.Currency, months: report.From.String(), numbers: map[period.Month]map[int64]string{}}
	if report.To != report.From {
		e.months += "-to-" + report.To.String()
	}
	e.statements = slices.CompactFunc(subtotals, func(a, b ledger.Subtotal) bool { return a.Month == b.Month && a.TeamID == b.TeamID })
	for _, s := range e.statements {
		if e.books.Closed(s.Month) != nil && e.numbers[s.Month] == nil {
			if e.numbers[s.Month], err = c.StatementNumbers(ctx, actor, s.Month); err != nil {
				return export{}, fmt.Errorf("load the numbers of statements: %w", err)
			}
		}
	}
	return e, nil
}

// exportLines end with their first error.
type exportLines = iter.Seq2[exportLine, error]

func (e export) lines(ctx context.Context, db ledgerdb.DBTX) exportLines {
	return func(yield func(exportLine, error) bool) {
		for _, s := range e.statements {
			lines, err := e.books.LinesOf(ctx, db, s)
			if err != nil {
				yield(exportLine{}, err)
				return
			}
			l := exportLine{
				currency: e.books.Currency(s.Month), statement: e.numbers[s.Month][s.TeamID], closed: e.books.Closed(s.Month) != nil, billed: e.books.Month(s.Month),
			}
			for _, line := range lines {
				if l.Line, l.used = line, l.billed; line.Corrects != nil {
					l.used = e.books.Month(*line.Corrects)
				}
				if !yield(l, nil) {
					return
				}
			}
		}
	}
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

var hoursColumns = append(
	columnsNamed(plainColumns, "month", "team", "project", "person", "kind", "booking", "booking_name", "pool", "class", "gpu_hours"),
	exportColumn{"busy_hours", hoursCell, func(l exportLine) string { return money.GPUHours(l.BusySeconds).StringFixed(4) }},
	exportColumn{"idle_hours", hoursCell, func(l exportLine) string { return money.GPUHours(l.IdleSeconds).StringFixed(4) }},
)

func columnsNamed(all []exportColumn, names ...string) []exportColumn {
	return slices.DeleteFunc(slices.Clone(all), func(c exportColumn) bool { return !slices.Contains(names, c.name) })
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

func exportCSV(out io.Writer, columns []exportColumn, lines exportLines) error {
	w, cells := csv.NewWriter(out), make([]string, len(columns))
	for i, column := range columns {
		cells[i] = column.name
	}
	if err := w.Write(cells); err != nil {
		return err
	}
	for line, err := range lines {
		if err != nil {
			return err
		}
		for i, column := range columns {
			if cells[i] = column.value(line); column.kind == textCell {
				cells[i] = tabular.AsText(cells[i])
			}
		}
		if err := w.Write(cells); err != nil {
			return err
		}
	}
	w.Flush()
	return w.Error()
}
