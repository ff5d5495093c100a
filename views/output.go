package views

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/planning/output"
	"github.com/berth-gpu/berth/views/ui"
)

// OutputPath is the page of cost per output.
const OutputPath = PlanningPath + "/output"

const outputReviewRows = 6

var outputRanges = []ui.Option{{Value: "7", Label: "7 days"}, {Value: "30", Label: "30 days"}, {Label: "90 days"}, {Value: "365", Label: "A year"}}

func outputPageTitle(f ui.Frame) string { return f.IfCharging("Cost per output", "Output") }

func outputTitle(k output.Key) string {
	return cmp.Or(k.Label, ui.Capital(cmp.Or(k.Kind.Words(), "work"))+" of "+k.Team)
}

func outputNote(k output.Key) string {
	if k.Label == "" {
		return "In " + k.Unit + "."
	}
	return ui.Capital(cmp.Or(k.Kind.Words(), "work")) + " of " + k.Team + ", in " + k.Unit + "."
}

func outputModel(name string) string { return cmp.Or(strings.TrimPrefix(name, "NVIDIA "), ui.Dash) }

// outputNumber has three significant digits.
func outputNumber(n *float64) string {
	if n == nil {
		return ui.Dash
	}
	value, _ := strconv.ParseFloat(strconv.FormatFloat(*n, 'g', 3, 64), 64)
	for _, scale := range []struct {
		size float64
		word string
	}{{1e12, "trillion"}, {1e9, "billion"}, {1e6, "million"}} {
		if value >= scale.size {
			return strconv.FormatFloat(value/scale.size, 'f', -1, 64) + " " + scale.word
		}
	}
	if value >= 1000 {
		return ui.Number(int64(value))
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func outputCount(count decimal.Decimal) string {
	if !count.BigInt().IsInt64() {
		return outputNumber(new(count.InexactFloat64()))
	}
	return ui.Number(count.IntPart())
}

func outputLatency(ms *float64) string {
	if ms == nil {
		return ui.Dash
	}
	return outputNumber(ms) + " ms"
}

func outputCost(currency money.Currency, t output.Tally, cost decimal.Decimal) string {
	switch {
	case t.Hidden:
		return ui.Dash
	case t.Unpriced:
		return "Unpriced"
	}
	return currency.Format(cost)
}

// outputPerMillion adds places until three digits show, since a million tokens may cost less than a cent.
func outputPerMillion(currency money.Currency, t output.Tally) string {
	cost := t.PerMillion()
	if cost == nil {
		return ui.Dash
	}
	for currency.Digits < 6 && cost.IsPositive() && cost.Shift(currency.Digits).IntPart() < 100 {
		currency.Digits++
	}
	return currency.Format(*cost)
}

// outputBar is a model's cost per million, and the highest of its workload.
func outputBar(w output.Workload, m output.Model) (part, whole float64) {
	for _, other := range w.Models {
		if cost := other.PerMillion(); cost != nil {
			whole = max(whole, cost.InexactFloat64())
		}
	}
	return m.PerMillion().InexactFloat64(), whole
}

func outputShare(share float64) string { return fmt.Sprintf("%.0f%%", math.Round(share*100)) }

// outputAnswer says in a sentence how a workload's models compare.
func outputAnswer(w output.Workload) string {
	switch saving, cheapest, dearest := w.Saving(); {
	case w.Count.IsZero():
		return "None of its work has finished, so there is no cost per million."
	case w.Hidden:
		return "Only " + w.Team + ", admins and auditors see its cost."
	case saving >= 0.005:
		return fmt.Sprintf("Finished work costs %s less on %s than on %s.", outputShare(saving), outputModel(cheapest.Name), outputModel(dearest.Name))
	case cheapest.Name != "":
		return "Finished work costs about the same on each model."
	case w.Unpriced:
		return "Some of its time has no rate or is not posted yet, so its cost is not known."
	}
	return "It has finished work on one model only, so there is none to compare it with."
}

func outputScales(w output.Workload) bool {
	return slices.ContainsFunc(w.Models, func(m output.Model) bool { return len(m.Sizes) > 1 })
}

func outputNewest(efforts []output.Effort) []output.Effort {
	newest := slices.Clone(efforts)
	slices.Reverse(newest)
	return newest
}

func outputFoldNote(shown, all int) string {
	if all > shown {
		return fmt.Sprintf("The newest %d of %s", shown, ui.Number(all))
	}
	return ui.Number(all)
}

type outputRow struct {
	workload output.Workload
	model    output.Model
}

// outputInBrief has the review's rows, and its sentence on the largest workload whose models differ.
func outputInBrief(r output.Report) (rows []outputRow, answer string) {
	for _, w := range r.Workloads {
		if saving, _, _ := w.Saving(); saving >= 0.005 && answer == "" {
			answer = outputTitle(w.Key) + ": f" + strings.TrimPrefix(outputAnswer(w), "F")
		}
		for _, m := range w.Models {
			if m.PerMillion() != nil && len(rows) < outputReviewRows {
				rows = append(rows, outputRow{w, m})
			}
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Sprintf("No finished work with a cost that you may see was reported in the last %d days.", output.DefaultDays)
	}
	return rows, cmp.Or(answer, "No workload has been seen to cost less on one GPU model than on another.")
}
