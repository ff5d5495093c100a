package insight

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/efficiencydb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

// cell is the only thing that is rounded. Every figure is a sum of cells, and so they all add up.
type cell struct {
	state  span.State
	cause  span.Cause
	teamID int64
	team   string
	// price is empty for unpriced time.
	price string
}

type cells map[cell]ledger.Line

func (s *survey) addUp(ctx context.Context, e *Efficiency) error {
	var starts, dates []time.Time
	for date, day := range period.Days(e.Interval, e.Zone) {
		starts, dates = append(starts, day.From), append(dates, date)
	}
	byDay, byHour, err := s.times(ctx, starts, hourStarts(e.Interval, e.Zone), e.To)
	if err != nil {
		return err
	}
	teams, err := efficiencydb.New(s.db).TeamNames(ctx)
	if err != nil {
		return err
	}
	names := map[int64]string{}
	for _, team := range teams {
		names[team.ID] = team.Name
	}
	all := cells{}
	for _, t := range byDay {
		c := cell{state: span.State(t.State), cause: span.Cause(t.Cause), teamID: t.TeamID, team: names[t.TeamID]}
		price := s.rates[t.PoolID].On(dates[t.Slot-1])
		if price != nil {
			c.price = price.String()
		}
		all[c] = ledger.Line{UnitPrice: price, GPUSeconds: all[c].GPUSeconds + t.Seconds}
	}
	for c, line := range all {
		line.Amount = e.Currency.Cost(line.GPUSeconds, *cmp.Or(line.UnitPrice, &decimal.Zero))
		all[c] = line
	}
	e.addUpWeek(byHour)
	e.Steps, e.Teams = s.waterfall(all), all.byTeam()
	e.IdleCauses, e.FreeCauses = all.byCause(span.Idle), all.byCause(span.Free)
	return nil
}

// worth adds up the cells that fit.
func (all cells) worth(fits func(cell) bool) (w Worth) {
	for c, line := range all {
		if fits(c) {
			w.Add(line)
		}
	}
	return w
}

func (s *survey) waterfall(all cells) (steps []Step) {
	type level struct {
		name   string
		losses []span.State
	}
	outages := []span.State{span.Maintenance, span.Failed, span.Unknown}
	levels := []level{{Installed, outages}, {Operational, []span.State{span.Free, span.Unbooked}}}
	if s.teamID != 0 {
		levels = []level{{Booked, outages}}
	}
	var lost []span.State
	for _, l := range append(levels, level{Held, []span.State{span.Occupied, span.Idle}}, level{Busy, nil}) {
		steps = append(steps, Step{Name: l.name, Worth: all.worth(func(c cell) bool { return !slices.Contains(lost, c.state) })})
		for _, state := range l.losses {
			steps = append(steps, Step{Name: string(state), Loss: true, Worth: all.worth(func(c cell) bool { return c.state == state })})
		}
		lost = append(lost, l.losses...)
	}
	return steps
}

func (all cells) byCause(state span.State) (causes []CauseTime) {
	for one := range all {
		if one.state == state && !slices.ContainsFunc(causes, func(t CauseTime) bool { return t.Cause == one.cause }) {
			causes = append(causes, CauseTime{one.cause, all.worth(func(c cell) bool { return c.state == state && c.cause == one.cause })})
		}
	}
	slices.SortFunc(causes, func(a, b CauseTime) int {
		return cmp.Or(cmp.Compare(b.GPUSeconds, a.GPUSeconds), cmp.Compare(a.Cause, b.Cause))
	})
	return causes
}

// isHeld leaves out the time of a booking whose GPU was not known to work.
func isHeld(state span.State) bool {
	return state == span.Busy || state == span.Idle || state == span.Occupied
}

func (all cells) byTeam() (teams []TeamTime) {
	for one := range all {
		if !isHeld(one.state) || slices.ContainsFunc(teams, func(t TeamTime) bool { return t.Team == one.team }) {
			continue
		}
		in := func(states ...span.State) Worth {
			return all.worth(func(c cell) bool { return c.teamID == one.teamID && slices.Contains(states, c.state) })
		}
		teams = append(teams, TeamTime{
			Team: one.team, TeamID: one.teamID, HeldSeconds: in(span.Busy, span.Idle, span.Occupied).GPUSeconds, BusySeconds: in(span.Busy).GPUSeconds, Idle: in(span.Idle),
		})
	}
	slices.SortFunc(teams, func(a, b TeamTime) int {
		return cmp.Or(cmp.Compare(b.Idle.GPUSeconds, a.Idle.GPUSeconds), cmp.Compare(a.Team, b.Team))
	})
	return teams
}

// hourStarts counts hours from midnight, as some zones are not whole hours from UTC.
func hourStarts(during period.Interval, zone *time.Location) (starts []time.Time) {
	for date, part := range period.Days(during, zone) {
		starts = append(starts, part.From)
		for at := period.Day(date, zone).From; at.Before(part.To); at = at.Add(time.Hour) {
			if at.After(part.From) {
				starts = append(starts, at)
			}
		}
	}
	return starts
}

func (e *Efficiency) addUpWeek(times []hourTime) {
	for _, t := range times {
		at := t.Hour.In(e.Zone)
		hour := &e.Week[sinceMonday(at)][at.Hour()]
		if isHeld(span.State(t.State)) {
			hour.HeldSeconds += t.Seconds
		}
		if span.State(t.State) == span.Idle {
			hour.IdleSeconds += t.Seconds
		}
	}
}

// sinceMonday is 0 on a Monday, and 6 on a Sunday.
func sinceMonday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }
