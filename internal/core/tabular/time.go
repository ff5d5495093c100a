package tabular

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
)

// RepeatedHour says which is meant of a time that the clocks show twice.
type RepeatedHour string

// The two passes through the hour.
const (
	First  RepeatedHour = "first"
	Second RepeatedHour = "second"
)

const (
	maxTimeLength       = 80
	firstYear, lastYear = 1970, 2199
	wallLayout          = "2006-01-02T15:04:05"
)

var (
	errNoTime = errors.New("is not a date and time: write it like 2026-03-29 14:30")

	unixPattern   = regexp.MustCompile(`^(\d{9,10})(?:[.,]\d+)?$|^(\d{10})\d{3}$`)
	serialPattern = regexp.MustCompile(`^[2-7]\d{4}(?:[.,]\d+)?$`)
	basicPattern  = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)[t _]?(\d\d)(\d\d)(\d\d)`)
	// clockPattern has the groups: what comes before; hour, minute, second; a or p;
	// a name for UTC; the offset's sign, hours and minutes; what comes after.
	clockPattern = regexp.MustCompile(`^(.*?)(?:t|\b)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\b\.?)?` +
		` ?(z|utc|gmt)?(?: ?([+-])(\d\d?):?(\d\d)?(?: [a-z]{3,5})?)?( .*)?$`)
	zoneNamePattern = regexp.MustCompile(`^ ([a-z]{2,5})(?: \d{4})?$`)
)

func parseTime(text string, options Options) (time.Time, error) {
	if len(text) > maxTimeLength {
		return time.Time{}, errNoTime
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		if wall, plain := plainWall(text); plain {
			t, err = inZone(wall, options)
		} else {
			t, err = parseSpelling(strings.Join(strings.Fields(Fold(text)), " "), options)
		}
		if err != nil {
			return time.Time{}, err
		}
	}
	if t = t.UTC(); t.Year() < firstYear || t.Year() > lastYear {
		return time.Time{}, fmt.Errorf("is not between the years %d and %d", firstYear, lastYear)
	}
	return t.Truncate(time.Second), nil
}

// plainWall spares the patterns for the spelling that large exports have.
func plainWall(text string) (wall time.Time, plain bool) {
	wall, err := time.Parse(wallLayout, strings.Replace(text, " ", "T", 1))
	return wall.Truncate(time.Second), err == nil && wall.Year() > firstYear && wall.Year() < lastYear
}

func parseSpelling(text string, options Options) (time.Time, error) {
	if unix := unixPattern.FindStringSubmatch(text); unix != nil {
		seconds, err := strconv.ParseInt(unix[1]+unix[2], 10, 64)
		return time.Unix(seconds, 0), err
	}
	if serialPattern.MatchString(text) {
		return time.Time{}, errors.New("looks like a spreadsheet's day number: format the column as a date and time, and save it again")
	}
	text = basicPattern.ReplaceAllString(text, "$1-$2-$3 $4:$5:$6")
	parts := clockPattern.FindStringSubmatch(text)
	if parts == nil {
		date, err := parseDate(text, options.DateOrder)
		return period.Midnight(date, options.Zone), err
	}
	before, after := parts[1], parts[10]
	if name := zoneNamePattern.FindStringSubmatch(after); name != nil {
		return time.Time{}, fmt.Errorf("names its zone as %s, and such names are not unique: write an offset such as +01:00, or leave it out and give --timezone",
			strings.ToUpper(name[1]))
	}
	date, err := parseDate(before+after, options.DateOrder)
	if err != nil {
		return time.Time{}, err
	}
	clock, err := timeOfDay(toInt(parts[2]), toInt(parts[3]), toInt(parts[4]), parts[5])
	if err != nil {
		return time.Time{}, err
	}
	if parts[6]+parts[7] == "" {
		return inZone(date.Add(clock), options)
	}
	offset, err := zoneOffset(parts[7], toInt(parts[8]), toInt(parts[9]))
	return date.Add(clock - offset), err
}

func timeOfDay(hour, minute, second int, half string) (time.Duration, error) {
	if hour > 24 || minute > 59 || second > 59 || hour == 24 && minute+second > 0 || half != "" && hour > 12 {
		return 0, errors.New("has a time of day that does not exist")
	}
	switch half {
	case "a":
		hour %= 12
	case "p":
		hour = hour%12 + 12
	}
	return time.Duration((hour*60+minute)*60+second) * time.Second, nil
}

func zoneOffset(sign string, hours, minutes int) (time.Duration, error) {
	if hours > 14 || minutes > 59 {
		return 0, errors.New("has an offset from UTC that does not exist")
	}
	offset := time.Duration(hours*60+minutes) * time.Minute
	if sign == "-" {
		return -offset, nil
	}
	return offset, nil
}

// inZone finds when the zone's clocks show what wall shows in UTC.
func inZone(wall time.Time, options Options) (time.Time, error) {
	t, repeated, err := period.ParseLocal(wall.Format(wallLayout), options.Zone)
	switch {
	case err != nil:
		return t, fmt.Errorf("does not exist in %s, where the clock change skips it: check --timezone", options.Zone)
	case !repeated || options.RepeatedHour == First:
		return t, nil
	case options.RepeatedHour == Second:
		_, change := t.ZoneBounds()
		_, offset := change.Zone()
		return wall.Add(-time.Duration(offset) * time.Second), nil
	}
	return t, fmt.Errorf("is ambiguous, since the clocks in %s show it twice: write its offset, or give --repeated-hour first or second", options.Zone)
}

// toInt reads a few digits; none are zero.
func toInt(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
