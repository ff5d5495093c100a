package views

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// classMeaning says what a class does, from its settings, since an admin may name it anything.
func classMeaning(c policy.Class) string {
	text := "Gets a promised start."
	switch {
	case !c.Promise:
		text = "No promise: it only borrows, and can always be interrupted."
	case c.Overtakes:
		text = "Overtakes bookings that wait, which may break their promises."
	}
	if c.OpenEnded {
		text += " For services: its duration may be “open”."
	}
	if c.Longest > 0 {
		text += " At most " + period.Spoken(c.Longest) + "."
	}
	return text
}

func priceFactor(c policy.Class) string { return "Price × " + c.PriceFactor.String() }

// grantees names the teams that may use a class.
func grantees(c policy.Class, teams []org.Team) string {
	if !c.Restricted {
		return "Every team"
	}
	var names []string
	for _, team := range teams {
		if c.OpenTo(team.ID) {
			names = append(names, team.Name)
		}
	}
	if names == nil {
		return "No team yet"
	}
	return strings.Join(names, ", ")
}

func noticeTerms(s org.Settings) string {
	return "If they are needed, it gets " + period.Spoken(s.Notice) + " of notice, and then waits with the rest of its time."
}

// LabelLines is labels as a form has them.
func LabelLines(labels planner.Labels) string { return strings.Join(labelList(labels), "\n") }

// labelList is labels as they are typed, in order.
func labelList(labels planner.Labels) []string {
	list := slices.Sorted(maps.Keys(labels))
	for i, key := range list {
		list[i] = key + "=" + labels[key]
	}
	return list
}
