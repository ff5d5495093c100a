package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// governed is a site of four GPUs with some rules, on which leo leads vision.
type governed struct {
	site
	leo access.Actor
}

const overTwo = "{name: large, gpus_over: 2, hold: 2h}"

func newGoverned(t *testing.T, rules string) governed {
	t.Helper()
	s := newSite(t, 4)
	s.Apply("approval_rules: [" + rules + "]")
	return governed{s, s.Person("leo", "vision", "vision-leads")}
}

func (s governed) decide(actor access.Actor, b booking.Booking, d approval.Decision) error {
	_, err := s.Bookings.Decide(s.t.Context(), actor, s.Reload(b).Approval.ID, d)
	return err
}

func (s governed) approve(b booking.Booking) {
	s.t.Helper()
	require.NoError(s.t, s.decide(s.leo, b, yes))
}

func (s governed) story(b booking.Booking) (texts []string) {
	events, err := s.Bookings.History(s.t.Context(), s.rita, b.ID)
	require.NoError(s.t, err)
	for _, e := range events {
		texts = append(texts, e.Text)
	}
	return texts
}

var yes = approval.Decision{Approve: true}

func TestAPendingBookingHoldsItsPlaceAndHasAllItsTimeOnceApproved(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	in := soon(4, "1h")
	in.Interruptible = true
	b := s.Book(s.rita, in)
	assert.Equal(t, "8.00", b.Approval.Currency.Plain(*b.Approval.Cost))
	behind := s.Book(s.omar, soon(2, "1h"))
	s.assertIs(behind, schedule.Queued, "11:00", "12:00")

	s.PassTo("09:30")
	assert.Equal(t, schedule.PendingApproval, s.Reload(b).State)
	assert.Zero(t, s.Count("runs")+s.Count("charges"))

	s.approve(b)
	s.assertIs(b, schedule.Active, "09:30", "10:30")
	s.assertIs(behind, schedule.Queued, "10:30", "11:30")
	assert.Subset(t, s.story(b), []string{"rita asked a lead of vision to approve 4 × h100 for 1 h.", "Approved by leo.", "Started."})
	assert.Equal(t, 1, s.Count("approvals WHERE approved AND decided_by = 'leo'"))
	assert.Equal(t, 2, s.Count("messages WHERE kind IN ('approval_needed', 'approval_approved')"))
	assert.Equal(t, 2, s.Count("audit_events WHERE action IN ('approval.request', 'approval.approve')"))
	sitetest.RequireProblem(t, s.decide(s.leo, b, yes), problem.Conflict)
}

func TestHeldGPUsAreLentUntilTheApprovalAndThenRecalledWithNotice(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, "{name: vision, team: vision, hold: 2h}")
	b := s.Book(s.rita, soon(4, "1h"))
	spot := s.Book(s.omar, booking.Input{GPUs: 4, Duration: "6h", Class: "spot"})
	s.PassTo("09:00")
	s.assertIs(spot, schedule.Active, "08:00", "14:00")
	s.approve(b)
	s.assertIs(spot, schedule.Active, "08:00", "09:05")
	s.PassTo("09:10")
	s.assertIs(b, schedule.Active, "09:05", "10:05")
}

func TestAnUnansweredRequestLapsesOnTimeWithoutASweep(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	b := s.Book(s.rita, s.from("12:00", 4, "1h"))
	_, err := s.Try(s.omar, s.from("12:00", 1, "1h"))
	requireRefusal(t, err, problem.Capacity)

	s.Clock.Advance(2 * time.Hour)
	sitetest.RequireProblem(t, s.decide(s.leo, b, yes), problem.Conflict)
	b = s.Reload(b)
	assert.Equal(t, schedule.Cancelled, b.State)
	assert.Equal(t, "Lapsed, as a lead of vision did not answer in time.", b.Approval.Outcome())
	s.Book(s.omar, s.from("12:00", 1, "1h"))

	s.Sweep()
	s.Sweep()
	assert.Equal(t, 1, s.Count("messages WHERE kind = 'approval_lapsed'"))
}

func TestAFixedStartThatIsApprovedLateKeepsItsEnd(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	b := s.Book(s.rita, s.from("08:30", 4, "1h"))
	assert.WithinDuration(t, *s.At("09:30"), b.Approval.ExpiresAt, 0)
	s.PassTo("09:00")
	s.approve(b)
	s.assertIs(b, schedule.Active, "09:00", "09:30")
}

func TestARejectionNeedsAReasonAndKeepsIt(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	b := s.Book(s.rita, soon(4, "1h"))
	behind := s.Book(s.omar, soon(2, "1h"))
	assertBadField(t, s.decide(s.leo, b, approval.Decision{Reason: " "}), "reason")
	require.NoError(t, s.decide(s.leo, b, approval.Decision{Reason: "Try two first"}))
	b = s.Reload(b)
	assert.Equal(t, schedule.Rejected, b.State)
	assert.Equal(t, "Rejected by leo: “Try two first”", b.Approval.Outcome())
	s.assertIs(behind, schedule.Active, "08:00", "09:00")
	assert.Equal(t, 1, s.Count("approvals WHERE NOT approved"))
}

// It waited for a person, and more GPUs would not have helped it.
func TestARejectedRequestIsNoUnmetDemand(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	s.Book(s.omar, soon(2, "3h"))
	b := s.Book(s.rita, soon(4, "1h"))
	s.Clock.Advance(time.Minute)
	require.NoError(t, s.decide(s.leo, b, approval.Decision{Reason: "No"}))
	s.Clock.Advance(time.Hour)

	demand, err := s.Insight.RecentUnmetDemand(t.Context(), s.rita)

	require.NoError(t, err)
	assert.Empty(t, demand)
}

func TestNobodyApprovesTheirOwnRequest(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	hers := s.Book(s.rita, soon(4, "1h"))
	for _, actor := range []access.Actor{s.rita, s.omar, s.Person("lena", "language-leads")} {
		sitetest.RequireProblem(t, s.decide(actor, hers, yes), problem.Forbidden)
	}

	his := s.Book(s.leo, soon(4, "1h"))
	assert.Equal(t, approval.Admin, his.Approval.Approver, "vision has no other lead")
	sitetest.RequireProblem(t, s.decide(s.leo, his, yes), problem.Forbidden)
	require.NoError(t, s.decide(s.Admin, his, yes))

	admins := s.Book(s.Admin, forVision(soon(4, "1h")))
	sitetest.RequireProblem(t, s.decide(s.Admin, admins, yes), problem.Forbidden)

	small := s.Book(s.rita, s.from("22:00", 1, "1h"))
	_, err := s.edit(s.leo, small, booking.EditInput{GPUs: new(3)})
	require.NoError(t, err)
	sitetest.RequireProblem(t, s.decide(s.leo, small, yes), problem.Forbidden)
	assert.Equal(t, 6, s.Count("audit_events WHERE denied AND action = 'approval.approve'"))
}

func TestNobodyApprovesWhatTheirServiceAccountOrTheirLeadAsksForThem(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	mei := s.Person("mei", "vision-leads")
	account, err := s.Auth.CreateServiceAccount(t.Context(), s.leo, auth.ServiceAccountInput{Name: "ci", Team: "vision"})
	require.NoError(t, err)
	bot, err := s.Auth.FromBearer(t.Context(), account.Token)
	require.NoError(t, err)

	byBot := s.Book(bot, soon(3, "1h"))
	sitetest.RequireProblem(t, s.decide(s.leo, byBot, yes), problem.Forbidden)
	require.NoError(t, s.decide(mei, byBot, yes))

	forLeo := s.Book(mei, booking.Input{GPUs: 3, Duration: "1h", Owner: "leo"})
	for _, lead := range []access.Actor{s.leo, mei} {
		sitetest.RequireProblem(t, s.decide(lead, forLeo, yes), problem.Forbidden)
	}
}

func TestTheQuoteNamesTheApproverOfEachKindOfRule(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo+`, {name: long, longer_than: 1d}, {name: dear, cost_over: "100", approver: admin},
		{name: spot, class: spot, pool: h100}, {name: theirs, team: language}`)
	for want, inputs := range map[string][]booking.Input{
		"":         {soon(2, "1d")},
		"leo":      {soon(3, "1h"), soon(1, "25h"), soon(2, "25h"), {GPUs: 1, Duration: "1h", Class: "spot"}},
		"an admin": {soon(2, "26h")},
	} {
		for _, in := range inputs {
			quote, err := s.Bookings.Quote(t.Context(), s.rita, forVision(in))
			require.NoError(t, err)
			if b := s.Book(s.rita, in); want == "" {
				assert.Nil(t, quote.Approval)
				assert.Nil(t, b.Approval)
			} else {
				assert.Equal(t, want, quote.Approval.From, "%+v", in)
				assert.Equal(t, quote.Approval.Approver, b.Approval.Approver)
			}
		}
	}
}

func TestARunningBookingKeepsWhatWasApprovedWhileItAsksForMore(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	b := s.Book(s.rita, soon(3, "2h"))
	s.approve(b)
	longer := booking.EditInput{ExtendBy: new("2h"), Name: new("longer")}

	asked, err := s.edit(s.rita, b, longer)
	require.NoError(t, err)
	assert.True(t, asked.AwaitsApproval())
	assert.Equal(t, "longer", asked.Name)
	require.NoError(t, s.decide(s.leo, b, approval.Decision{Reason: "No"}))
	s.assertIs(b, schedule.Active, "08:00", "10:00")

	_, err = s.edit(s.rita, b, longer)
	require.NoError(t, err)
	inTheWay := s.Book(s.omar, s.from("11:00", 2, "1h"))
	requireRefusal(t, s.decide(s.leo, b, yes), problem.Capacity)
	s.Release(inTheWay)
	s.approve(b)
	s.assertIs(b, schedule.Active, "08:00", "12:00")

	shorter, err := s.edit(s.rita, b, booking.EditInput{Duration: new("3h")})
	require.NoError(t, err)
	assert.False(t, shorter.AwaitsApproval())
	s.assertIs(b, schedule.Active, "08:00", "11:00")
}

func TestEditingAPendingBookingReplacesItsRequestAndDoesNotRenewTheHold(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	b := s.Book(s.rita, soon(3, "1h"))
	s.PassTo("09:00")
	larger, err := s.edit(s.rita, b, booking.EditInput{GPUs: new(4)})
	require.NoError(t, err)
	assert.Equal(t, "4 × h100 for 1 h", larger.Approval.Summary)
	assert.WithinDuration(t, b.Approval.ExpiresAt, larger.Approval.ExpiresAt, 0)
	_, err = s.Bookings.Decide(t.Context(), s.leo, b.Approval.ID, yes)
	sitetest.RequireProblem(t, err, problem.Conflict)

	_, err = s.edit(s.rita, b, booking.EditInput{GPUs: new(2)})
	require.NoError(t, err)
	s.assertIs(b, schedule.Active, "09:00", "10:00")
}

func TestASeriesIsOneRequestAndIsJudgedByItsWholeCost(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, `{name: dear, cost_over: "5"}`)
	in, repeat := forVision(s.from("12:00", 1, "1h")), booking.Repeat{Every: "day", Until: "2026-03-04"}
	preview, err := s.Bookings.PreviewSeries(t.Context(), s.rita, in, repeat)
	require.NoError(t, err)
	assert.Equal(t, "leo", preview.Approval.From)
	series, _, err := s.Bookings.CreateSeries(t.Context(), s.rita, in, repeat, "")
	require.NoError(t, err)
	assert.Equal(t, 3, s.Count("bookings WHERE state = 'pending_approval'"))
	s.Release(series.Bookings[0])
	s.approve(series.Bookings[1])
	assert.Equal(t, 2, s.Count("bookings WHERE state = 'scheduled'"))
	assert.Equal(t, 1, s.Count("approval_requests"))
}

func TestAnUrgentRequestOvertakesOnlyOnceItIsApproved(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, "{name: urgent, class: urgent}")
	s.Apply("classes: [{name: urgent, teams: [vision]}]")
	s.Book(s.omar, soon(4, "1h"))
	waiting := s.Book(s.omar, soon(4, "1h"))
	b := s.Book(s.rita, booking.Input{GPUs: 4, Duration: "1h", Class: "urgent", Start: s.At("09:00")})
	assert.Equal(t, "It pushes back one waiting booking.", b.Approval.Effect)
	s.assertIs(waiting, schedule.Queued, "09:00", "10:00")
	s.approve(b)
	s.assertIs(b, schedule.Scheduled, "09:00", "10:00")
	s.assertIs(waiting, schedule.Queued, "10:00", "11:00")
}

func TestWithdrawingCancelsAndCancellingWithdraws(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	one, other := s.Book(s.rita, soon(4, "1h")), s.Book(s.rita, soon(4, "1h"))
	_, err := s.Bookings.Withdraw(t.Context(), s.leo, one.Approval.ID)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	_, err = s.Bookings.Withdraw(t.Context(), s.rita, one.Approval.ID)
	require.NoError(t, err)
	assert.Equal(t, schedule.Cancelled, s.Reload(one).State)
	assert.Equal(t, approval.Withdrawn, s.Release(other).Approval.State)
	pending, _, err := s.Approvals.List(t.Context(), s.leo, true, 0, 10)
	require.NoError(t, err)
	assert.Empty(t, pending)
}

func TestAPendingBookingCountsAgainstAHardBudget(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	s.Apply(`teams: [{name: vision, monthly_budget: "10", hard_budget: true}]`)
	s.Book(s.rita, soon(4, "1h"))
	_, err := s.Try(s.rita, soon(2, "1h"))
	requireRefusal(t, err, problem.Budget)
}

func TestAnApprovalAppliesTheQuotaThatALeadAskedFor(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, "")
	in := approval.QuotaInput{Team: "vision", Pool: "h100", GPUs: 1, Reason: "A deadline"}
	_, err := s.Approvals.AskForQuota(t.Context(), s.leo, in)
	assertBadField(t, err, "pool")
	s.limitVision(2)
	_, err = s.Approvals.AskForQuota(t.Context(), s.rita, in)
	sitetest.RequireProblem(t, err, problem.Forbidden)

	for _, in.Until = range []string{"", "2026-03-03"} {
		asked, err := s.Approvals.AskForQuota(t.Context(), s.leo, in)
		require.NoError(t, err)
		_, err = s.Bookings.Decide(t.Context(), s.Person("lea", "vision-leads"), asked.ID, yes)
		sitetest.RequireProblem(t, err, problem.Forbidden)
		_, err = s.Bookings.Decide(t.Context(), s.Admin, asked.ID, yes)
		require.NoError(t, err)
	}
	assert.Equal(t, 1, s.Count("quotas WHERE gpus = 3"))
	assert.Equal(t, 1, s.Count("boosts WHERE gpus = 1 AND until_date = '2026-03-03'"))
	s.assertIs(s.Book(s.rita, soon(4, "1h")), schedule.Active, "08:00", "09:00")
}

func TestRulesSurviveAnExport(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, `{name: all, team: Vision, pool: h100, class: spot, gpus_over: 0, longer_than: 90m, cost_over: "10.50", approver: admin}`)
	file, err := s.OrgFile.Export(t.Context(), s.Admin)
	require.NoError(t, err)
	changes, err := s.OrgFile.Apply(t.Context(), s.Admin, file, true)
	require.NoError(t, err)
	assert.Empty(t, changes)

	want, err := s.Approvals.Rules(t.Context(), s.rita)
	require.NoError(t, err)
	other := sitetest.New(t, string(file))
	got, err := other.Approvals.Rules(t.Context(), other.Admin)
	require.NoError(t, err)
	require.Len(t, got, 1)
	assert.Equal(t, want[0].Input(), got[0].Input())

	_, err = s.OrgFile.Apply(t.Context(), s.Admin, []byte("approval_rules:\n  - name: x\n    hold: 15d"), false)
	assert.ErrorContains(t, err, "line 3: hold: must be at most")
}
