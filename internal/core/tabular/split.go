package tabular

import (
	"errors"
	"io"
	"strings"
	"unicode"
)

var (
	errOpenQuote  = errors.New("a quotation mark opens a cell and nothing closes it")
	errAfterQuote = errors.New(`text follows the quotation mark that closes a cell: close each quoted cell, and write " inside one as ""`)
)

// split cuts a line into trimmed cells, and calls more for the further lines of
// a quoted one. encoding/csv would not do: it takes spaces around quotes only in
// the mode in which a stray quote swallows rows, and its cells have no bound.
func split(line, separator string, more func() (string, error)) ([]string, error) {
	cells := make([]string, 0, strings.Count(line, separator)+1)
	for goesOn := true; goesOn; {
		cell, rest, found := strings.Cut(line, separator)
		if strings.HasPrefix(trim(cell), `"`) {
			_, line, _ = strings.Cut(line, `"`)
			var after string
			var err error
			if cell, line, err = unquote(line, more); err != nil {
				return nil, err
			}
			if after, rest, found = strings.Cut(line, separator); trim(after) != "" {
				return nil, errAfterQuote
			}
		}
		cells, line, goesOn = append(cells, trim(cell)), rest, found
	}
	return cells, nil
}

// unquote reads from just after an opening quote to just after the closing one.
func unquote(line string, more func() (string, error)) (cell, rest string, err error) {
	var text strings.Builder
	for text.Len() <= maxTextBytes {
		before, after, found := strings.Cut(line, `"`)
		text.WriteString(before)
		switch {
		case !found:
			text.WriteByte('\n')
			if line, err = more(); errors.Is(err, io.EOF) {
				return "", "", errOpenQuote
			} else if err != nil {
				return "", "", err
			}
		case strings.HasPrefix(after, `"`):
			text.WriteByte('"')
			line = after[1:]
		default:
			return text.String(), after, nil
		}
	}
	return "", "", errOpenQuote
}

// trim also drops what cannot be seen: padding NULs and zero-width spaces.
func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || r == '\u200b' || r == '\ufeff'
	})
}
