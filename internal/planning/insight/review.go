package insight

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/insightdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

const (
	// ReviewDays is how far the quota review looks back, today included.
	ReviewDays = 90
	// LeastDays of use are needed for a suggestion.
	LeastDays = 10
	// ReviewMethod says how a suggestion comes about.
	ReviewMethod = "A team’s need on a day is the most GPUs that it held at once, borrowed ones included, plus the most that its quota " +
		"was short for one request. Where the day’s charged hours come to more GPUs on average, as with imported use, that counts instead. " +
		"The suggestion covers the need on nine in ten of the days that had any, and is at most the pool. It takes ten such days."
)

// PoolReview sets a pool's quotas beside what the teams did with them.
type PoolReview struct {
	policy.Allotment
	// Reviews has an entry for each of Teams.
	Reviews []Review
}

// Review is one team's past in one pool.
type Review struct {
	policy.Part
	// UsedSeconds are the GPU-seconds in the ledger, and BorrowedSeconds those of borrowed runs.
	UsedSeconds, BorrowedSeconds int64
	// Peak is the greatest need of any day, and Days counts those that had one.
	Peak, Days int
	// Waited and Refused count requests, and ByQuota those of them whose cause was the team's quota.
	Waited, Refused, ByQuota int
	MeanWait                 time.Duration
	// Suggested is nil if there is too little history.
	Suggested *int
}

// Quotas says how each pool that takes bookings is divided.
func (i *Insight) Quotas(ctx context.Context, actor access.Actor) ([]policy.Allotment, error) {
	if err := i.db.Check(ctx, actor, "quota.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	settings, err := org.LoadSettings(ctx, i.db)
	if err != nil {
		return nil, err
	}
	teams, err := org.ListTeams(ctx, i.db, actor)
	if err != nil {
		return nil, err
	}
	pools, err := fleet.ListPools(ctx, i.db)
	if err != nil {
		return nil, err
	}
	pools = slices.DeleteFunc(pools, func(p fleet.Stock) bool { return p.WalkUp })
	allotments := make([]policy.Allotment, len(pools))
	for n, pool := range pools {
		if allotments[n], err = policy.LoadAllotment(ctx, i.db, pool, teams, period.DateOf(i.db.Now(), settings.Zone)); err != nil {
			return nil, err
		}
	}
	return allotments, nil
}

// TeamSettings is a team with how the pools are divided, for admins and auditors.
func (i *Insight) TeamSettings(ctx context.Context, actor access.Actor, name string) (org.Team, []policy.Allotment, error) {
	if err := i.db.Check(ctx, actor, "team.read_settings", actor.RequireOverseer()); err != nil {
		return org.Team{}, nil, err
	}
	team, err := i.org.Team(ctx, actor, name)
	if err != nil {
		return team, nil, err
	}
	pools, err := i.Quotas(ctx, actor)
	return team, pools, err
}

// ReviewQuotas sets each quota beside its use, borrowing and waits over ReviewDays, for admins and auditors.
func (i *Insight) ReviewQuotas(ctx context.Context, actor access.Actor) ([]PoolReview, error) {
	if err := i.db.Check(ctx, actor, "quota.review", actor.RequireOverseer()); err != nil {
		return nil, err
	}
	allotments, err := i.Quotas(ctx, actor)
	if err != nil {
		return nil, err
	}
	settings, err := org.LoadSettings(ctx, i.db)
	if err != nil {
		return nil, err
	}
	now := i.db.Now()
	first := period.DateOf(now, settings.Zone).AddDate(0, 0, 1-ReviewDays)
	past := pasts{zone: settings.Zone, of: map[shareKey]*teamPast{}}
	if err := i.db.Snapshot(ctx, func(tx pgx.Tx) error { return past.load(ctx, insightdb.New(tx), first, now) }); err != nil {
		return nil, err
	}
	pools := make([]PoolReview, len(allotments))
	for n, a := range allotments {
		pools[n].Allotment = a
		for _, part := range a.Teams {
			pools[n].Reviews = append(pools[n].Reviews, past.share(a.ID, part.TeamID).review(part, a.GPUs))
		}
	}
	return pools, nil
}

type shareKey struct{ poolID, teamID int64 }

type pasts struct {
	zone *time.Location
	of   map[shareKey]*teamPast
}

type teamPast struct {
	sums   Review
	waited time.Duration
	// days is keyed by the date's Unix time.
	days map[int64]dayNeed
}

type dayNeed struct{ held, charged, short int }

func (p pasts) share(poolID, teamID int64) *teamPast {
	key := shareKey{poolID, teamID}
	if p.of[key] == nil {
		p.of[key] = &teamPast{days: map[int64]dayNeed{}}
	}
	return p.of[key]
}

// raise makes a day's need at least the one given.
func (t *teamPast) raise(date time.Time, to dayNeed) {
	was := t.days[date.Unix()]
	t.days[date.Unix()] = dayNeed{max(was.held, to.held), max(was.charged, to.charged), max(was.short, to.short)}
}

func (p pasts) load(ctx context.Context, q *insightdb.Queries, firstDate, now time.Time) error {
	from := period.Midnight(firstDate, p.zone)
	if err := p.loadHeld(ctx, q, firstDate, now); err != nil {
		return fmt.Errorf("load what the teams held: %w", err)
	}
	days, err := q.ChargedDays(ctx, firstDate)
	if err != nil {
		return fmt.Errorf("load the teams' hours: %w", err)
	}
	for _, row := range days {
		t, length := p.share(row.PoolID, row.TeamID), period.Day(row.Day, p.zone).Seconds()
		t.sums.UsedSeconds += row.GPUSeconds
		t.raise(row.Day, dayNeed{charged: int((row.GPUSeconds + length - 1) / max(length, 1))})
	}
	unmet, err := q.Unmet(ctx, now, from)
	if err != nil {
		return fmt.Errorf("load the teams' waits: %w", err)
	}
	for _, row := range unmet {
		p.share(row.PoolID, row.TeamID).addUnmet(row, p.zone)
	}
	return nil
}

// loadHeld takes the days from their peaks, as far as they are summed, and the rest from the runs.
func (p pasts) loadHeld(ctx context.Context, q *insightdb.Queries, firstDate, now time.Time) error {
	summed, err := q.PeaksSummed(ctx)
	if err != nil {
		return err
	}
	runsFrom := period.Midnight(firstDate, p.zone)
	if summed.Timezone == p.zone.String() && summed.Until.After(runsFrom) {
		runsFrom = summed.Until
		rows, err := q.TeamPeaks(ctx, firstDate)
		if err != nil {
			return err
		}
		for _, row := range rows {
			t := p.share(row.PoolID, row.TeamID)
			t.sums.BorrowedSeconds = row.BorrowedS
			for n, date := range row.Days {
				t.raise(date, dayNeed{held: row.Held[n]})
			}
		}
	}
	changes, err := q.HeldChanges(ctx, runsFrom, now)
	for day, peak := range teamPeaks(changes, p.zone) {
		t := p.share(day.poolID, day.teamID)
		t.sums.BorrowedSeconds += peak.borrowedSeconds
		t.raise(day.date, dayNeed{held: peak.held})
	}
	return err
}

func (t *teamPast) addUnmet(row insightdb.UnmetRow, zone *time.Location) {
	switch {
	case planner.Cause(row.Cause) == planner.Choice:
		return // It starts when its owner wanted.
	case row.Refused:
		t.sums.Refused++
	default:
		t.sums.Waited++
		t.waited += max(0, row.WaitedUntil.Sub(row.At))
	}
	if planner.Cause(row.Cause) == planner.Quota {
		t.sums.ByQuota++
		t.raise(period.DateOf(row.At, zone), dayNeed{short: row.Short})
	}
}

func (t *teamPast) review(part policy.Part, poolGPUs int) Review {
	r := t.sums
	r.Part, r.MeanWait = part, t.waited/time.Duration(max(r.Waited, 1))
	var needs []int
	for _, day := range t.days {
		if need := max(day.held+day.short, day.charged); need > 0 {
			needs = append(needs, need)
		}
	}
	slices.Sort(needs)
	if r.Days = len(needs); r.Days > 0 {
		r.Peak = needs[r.Days-1]
	}
	if r.Days >= LeastDays {
		r.Suggested = new(min(needs[(r.Days*9+9)/10-1], poolGPUs))
	}
	return r
}
