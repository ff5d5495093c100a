package tabular

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// DateOrder is the order of day, month and year in a date that leaves it open.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

var (
	errNoDay = errors.New("has a date that does not exist")

	dateNumberPattern = regexp.MustCompile(`^(\d{4})$|^(\d\d?)(?:st|nd|rd|th)?$`)
	monthNames        = strings.Fields("january february march april may june july august september october november december")
	weekdayNames      = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

// parseDate gives the date's midnight in UTC.
func parseDate(text string, given DateOrder) (time.Time, error) {
	fields, orders := dateFields(text)
	if len(orders) == 0 {
		return time.Time{}, errNoTime
	}
	if len(orders) > 1 && slices.Contains(orders, given) {
		date, exists := dateIn(given, fields)
		if !exists {
			return date, fmt.Errorf("has a date that does not exist with --date-order %s", given)
		}
		return date, nil
	}
	// Whoever writes 03.04.2026 puts the day first.
	if len(orders) > 1 && strings.Count(text, ".") > 1 && slices.Contains(orders, DayFirst) {
		orders = []DateOrder{DayFirst}
	}
	var dates []time.Time
	var choices []string
	for _, order := range orders {
		if date, exists := dateIn(order, fields); exists && !slices.ContainsFunc(dates, date.Equal) {
			dates = append(dates, date)
			choices = append(choices, fmt.Sprintf("--date-order %s for %s", order, date.Format("2 January 2006")))
		}
	}
	switch len(dates) {
	case 0:
		return time.Time{}, errNoDay
	case 1:
		return dates[0], nil
	}
	return time.Time{}, fmt.Errorf("is ambiguous: give %s", strings.Join(choices, ", or "))
}

// dateFields finds a date's three numbers, and the orders that their look allows.
func dateFields(text string) (fields []int, orders []DateOrder) {
	if len(text) == len("20060102") && isDigits(text) {
		text = text[:4] + "-" + text[4:6] + "-" + text[6:]
	}
	// Each letter of an order must be among those that its field can stand for.
	var can []string
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" -/.,年月日", r) }) {
		switch number, month := dateNumberPattern.FindStringSubmatch(word), named(monthNames, word); {
		case number != nil && number[1] != "":
			if strings.HasPrefix(word, "0") {
				return nil, nil
			}
			fields, can = append(fields, toInt(word)), append(can, "y")
		case number != nil:
			fields, can = append(fields, toInt(number[2])), append(can, "dmy")
		case month >= 0:
			fields, can = append(fields, month+1), append(can, "m")
		case named(weekdayNames, word) < 0 && word != "at":
			return nil, nil
		}
	}
	if len(fields) != 3 {
		return nil, nil
	}
	for _, order := range []DateOrder{DayFirst, MonthFirst, YearFirst} {
		fits := true
		for i, letter := range order {
			fits = fits && strings.ContainsRune(can[i], letter)
		}
		if fits {
			orders = append(orders, order)
		}
	}
	return fields, orders
}

// named finds a name by three letters of it or more.
func named(names []string, word string) int {
	return slices.IndexFunc(names, func(name string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) })
}

func dateIn(order DateOrder, fields []int) (date time.Time, exists bool) {
	field := func(letter byte) int { return fields[strings.IndexByte(string(order), letter)] }
	year, month, day := field('y'), time.Month(field('m')), field('d')
	switch {
	case year < firstYear%100:
		year += 2000
	case year < 100:
		year += 1900
	}
	date = time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return date, date.Month() == month && date.Day() == day
}
