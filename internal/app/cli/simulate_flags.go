package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

// addTableFlags adds the flags that tabular's messages name.
func addTableFlags(cmd *cobra.Command, options *tabular.Options) {
	flags := cmd.Flags()
	flags.Var(parsed(&options.Zone, "UTC", period.LoadZone), "timezone", "the `ZONE` of times written without one")
	flags.Var(oneOf(&options.DateOrder, tabular.DayFirst, tabular.MonthFirst, tabular.YearFirst),
		"date-order", "the `ORDER` in dates such as 03/04/2026: dmy, mdy or ymd")
	flags.Var(oneOf(&options.DecimalMark, tabular.Point, tabular.Comma),
		"decimal-mark", "the `MARK` before fractions, for numbers such as 3,600: point or comma")
	flags.Var(oneOf(&options.RepeatedHour, tabular.First, tabular.Second),
		"repeated-hour", "`WHICH` is meant of a time that the clocks show twice: first or second")
}

// parsedFlag is checked with the command line, so that a bad value is a mistake of usage.
type parsedFlag[T any] struct {
	target *T
	text   string
	parse  func(string) (T, error)
}

// parsed makes a flag that keeps target as it is by default. shown stands for that in the help.
func parsed[T any](target *T, shown string, parse func(string) (T, error)) *parsedFlag[T] {
	return &parsedFlag[T]{target, shown, parse}
}

func (f *parsedFlag[T]) String() string { return f.text }
func (f *parsedFlag[T]) Type() string   { return "value" }

func (f *parsedFlag[T]) Set(text string) (err error) {
	f.text = text
	*f.target, err = f.parse(text)
	return err
}

func oneOf[T ~string](target *T, choices ...T) *parsedFlag[T] {
	return parsed(target, "", func(text string) (T, error) {
		if choice := T(strings.ToLower(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("write one of %q", choices)
	})
}

// parseRestartCost also takes zero, which no booking's duration may be.
func parseRestartCost(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil && d == 0 {
		return 0, nil
	}
	return period.ParseDuration(text)
}
