package views

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/views/ui"
)

// StatementPage answers "why is this month so high?".
type StatementPage struct {
	chargeback.Statement
	Calendar
	Trend []chargeback.MonthTotal
	// Shown is a page of the lines that the URL chooses, and Chosen the sum of all those.
	Shown  []ledger.Line
	Chosen ledger.Total
	Paging Paging
	// Whole is the form for paper, with every grouping and every line.
	Whole bool
	// Form is a signature or an answer that was refused.
	Form ui.Form
}

// grouping is one way to add up a statement's lines. Its name is also the query parameter that chooses lines.
type grouping struct {
	name, none string
	groups     func(chargeback.Statement) []chargeback.Group
	// of is nil for bookings, which have their own pages.
	of func(ledger.Line) string
}

var groupings = []grouping{
	{"project", "No project", func(s chargeback.Statement) []chargeback.Group { return s.ByProject }, func(l ledger.Line) string { return l.Project }},
	{"person", "Not known", func(s chargeback.Statement) []chargeback.Group { return s.ByPerson }, func(l ledger.Line) string { return l.Payer }},
	{"pool", "", func(s chargeback.Statement) []chargeback.Group { return s.ByPool }, func(l ledger.Line) string { return l.Pool }},
	{"class", "No class", func(s chargeback.Statement) []chargeback.Group { return s.ByClass }, func(l ledger.Line) string { return l.Class }},
	{"booking", "", func(s chargeback.Statement) []chargeback.Group { return s.ByBooking }, nil},
}

// mostGroups keeps a grouping from pushing the lines out of sight.
const mostGroups = 12

// blank stands in a URL for an empty name, which would be left out. Names are stored trimmed, so none is the same.
const blank = " "

// Chooses reports whether a statement's query leaves a line in.
func Chooses(query url.Values, line ledger.Line) bool {
	return !slices.ContainsFunc(groupings, func(g grouping) bool {
		return g.of != nil && query.Get(g.name) != "" && query.Get(g.name) != cmp.Or(g.of(line), blank)
	})
}

// choiceWords says which lines the URL chooses; nothing for all.
func choiceWords(f ui.Frame) string {
	var words []string
	for _, g := range groupings {
		if name := f.Param(g.name); name == blank {
			words = append(words, strings.ToLower(g.none))
		} else if name != "" && g.of != nil {
			words = append(words, name)
		}
	}
	return strings.Join(words, ", ")
}

func groupingTabs() []ui.Option {
	tabs := make([]ui.Option, len(groupings))
	for i, g := range groupings {
		tabs[i] = ui.Option{Value: g.name, Label: ui.Capital(g.name)}
	}
	tabs[0].Value = ""
	return tabs
}

func chosenGrouping(f ui.Frame) grouping {
	return groupings[max(0, slices.IndexFunc(groupings, func(g grouping) bool { return g.name == f.Param("by") }))]
}

func (p StatementPage) url() string { return p.urlOf(p.Month) }

func (p StatementPage) urlOf(month period.Month) string { return chargeback.Link(p.Team, month) }

// linesURL chooses lines by groupings and names, given in turn.
func (p StatementPage) linesURL(f ui.Frame, month period.Month, pairs ...string) string {
	for i := range pairs {
		pairs[i] = cmp.Or(pairs[i], blank)
	}
	return p.urlOf(month) + link("", append(pairs, "by", f.Param("by"))...) + "#charges"
}

// driverURL leads to the month that has more of it.
func (p StatementPage) driverURL(f ui.Frame, d chargeback.Driver) string {
	month := p.Month
	if d.Amount.IsNegative() {
		month = month.Add(-1)
	}
	return p.linesURL(f, month, "project", d.Project, "person", d.Person, "pool", d.Pool)
}

func (p StatementPage) groupURL(f ui.Frame, g grouping, group chargeback.Group) string {
	switch {
	case g.of != nil:
		return p.linesURL(f, p.Month, g.name, group.Name)
	case group.BookingID != 0:
		return ui.BookingURL(group.BookingID)
	default:
		return p.linesURL(f, p.Month, "class", "")
	}
}

func (p StatementPage) heading(f ui.Frame) ui.Heading {
	h := ui.Heading{Title: "Statement of " + p.Team, Lead: p.Month.Label()}
	if p.Number != "" {
		h.Lead += " · No. " + p.Number
	}
	if p.CostCenter != "" {
		h.Lead += " · Cost centre " + p.CostCenter
	}
	if p.Whole {
		h.Up = ui.Anchor{Label: "Back", URL: p.url()}
	} else if f.Actor.Oversees() || len(f.Actor.Teams) > 1 {
		h.Up = ui.Anchor{Label: "Chargeback", URL: overviewURL(p.Month)}
	}
	return h
}

func (p StatementPage) efficiencyURL() string {
	last := p.Month.Add(1).First().AddDate(0, 0, -1)
	return link("/efficiency", "team", p.Team, "from", p.Month.First().Format(time.DateOnly), "to", last.Format(time.DateOnly))
}

// mostWastes is as many as a lead would follow up.
const mostWastes = 5

// wastes are the bookings whose idle time cost most; or, without a price, lasted longest. They are named as their lines are.
func (p StatementPage) wastes() []chargeback.Group {
	idle := slices.DeleteFunc(slices.Clone(p.ByBooking), func(g chargeback.Group) bool { return g.BookingID == 0 || g.IdleSeconds <= 0 })
	slices.SortStableFunc(idle, func(a, b chargeback.Group) int {
		return cmp.Or(b.IdleAmount.Cmp(a.IdleAmount), cmp.Compare(b.IdleSeconds, a.IdleSeconds))
	})
	idle = idle[:min(len(idle), mostWastes)]
	for i, g := range idle {
		line := p.Lines[slices.IndexFunc(p.Lines, func(l ledger.Line) bool { return l.BookingID == g.BookingID })]
		idle[i].Name = cmp.Or(line.BookingName, g.Name)
	}
	return idle
}

func (p StatementPage) figures() []ui.Figure {
	efficiency, wastes := p.efficiencyURL(), "#wastes"
	if p.IdleSeconds <= 0 {
		wastes = efficiency
	}
	energy := ui.Figure{Label: "Energy", Value: ui.Dash, Note: "No agent has measured any", URL: efficiency}
	if p.EnergyKWh != nil {
		energy.Value, energy.Unit, energy.Note = p.EnergyKWh.StringFixed(1), "kWh", "Of the GPUs that its bookings held"
	}
	return []ui.Figure{
		p.totalFigure(p.Currency, p.Month, p.Total, p.Previous, "#charges"),
		partFigure("Of that, busy", p.Currency, p.Total, p.BusyAmount, p.BusySeconds, "#charges"),
		partFigure("Of that, idle", p.Currency, p.Total, p.IdleAmount, p.IdleSeconds, wastes),
		energy,
	}
}

func (p StatementPage) changeNote() string {
	before := p.Month.Add(-1).First().Format("January")
	if p.Status == chargeback.Running {
		return "So far, against " + p.Currency.Format(p.Previous.Amount) + " for all of " + before + "."
	}
	return "Against " + p.Currency.Format(p.Previous.Amount) + " in " + before + "."
}

func (p StatementPage) disputed(line ledger.Line) bool {
	return slices.ContainsFunc(p.Disputes, func(d chargeback.Dispute) bool { return d.AnsweredAt == nil && d.LineKey == line.Key() })
}

func lineTotal(line ledger.Line) (total ledger.Total) {
	total.Add(line)
	return total
}

// lineTitle is a line's description, with a booking under its own name.
func lineTitle(line ledger.Line) string {
	if line.BookingName == "" || line.DisputeID != 0 || line.Corrects != nil {
		return line.Description()
	}
	return line.BookingName
}
