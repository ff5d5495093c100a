package period

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

const (
	// A day is 24 hours, whatever the clocks do.
	day     = 24 * time.Hour
	longest = 3653 * day // Ten years, with their leap days.
)

// Open is the duration without an end. It is longer than any other that
// ParseDuration gives, and short enough to add to a time without overflow.
const Open = 100 * 365 * day

type unit struct {
	length        time.Duration
	short, spoken string
	typed         []string
}

// Weeks come first, and are read but never printed.
var units = []unit{
	{7 * day, "w", "w", []string{"w", "wk", "wks", "week", "weeks"}},
	{day, "d", "d", []string{"d", "day", "days"}},
	{time.Hour, "h", "h", []string{"h", "hr", "hrs", "hour", "hours"}},
	{time.Minute, "m", "min", []string{"m", "min", "mins", "minute", "minutes"}},
	{time.Second, "s", "s", []string{"s", "sec", "secs", "second", "seconds"}},
}

const durationExamples = "2d, 36h, 1h30m or 90 min"

var termPattern = regexp.MustCompile(`^(\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})\s*([a-z]*)\s*`)

// ParseDuration reads what people type: "2d", "1h30m", "1.5h", "90 min",
// "1d 12h" or "open". The result is positive, and in whole seconds.
func ParseDuration(text string) (time.Duration, error) {
	typed := strings.ToLower(strings.Join(strings.Fields(text), " "))
	switch typed {
	case "":
		return 0, errors.New("is required: write it like " + durationExamples)
	case "open":
		return Open, nil
	}
	unsigned, negative := strings.CutPrefix(typed, "-")
	seconds, err := addTerms(unsigned)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%.40q %w: write it like %s", text, err, durationExamples)
	case negative || seconds.IsZero():
		return 0, fmt.Errorf("%.40q must be longer than zero", text)
	case seconds.GreaterThan(inSeconds(longest)):
		return 0, fmt.Errorf("%.40q is longer than ten years", text)
	case !seconds.IsInteger():
		return 0, fmt.Errorf("%.40q is not a whole number of seconds", text)
	}
	return time.Duration(seconds.IntPart()) * time.Second, nil
}

// addTerms adds up numbers with units, each unit at most once.
func addTerms(text string) (decimal.Decimal, error) {
	sum, used := decimal.Zero, make([]bool, len(units))
	for text != "" {
		term := termPattern.FindStringSubmatch(text)
		if term == nil {
			return sum, errors.New("is not a duration")
		}
		text = text[len(term[0]):]
		i := slices.IndexFunc(units, func(u unit) bool { return slices.Contains(u.typed, term[2]) })
		switch {
		case term[2] == "" && text == "":
			return sum, fmt.Errorf("needs a unit after %s", term[1])
		case term[2] == "":
			return sum, errors.New("is not a duration")
		case i < 0:
			return sum, fmt.Errorf("has the unknown unit %.20q", term[2])
		case used[i]:
			return sum, errors.New("has the same unit twice")
		}
		used[i] = true
		number, err := decimal.NewFromString(term[1])
		if err != nil {
			return sum, err
		}
		sum = sum.Add(number.Mul(inSeconds(units[i].length)))
	}
	return sum, nil
}

func inSeconds(d time.Duration) decimal.Decimal { return decimal.NewFromInt(int64(d / time.Second)) }

// FormatDuration prints the API's form, which ParseDuration reads: "1h30m", "2d", "open".
func FormatDuration(d time.Duration) string {
	if d >= Open {
		return "open"
	}
	return strings.Join(terms(d, func(u unit) string { return u.short }), "")
}

// Spoken prints a duration for people: "1 h 30 min", "2 d 4 h". From an hour
// on, it leaves out the seconds.
func Spoken(d time.Duration) string {
	if d >= Open {
		return "open-ended"
	}
	if d >= time.Hour {
		d = d.Truncate(time.Minute)
	}
	return strings.Join(terms(d, func(u unit) string { return " " + u.spoken }), " ")
}

// terms splits d into its units. Less than a second, or less than none, is zero.
func terms(d time.Duration, suffix func(unit) string) []string {
	var out []string
	for _, u := range units[1:] {
		if n := int64(d / u.length); n > 0 {
			out = append(out, fmt.Sprintf("%d%s", n, suffix(u)))
			d %= u.length
		}
	}
	if out == nil {
		return []string{"0" + suffix(units[len(units)-1])}
	}
	return out
}
