// Package prose fits text from outside to where it is stored or shown.
package prose

import (
	"strings"
	"unicode"
)

// Line has one space for each run of spaces and control characters, and none at either end.
func Line(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.ToValidUTF8(strings.Join(words, " "), "\uFFFD")
}

// Clip leaves at most that many characters, of which the last is "…" if any were lost.
func Clip(text string, most int) string {
	if letters := []rune(text); len(letters) > most {
		return strings.TrimRight(string(letters[:most-1]), " ") + "…"
	}
	return text
}
