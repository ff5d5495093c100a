package tabular

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold is equal for spellings of a name that differ only in letter case, in the
// width of their characters or in how their accents are stored.
func Fold(name string) string { return strings.ToLower(norm.NFKC.String(name)) }

// AsText keeps a spreadsheet from running a CSV cell as a formula, by an
// apostrophe before text that could be one.
func AsText(cell string) string {
	if first, _ := utf8.DecodeRuneInString(cell); strings.ContainsRune("=+-@＝＋－＠\t\r\n", first) {
		return "'" + cell
	}
	return cell
}
