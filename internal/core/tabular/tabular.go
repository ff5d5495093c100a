// Package tabular reads tables as people and spreadsheets save them, a row at a
// time and in bounded memory. It takes any spelling that has one meaning, and
// refuses one that has two. A fault in the file is a problem that names its line.
package tabular

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// Columns are the names of the columns that the caller reads.
type Columns struct {
	Required, Optional []string
	// Verbatim is for programs that write cells between pipes and quote nothing.
	// It names their column of free text, in which a pipe is then text too. It has
	// no effect on a file that was saved again with other separators, or with quotes.
	Verbatim string
}

// Options settle what a file leaves open. Messages name them by their flags.
type Options struct {
	// Zone is that of times written without one; nil for UTC.
	Zone         *time.Location
	DateOrder    DateOrder
	RepeatedHour RepeatedHour
	DecimalMark  DecimalMark
}

// Reader reads the rows of one table.
type Reader struct {
	options Options
	lines   *lines
	header  header
}

// NewReader reads up to the header. A source with a Stat method, such as a
// file, is refused at once if it is too large; any other, when it turns out so.
func NewReader(source io.Reader, columns Columns, options Options) (*Reader, error) {
	lines, err := newLines(source)
	if err != nil {
		return nil, err
	}
	header, err := findHeader(lines, columns)
	if err != nil {
		return nil, err
	}
	options.Zone = cmp.Or(options.Zone, time.UTC)
	return &Reader{options, lines, header}, nil
}

// Rows yields each row that is not empty, and stops after the first error.
func (r *Reader) Rows() iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		for {
			row, err := r.next()
			if errors.Is(err, io.EOF) || !yield(row, err) || err != nil {
				return
			}
		}
	}
}

func (r *Reader) next() (*Row, error) {
	for {
		text, err := r.lines.next()
		if err != nil {
			return nil, err
		}
		line := r.lines.number
		cells, err := r.header.split(text, r.lines.next)
		if errors.Is(err, errOpenQuote) || errors.Is(err, errAfterQuote) {
			return nil, atLine(line, "%v", err)
		} else if err != nil {
			return nil, err
		}
		// Files that were joined repeat their header, and one copied from a chat ends in a code fence.
		if isEmpty(cells) || text == "```" || slices.Equal(cells, r.header.cells) {
			continue
		}
		if width := len(r.header.cells); len(cells) > width && !isEmpty(cells[width:]) {
			return nil, atLine(line, "the row has %d cells and the header %d: put quotes around a value that has %q in it",
				len(cells), width, r.header.separator)
		}
		if r.header.verbatim && len(cells) < r.header.needed {
			return nil, atLine(line, "the row has %d cells and the header %d: is the file cut short?", len(cells), len(r.header.cells))
		}
		return &Row{Line: line, reader: r, cells: cells}, nil
	}
}

func isEmpty(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

func atLine(line int, format string, args ...any) error {
	return problem.New(problem.Invalid, "line %d: "+format, append([]any{line}, args...)...)
}
