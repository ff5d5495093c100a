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
	sums          Review
	waitedSeconds int64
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

func (p pasts) add(day teamDay) {
	t := p.share(day.PoolID, day.TeamID)
	t.raise(day.Day, dayNeed{held: day.Held, short: day.Short})
	t.sums.BorrowedSeconds, t.waitedSeconds = t.sums.BorrowedSeconds+day.BorrowedS, t.waitedSeconds+day.WaitedS
	t.sums.Refused, t.sums.Waited, t.sums.ByQuota = t.sums.Refused+day.Refused, t.sums.Waited+day.Waited, t.sums.ByQuota+day.ByQuota
}

func (p pasts) load(ctx context.Context, q *insightdb.Queries, firstDate, now time.Time) error {
	summedTo, err := p.loadSummed(ctx, q, firstDate, now)
	if err != nil {
		return fmt.Errorf("load the teams' past days: %w", err)
	}
	if err := p.loadRest(ctx, q, summedTo, now); err != nil {
		return fmt.Errorf("load what the teams held and waited for: %w", err)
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
	return nil
}

// loadSummed adds what SumPeaks has stored, and says where that ends.
func (p pasts) loadSummed(ctx context.Context, q *insightdb.Queries, firstDate, now time.Time) (until time.Time, err error) {
	from := period.Midnight(firstDate, p.zone)
	summed, err := q.PeaksSummed(ctx)
	if err != nil || summed.Timezone != p.zone.String() || !summed.Until.After(from) {
		return from, err
	}
	days, err := q.TeamPeaks(ctx, firstDate)
	if err != nil {
		return from, err
	}
	for _, day := range days {
		p.add(teamDay(day))
	}
	waits, err := q.OpenWaits(ctx, now, from)
	for _, row := range waits {
		p.share(row.PoolID, row.TeamID).waitedSeconds += row.WaitedS
	}
	return summed.Until, err
}

func (p pasts) loadRest(ctx context.Context, q *insightdb.Queries, from, now time.Time) error {
	changes, err := q.HeldChanges(ctx, from, now)
	if err != nil {
		return err
	}
	// This second's requests count too.
	unmet, err := q.Unmet(ctx, from, now.Add(time.Second))
	days := newTeamDays(p.zone)
	days.addHeld(changes)
	for _, row := range unmet {
		if stillWaits := days.addUnmet(row); stillWaits {
			days.at(row.PoolID, row.TeamID, row.At).addWait(row.At, now)
		}
	}
	for _, day := range days.of {
		p.add(*day)
	}
	return err
}

func (t *teamPast) review(part policy.Part, poolGPUs int) Review {
	r := t.sums
	r.Part, r.MeanWait = part, time.Duration(t.waitedSeconds/int64(max(r.Waited, 1)))*time.Second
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
