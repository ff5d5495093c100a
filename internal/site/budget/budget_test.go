package budget_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/budget"
)

func TestWhatIsCommittedTurnsIntoSpendingAndIsNeverCountedTwice(t *testing.T) {
	t.Parallel()
	s := newSite(t, budget.Input{Amount: "100"})
	b := s.Book(s.rita, booking.Input{GPUs: 2, Duration: "10h"})
	s.Book(s.Person("omar", "language"), booking.Input{GPUs: 1, Duration: "10h"})
	assert.Equal(t, []string{"100: spent 0, committed 40, projected 40"}, s.standing())

	s.Pass(3 * time.Hour)
	assert.Equal(t, []string{"100: spent 12, committed 28, projected 40"}, s.standing())

	s.Clock.Advance(30 * time.Minute)
	s.Release(b)
	assert.Equal(t, []string{"100: spent 12, committed 2, projected 14"}, s.standing(), "the last half hour is not posted yet")
	s.Pass(time.Minute)
	assert.Equal(t, []string{"100: spent 14, committed 0, projected 14"}, s.standing())
}

func TestEachBudgetCountsItsOwnProjectAndDates(t *testing.T) {
	t.Parallel()
	s := newSite(t, budget.Input{Amount: "1000"}, budget.Input{From: "2026-03-03", Until: "2026-04-30", Amount: "900"},
		budget.Input{Project: "Frames", Amount: "200"}, budget.Input{Project: "frames", From: "2026-03-01", Until: "2026-06-30", Amount: "300"})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "20h"})
	s.Book(s.rita, booking.Input{GPUs: 2, Duration: "2h", Project: "FRAMES"})
	// Two hours of this are in March, and three in April.
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "5h", Project: "frames", Start: on(time.March, 31, 22)})
	s.Pass(18 * time.Hour)

	assert.ElementsMatch(t, []string{
		"1000: spent 44, committed 8, projected 52", "900: spent 4, committed 14, projected 18",
		"200: spent 8, committed 4, projected 12", "300: spent 8, committed 10, projected 18",
	}, s.standing())
}

func TestAMonthlyBudgetBeginsAgainAndAGrantGoesOn(t *testing.T) {
	t.Parallel()
	s := newSite(t, budget.Input{Amount: "100"}, budget.Input{From: "2026-03-01", Until: "2027-02-28", Amount: "900"})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "5h"})
	s.Pass(6 * time.Hour)
	s.Clock.Advance(on(time.April, 1, 0).Sub(s.Clock.Now()))
	assert.Equal(t, []string{"100: spent 0, committed 0, projected 0", "900: spent 10, committed 0, projected 10"}, s.standing())
}

func TestACorrectionOfAClosedMonthIsSpentAndLeavesWhatIsCommitted(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, budget.Input{Amount: "100"}), t.Context()
	s.Clock.Advance(on(time.March, 31, 20).Sub(s.Clock.Now()))
	s.Pass(time.Hour)
	// Three hours of this are in March, and ten in April.
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "13h"})
	s.Pass(5 * time.Hour)
	_, err := s.Chargeback.Close(ctx, s.Admin, "2026-03")
	require.NoError(t, err)

	s.Apply(`pools: [{name: h100, rates: [{from: 2026-03-01, per_gpu_hour: "3"}, {from: 2026-04-01, per_gpu_hour: "2"}]}]`)
	s.Pass(time.Hour)
	assert.Equal(t, []string{"100: spent 9, committed 14, projected 23"}, s.standing())
}

func TestAWaitingBookingAndOneWithoutAnEndAreCommitted(t *testing.T) {
	t.Parallel()
	s := newSite(t, budget.Input{Amount: "5000"})
	s.Apply("classes: [{name: production, teams: [vision]}]")
	// 712 hours of March are left.
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "open", Class: "production"})
	s.Book(s.Person("omar", "language"), booking.Input{GPUs: 7, Duration: "4h"})
	s.Book(s.rita, booking.Input{GPUs: 3, Duration: "1h"})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "2h", Class: "spot"})
	assert.Equal(t, []string{"5000: spent 0, committed 1432, projected 1432"}, s.standing())
}

func TestThePaceSoFarIsProjectedOnceATenthOfThePeriodHasGone(t *testing.T) {
	t.Parallel()
	s := newSite(t, budget.Input{From: "2026-03-02", Until: "2026-03-11", Amount: "100"})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "6h"})
	s.Pass(15 * time.Hour)
	assert.Equal(t, []string{"100: spent 12, committed 0, projected 12"}, s.standing())
	s.Pass(time.Hour)
	assert.Equal(t, []string{"100: spent 12, committed 0, projected 120"}, s.standing())
	s.Clock.Advance(10 * 24 * time.Hour)
	assert.Equal(t, []string{"100: spent 12, committed 0, projected 12"}, s.standing())
}

func TestLeadsHearOfEachAlertOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, budget.Input{Amount: "100"})
	told := func() []string {
		for range 2 {
			require.NoError(t, s.Budgets.Alert(t.Context(), access.AsSystem()))
		}
		return s.Told(s.leo)
	}
	s.Book(s.rita, booking.Input{GPUs: 5, Duration: "10h"})
	assert.Empty(t, told(), "a projection that only reaches the budget")
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "1h", Start: s.At("22:00")})
	s.Pass(7 * time.Hour)
	assert.Equal(t, []string{"budget_projected"}, told())
	s.Pass(time.Hour)
	assert.Equal(t, []string{"budget_projected", "budget_nearly_spent"}, told())
	s.Pass(2 * time.Hour)
	assert.Equal(t, []string{"budget_projected", "budget_nearly_spent", "budget_spent"}, told())
	s.Pass(6 * time.Hour)
	assert.Len(t, told(), 3)
	assert.NotContains(t, s.Told(s.rita), "budget_spent")

	s.set(budget.Input{Amount: "120"})
	assert.Equal(t, []string{"budget_nearly_spent"}, told()[3:], "a raised budget alerts afresh")
}

func TestABudgetThatIsUsedUpAtOneStrokeMakesOneMessage(t *testing.T) {
	t.Parallel()
	s := newSite(t, budget.Input{Project: "frames", Amount: "10"})
	s.Book(s.rita, booking.Input{GPUs: 8, Duration: "2h", Project: "frames"})
	s.Pass(time.Hour)
	require.NoError(t, s.Budgets.Alert(t.Context(), access.AsSystem()))

	messages, _, err := s.Inbox.List(t.Context(), s.leo, 0, 10)
	require.NoError(t, err)
	require.Len(t, messages, 1)
	assert.Equal(t, "The monthly budget of the project frames of vision is used up. €16.00 of €10.00 are spent, and €16.00 committed.", messages[0].Body)
}

func TestLeadsSetBudgetsButCannotLiftTheTeamsHardOne(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	outsider, in := s.Person("omar", "language-leads"), budget.Input{Team: "vision", Amount: "100"}
	sitetest.RequireProblem(t, s.Budgets.Set(ctx, s.rita, in), problem.Forbidden)
	sitetest.RequireProblem(t, s.Budgets.Set(ctx, outsider, in), problem.Forbidden)
	sitetest.RequireProblem(t, s.Budgets.Alert(ctx, s.leo), problem.Forbidden)
	require.NoError(t, s.Budgets.Set(ctx, s.leo, in))

	s.set(budget.Input{Amount: "100", Hard: true}, budget.Input{Project: "frames", Amount: "10", Hard: true})
	sitetest.RequireProblem(t, s.Budgets.Set(ctx, s.leo, in), problem.Forbidden)
	sitetest.RequireProblem(t, s.Budgets.Set(ctx, s.leo, budget.Input{Team: "vision"}), problem.Forbidden)
	require.NoError(t, s.Budgets.Set(ctx, s.leo, budget.Input{Team: "vision", Project: "FRAMES"}))
	assert.Len(t, s.standing(), 1)

	_, err := s.Budgets.Statuses(ctx, outsider, "vision")
	sitetest.RequireProblem(t, err, problem.Forbidden)
	seen, err := s.Budgets.Statuses(ctx, outsider, "")
	require.NoError(t, err)
	assert.Empty(t, seen)
}

func TestEveryChangeIsAuditedAndARepeatIsNot(t *testing.T) {
	t.Parallel()
	grant := budget.Input{From: "2026-03-01", Until: "2026-06-30", Amount: "100"}
	s := newSite(t, grant, grant, budget.Input{From: grant.From, Until: grant.Until, Amount: "200"}, budget.Input{From: grant.From})
	require.Error(t, s.Budgets.Set(t.Context(), s.rita, budget.Input{Team: "vision", Amount: "1"}))

	events, _, err := s.Ops.Audit(t.Context(), s.Admin, ops.AuditFilter{Action: "budget.put"}, 0, 10)
	require.NoError(t, err)
	require.Len(t, events, 4)
	assert.True(t, events[0].Denied)
	assert.Empty(t, events[1].After)
	assert.Equal(t, "team/vision", events[2].Subject)
	assert.Contains(t, string(events[2].Before), `"100"`)
	assert.Contains(t, string(events[2].After), `"200"`)
	assert.Empty(t, s.standing())
}

func TestABadBudgetNamesItsField(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, c := range []struct {
		field string
		in    budget.Input
	}{
		{"amount", budget.Input{Amount: "-5"}}, {"amount", budget.Input{Amount: "5,000"}},
		{"project", budget.Input{Amount: "5", Project: "a\nb"}},
		{"from", budget.Input{Amount: "5", Until: "2026-03-01"}}, {"until", budget.Input{Amount: "5", From: "2026-03-01"}},
		{"until", budget.Input{Amount: "5", From: "2026-03-02", Until: "2026-03-01"}},
		{"until", budget.Input{Amount: "5", From: "2026-03-02", Until: "2062-03-01"}},
	} {
		c.in.Team = "vision"
		assert.Equal(t, c.field, sitetest.RequireProblem(t, s.Budgets.Set(t.Context(), s.leo, c.in), problem.Invalid).Field, "%+v", c.in)
	}
	assert.Empty(t, s.standing())
}

func TestBudgetsAndFactorsSurviveTheOrganisationFile(t *testing.T) {
	t.Parallel()
	const file = `
settings: {billing_from: 2026-02-01}
pools:
  - {name: h100, rates: [{from: 2026-05-01, per_gpu_hour: "3", borrowing_factor: "0.5", unbooked_factor: "2", off_peak_factor: "0.75", peak_hours: "09:00-17:30"}]}
teams:
  - name: vision
    monthly_budget: "5000"
    hard_budget: true
    budgets:
      - {project: frames, amount: "300"}
      - {project: frames, from: 2026-01-01, until: 2026-12-31, amount: "2500.50", hard: true}
`
	first, ctx := sitetest.New(t, sitetest.Basic, file), t.Context()
	exported, err := first.OrgFile.Export(ctx, first.Admin)
	require.NoError(t, err)
	second := sitetest.New(t, string(exported))

	statuses, err := second.Budgets.Statuses(ctx, second.Admin, "")
	require.NoError(t, err)
	require.Len(t, statuses, 3)
	assert.Equal(t, []bool{true, false, true}, []bool{statuses[0].Hard, statuses[1].Hard, statuses[2].Hard})
	assert.Equal(t, "budget of the project frames of vision for 1 Jan 2026 to 31 Dec 2026: 2500.5", statuses[2].Title()+": "+statuses[2].Amount.String())
	changes, err := second.OrgFile.Apply(ctx, second.Admin, []byte(file), true)
	require.NoError(t, err)
	assert.Empty(t, changes, "the export held all that the file said")
}
