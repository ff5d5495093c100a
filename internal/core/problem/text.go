package problem

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on what people type, in characters.
const (
	MaxName = 63
	MaxText = 200
)

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]*$`)

// CheckName accepts the name of a team, pool, node or the like: one that can
// stand in a URL, a file and a shell command as it is.
func CheckName(field, name string) error {
	switch {
	case name == "":
		return Field(field, "is required")
	case utf8.RuneCountInString(name) > MaxName:
		return Field(field, "is longer than %d characters", MaxName)
	case !namePattern.MatchString(name):
		return Field(field, "%q may have only letters, digits, dots, dashes and underscores, and must start with a letter or digit", name)
	}
	return nil
}

// CheckText accepts one line of free text, which may be empty.
func CheckText(field, text string) error {
	switch {
	case !utf8.ValidString(text):
		return Field(field, "is not valid UTF-8")
	case utf8.RuneCountInString(text) > MaxText:
		return Field(field, "is longer than %d characters", MaxText)
	case strings.ContainsFunc(text, unicode.IsControl):
		return Field(field, "must be one line, without control characters")
	}
	return nil
}

// MaxCount is the largest number of GPUs, or of anything else, that can be given.
const MaxCount = 1_000_000

// CheckCount accepts a number from least to MaxCount.
func CheckCount(field string, count, least int) error {
	if count < least || count > MaxCount {
		return Field(field, "must be between %d and %d, not %d", least, MaxCount, count)
	}
	return nil
}
