package insight

import (
	"time"

	"github.com/berth-gpu/berth/db/insightdb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// teamDay is a team's day in a pool, or as much of it as has been read.
type teamDay insightdb.TeamPeak

func (d *teamDay) addWait(from, to time.Time) {
	d.WaitedS += max(0, to.Unix()-from.Unix())
}

// teamDays makes them from runs and unmet demand, alike for storing and for what is not stored yet.
type teamDays struct {
	zone *time.Location
	of   map[dayKey]*teamDay
}

type dayKey struct {
	shareKey
	date int64
}

func newTeamDays(zone *time.Location) teamDays { return teamDays{zone, map[dayKey]*teamDay{}} }

func (t teamDays) at(poolID, teamID int64, at time.Time) *teamDay {
	date := period.DateOf(at, t.zone)
	key := dayKey{shareKey{poolID, teamID}, date.Unix()}
	if t.of[key] == nil {
		t.of[key] = &teamDay{Day: date, PoolID: poolID, TeamID: teamID}
	}
	return t.of[key]
}

// addHeld takes the changes in order of time.
func (t teamDays) addHeld(changes []insightdb.HeldChangesRow) {
	type level struct {
		held, borrowed int
		since          time.Time
	}
	levels := map[shareKey]level{}
	for _, c := range changes {
		share := shareKey{c.PoolID, c.TeamID}
		was := levels[share]
		if was.held > 0 {
			for _, part := range period.Days(period.Interval{From: was.since, To: c.At}, t.zone) {
				day := t.at(c.PoolID, c.TeamID, part.From)
				day.Held, day.BorrowedS = max(day.Held, was.held), day.BorrowedS+int64(was.borrowed)*part.Seconds()
			}
		}
		levels[share] = level{was.held + c.GPUs, was.borrowed + c.Borrowed, c.At}
	}
}

// addUnmet counts a request, and its wait if that is over.
func (t teamDays) addUnmet(row insightdb.UnmetRow) (stillWaits bool) {
	if planner.Cause(row.Cause) == planner.Choice {
		return false // It starts when its owner wanted.
	}
	day := t.at(row.PoolID, row.TeamID, row.At)
	if planner.Cause(row.Cause) == planner.Quota {
		day.ByQuota, day.Short = day.ByQuota+1, max(day.Short, row.Short)
	}
	if row.BookingID == nil {
		day.Refused++
		return false
	}
	day.Waited++
	if row.FirstStarted != nil {
		day.addWait(row.At, *row.FirstStarted)
	} else if row.GivenUp && row.EndsAt != nil {
		day.addWait(row.At, *row.EndsAt)
	}
	return row.FirstStarted == nil && !row.GivenUp
}

func (t teamDays) columns() (c insightdb.RaiseTeamPeaksParams) {
	for _, d := range t.of {
		c.Days, c.PoolIDs, c.TeamIDs = append(c.Days, d.Day), append(c.PoolIDs, d.PoolID), append(c.TeamIDs, d.TeamID)
		c.Held, c.Short, c.BorrowedS = append(c.Held, d.Held), append(c.Short, d.Short), append(c.BorrowedS, d.BorrowedS)
		c.Refused, c.Waited = append(c.Refused, d.Refused), append(c.Waited, d.Waited)
		c.ByQuota, c.WaitedS = append(c.ByQuota, d.ByQuota), append(c.WaitedS, d.WaitedS)
	}
	return c
}
