package tabular

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/shopspring/decimal"
	"golang.org/x/text/unicode/norm"

	"github.com/berth-gpu/berth/internal/core/problem"
)

const maxNameLength = 200

var totalsLabels = []string{"total", "totals", "grandtotal", "sum"}

// Row is one row of a table. It keeps the first fault that its methods find, so
// read all the cells that you need, and then ask Err.
type Row struct {
	// Line is the line of the file on which the row begins.
	Line   int
	reader *Reader
	cells  []string
	err    error
}

// Err is the first fault found in the row, or nil.
func (r *Row) Err() error { return r.err }

// Refuse records a fault of a cell. The words go on from its value: "is negative".
func (r *Row) Refuse(column, format string, args ...any) {
	if r.err != nil {
		return
	}
	value, hint := "the cell", ""
	if slices.Contains(totalsLabels, columnKey(r.cells[0])) {
		hint = "; if this is a row of totals, delete it"
	}
	if text := r.cell(column); utf8.RuneCountInString(text) > 60 {
		value = fmt.Sprintf("%.60q…", text)
	} else if text != "" {
		value = fmt.Sprintf("%q", text)
	}
	r.err = problem.New(problem.Invalid, "line %d, column %s: %s %s%s", r.Line, column, value, fmt.Sprintf(format, args...), hint)
}

func (r *Row) cell(column string) string {
	if place, found := r.reader.header.places[column]; found && place < len(r.cells) {
		return r.cells[place]
	}
	return ""
}

func (r *Row) filled(column string) (string, bool) {
	text := r.cell(column)
	if text == "" {
		r.Refuse(column, "is empty")
	}
	return text, text != ""
}

// Has reports whether the file has the column, and the row a value in it.
func (r *Row) Has(column string) bool { return r.cell(column) != "" }

// Text is a cell with its accents composed. It may be empty.
func (r *Row) Text(column string) string {
	// The copy keeps a caller that stores the cell from holding on to its whole line.
	return strings.Clone(norm.NFC.String(r.cell(column)))
}

// Name is Text that is not empty, and is fit to print on one line of a terminal.
func (r *Row) Name(column string) string {
	if text, _ := r.filled(column); utf8.RuneCountInString(text) > maxNameLength {
		r.Refuse(column, "is longer than %d characters", maxNameLength)
	} else if strings.ContainsFunc(text, unicode.IsControl) {
		r.Refuse(column, "has a line break or another control character in it")
	}
	return r.Text(column)
}

// Number reads a number, exactly.
func (r *Row) Number(column string) decimal.Decimal {
	text, ok := r.filled(column)
	if !ok {
		return decimal.Zero
	}
	number, err := parseNumber(text, r.reader.options.DecimalMark, r.reader.header.separator)
	if err != nil {
		r.Refuse(column, "%v", err)
	}
	return number
}

// Whole reads a whole number from least to most.
func (r *Row) Whole(column string, least, most int) int {
	switch number := r.Number(column); {
	case least >= 0 && number.IsNegative():
		r.Refuse(column, "is negative")
	case !number.IsInteger():
		r.Refuse(column, "is not a whole number")
	case number.LessThan(decimal.NewFromInt(int64(least))):
		r.Refuse(column, "is less than %d", least)
	case number.GreaterThan(decimal.NewFromInt(int64(most))):
		r.Refuse(column, "is more than %d", most)
	default:
		return int(number.IntPart())
	}
	return least
}

// Time reads an instant, in UTC and without fractions of a second. A date alone is its midnight.
func (r *Row) Time(column string) time.Time {
	text, ok := r.filled(column)
	if !ok {
		return time.Time{}
	}
	t, err := parseTime(text, r.reader.options)
	if err != nil {
		r.Refuse(column, "%v", err)
	}
	return t
}
