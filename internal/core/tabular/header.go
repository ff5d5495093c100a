package tabular

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// maxTitleLines is how many lines of text may stand above the header.
const maxTitleLines = 100

type header struct {
	line      int
	separator string
	cells     []string
	// places has the cell of each of the caller's columns that the file has.
	places map[string]int
	// missing and twice are the caller's columns that keep this from being the header.
	missing, twice []string
	// verbatim rows have no quoting, and free is their cell of free text, or -1.
	verbatim bool
	free     int
	// needed is how many cells reach to the last of the caller's columns.
	needed int
}

// findHeader takes the first line that, with some separator, names all the
// required columns. Failing that, it explains the line that came closest.
func findHeader(lines *lines, columns Columns) (header, error) {
	separators := []string{",", ";", "\t", "|"}
	var best header
	for titles := 0; titles <= maxTitleLines; {
		text, err := lines.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return header{}, err
		}
		if trim(text) == "" {
			continue
		}
		titles++
		if named, ok := strings.CutPrefix(strings.ToLower(strings.Trim(text, `" `)), "sep="); ok && len(named) == 1 {
			separators = slices.Insert(separators, 0, named)
		}
		for _, separator := range separators {
			h := readHeader(text, separator, columns)
			if h.line = lines.number; best.line == 0 || len(h.missing) < len(best.missing) {
				best = h
			}
		}
		if len(best.missing) == 0 {
			break
		}
	}
	return best, best.fault(columns)
}

func readHeader(text, separator string, columns Columns) header {
	h := header{separator: separator, places: map[string]int{}}
	// A title need not be well quoted; it then has no cells.
	h.cells, _ = split(text, separator, func() (string, error) { return "", io.EOF })
	keys := make([]string, len(h.cells))
	for i, cell := range h.cells {
		keys[i] = columnKey(cell)
	}
	h.verbatim = columns.Verbatim != "" && separator == "|" && !strings.Contains(text, `"`)
	h.free = slices.Index(keys, columnKey(columns.Verbatim))
	for i, name := range slices.Concat(columns.Required, columns.Optional) {
		key := columnKey(name)
		if place := slices.Index(keys, key); place >= 0 {
			h.places[name], h.needed = place, max(h.needed, place+1)
			if slices.Contains(keys[place+1:], key) {
				h.twice = append(h.twice, name)
			}
		} else if i < len(columns.Required) {
			h.missing = append(h.missing, name)
		}
	}
	return h
}

// split cuts a row into cells.
func (h header) split(text string, more func() (string, error)) ([]string, error) {
	if !h.verbatim {
		return split(text, h.separator, more)
	}
	cells := strings.Split(text, h.separator)
	if extra := len(cells) - len(h.cells); extra > 0 && h.free >= 0 {
		end := h.free + extra + 1
		cells = slices.Replace(cells, h.free, end, strings.Join(cells[h.free:end], h.separator))
	}
	for i, cell := range cells {
		cells[i] = trim(cell)
	}
	return cells, nil
}

// columnKey is equal for "Cost centre", "cost_centre" and "COSTCENTRE".
func columnKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, Fold(name))
}

func (h header) fault(columns Columns) error {
	required := strings.Join(columns.Required, ", ")
	switch {
	case h.line == 0:
		return problem.New(problem.Invalid, "the file is empty: it needs a header with the columns %s", required)
	case len(h.missing) > 0 && len(h.missing) == len(columns.Required):
		return atLine(h.line, "found no header: it needs the columns %s, between commas, semicolons, tabs or pipes", required)
	case len(h.missing) > 0:
		return atLine(h.line, "the header lacks %s: it needs the columns %s, and has %.200q",
			strings.Join(h.missing, " and "), required, strings.Join(h.cells, ", "))
	case len(h.twice) > 0:
		return atLine(h.line, "the header has the column %s twice", h.twice[0])
	}
	return nil
}
