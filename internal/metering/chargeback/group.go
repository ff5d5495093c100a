package chargeback

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/site/ledger"
)

// Group is the lines that have something in common. Groups have the largest amount first.
type Group struct {
	// Name is empty for the lines that have no project, no known payer or no class.
	Name string
	// BookingID is set in a group of one booking.
	BookingID int64
	ledger.Total
}

// kind is all that lines are grouped by, but for their booking.
type kind struct{ project, payer, pool, class string }

func (s *Statement) group() {
	// Adding decimals is slow, and there are far fewer kinds than lines.
	kinds := byKind(s.Lines)
	s.ByProject = regroup(kinds, func(k kind) string { return k.project })
	s.ByPerson = regroup(kinds, func(k kind) string { return k.payer })
	s.ByPool = regroup(kinds, func(k kind) string { return k.pool })
	s.ByClass = regroup(kinds, func(k kind) string { return k.class })
	s.ByBooking = byBooking(s.Lines)
}

func byKind(lines []ledger.Line) map[kind]ledger.Total {
	totals := map[kind]ledger.Total{}
	for _, line := range lines {
		k := kind{line.Project, line.Payer, line.Pool, line.Class}
		total := totals[k]
		total.Add(line)
		totals[k] = total
	}
	return totals
}

func regroup(totals map[kind]ledger.Total, nameOf func(kind) string) []Group {
	groups := map[string]Group{}
	for k, total := range totals {
		group := groups[nameOf(k)]
		group.Name = nameOf(k)
		group.AddTotal(total)
		groups[group.Name] = group
	}
	return slices.SortedFunc(maps.Values(groups), compareGroups)
}

func byBooking(lines []ledger.Line) []Group {
	groups, places := make([]Group, 0, len(lines)), make(map[string]int, len(lines))
	for _, line := range lines {
		line.DisputeID, line.Corrects = 0, nil
		name := line.Description()
		if _, seen := places[name]; !seen {
			places[name], groups = len(groups), append(groups, Group{Name: name, BookingID: line.BookingID})
		}
		groups[places[name]].Add(line)
	}
	slices.SortFunc(groups, compareGroups)
	return groups
}

func compareGroups(a, b Group) int {
	return cmp.Or(b.Amount.Cmp(a.Amount), cmp.Compare(b.GPUSeconds, a.GPUSeconds), strings.Compare(a.Name, b.Name))
}
