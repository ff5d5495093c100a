package chargeback_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
)

func TestLeadsGetTheirDraftOnceWhenTheMonthIsOver(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	for _, step := range []struct {
		at     string
		status chargeback.Status
		drafts int
	}{{"2026-03-31 23:59", chargeback.Running, 0}, {"2026-04-01 00:00", chargeback.Draft, 0}, {"2026-04-01 00:30", chargeback.Draft, 1}, {"2026-04-02 09:00", chargeback.Draft, 1}} {
		skipTo(d.Site, step.at)
		require.NoError(t, d.Chargeback.SendDrafts(t.Context(), access.AsSystem()))
		assert.Equal(t, step.status, d.vision(march).Status, step.at)
		assert.Equal(t, step.drafts, d.told(d.leo, "statement_draft"), step.at)
		assert.Equal(t, step.drafts, d.told(d.omar, "statement_draft"), step.at)
	}
	assert.Zero(t, d.told(d.rita, "statement_draft"))
}

func TestASignatureHoldsOnlyForTheAmountThatWasSeen(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	sign := func(month, seen string) error { return d.Chargeback.Sign(t.Context(), d.leo, "vision", month, seen) }
	sitetest.RequireProblem(t, sign(april, ""), problem.Conflict)
	sitetest.RequireProblem(t, sign(march, "-12.00"), problem.Conflict)
	assert.Equal(t, "amount", sitetest.RequireProblem(t, sign(march, "twelve"), problem.Invalid).Field)

	require.NoError(t, sign(march, "12"))
	p, err := d.Chargeback.Period(t.Context(), d.ada, march)
	require.NoError(t, err)
	require.Len(t, p.Statements, 2)
	assert.Equal(t, []chargeback.Status{chargeback.Signed, chargeback.Draft}, []chargeback.Status{p.Statements[0].Status, p.Statements[1].Status})
	assert.Equal(t, "leo", p.Statements[0].SignedBy)
	assert.Equal(t, 1, d.audited("statement.sign", d.leo))

	setRate(d.Site, "2026-03-01", "3")
	assert.Contains(t, sitetest.RequireProblem(t, sign(march, "12.00"), problem.Conflict).Message, "€18.00")
	d.Sweep()
	assert.Equal(t, chargeback.Draft, d.vision(march).Status)
	require.NoError(t, sign(march, "18.00"))
	assert.Equal(t, chargeback.Signed, d.vision(march).Status)
}

func TestAMoveTakesABookingsCostAndItsCreditsToAnotherProject(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	move := func(id int64, project string) error {
		return d.Chargeback.Move(t.Context(), d.leo, "vision", march, id, project)
	}
	require.NoError(t, d.answer(d.dispute(), "2", ""))
	second := d.dispute()

	for _, project := range []string{"birch", "atlas", "birch", " birch "} {
		require.NoError(t, move(1, project))
	}
	require.NoError(t, d.answer(second, "1", ""))
	markAll(t, d.Site)
	d.Sweep()

	assert.Equal(t, []string{"Booking 1 [birch] 12.00", "Credit: Booking 1 [birch] -2.00", "Credit: Booking 1 [birch] -1.00"}, linesOf(d.vision(march)))
	assert.Equal(t, 4, d.audited("statement.move", d.leo))
	for _, notTheirs := range []int64{2, 99} {
		assert.Equal(t, "booking_id", sitetest.RequireProblem(t, move(notTheirs, "birch"), problem.Invalid).Field)
	}
	assert.Equal(t, "project", sitetest.RequireProblem(t, move(1, "a\x00b"), problem.Invalid).Field)
}

func TestAMoveLeavesTheBookingsOtherMonthsAlone(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	skipTo(s, "2026-03-31 23:00")
	s.Node("n1", 1)
	b := s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "3h", Project: "atlas"})
	s.Pass(2 * time.Hour)

	require.NoError(t, s.Chargeback.Move(t.Context(), s.Admin, "vision", march, b.ID, "birch"))
	s.Pass(time.Hour)

	assert.Equal(t, []string{"birch 2.00"}, groupsOf(statementOf(t, s, "vision", march).ByProject))
	assert.Equal(t, []string{"atlas 4.00"}, groupsOf(statementOf(t, s, "vision", april).ByProject))
}

func TestClosingNumbersTheStatementsOnceHoweverManyAskAtOnce(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	require.NoError(t, d.Chargeback.Sign(t.Context(), d.leo, "vision", march, ""))
	_, err := d.Chargeback.Close(t.Context(), d.ada, april)
	sitetest.RequireProblem(t, err, problem.Conflict)

	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			_, err := d.Chargeback.Close(t.Context(), d.ada, march)
			assert.NoError(t, err)
			assert.NoError(t, d.Chargeback.Post(t.Context(), access.AsSystem()))
		})
	}
	all.Wait()

	vision := d.vision(march)
	assert.Equal(t, chargeback.Closed, vision.Status)
	assert.Equal(t, []string{"2026-03-0002", "leo"}, []string{vision.Number, vision.SignedBy})
	assert.Equal(t, "2026-03-0001", statementOf(t, d.Site, "language", march).Number)
	assert.Equal(t, []string{"Booking 1 [atlas] 12.00"}, linesOf(vision))
	assert.Equal(t, 1, d.told(d.leo, "statement_closed"))
	assert.Equal(t, 1, d.audited("period.close", d.ada))
	sitetest.RequireProblem(t, d.Chargeback.Sign(t.Context(), d.omar, "language", march, ""), problem.Conflict)
	sitetest.RequireProblem(t, d.Chargeback.Move(t.Context(), d.leo, "vision", march, 1, "birch"), problem.Conflict)
}

func TestClosingFirstPostsTheTimeThatNoSweepHasSeen(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	skipTo(s, "2026-03-31 22:00")
	s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "4h"})
	skipTo(s, "2026-04-01 00:00")

	assert.Equal(t, "4", closeMonth(t, s, march).Amount.String())
	s.Pass(2 * time.Hour)
	assert.Equal(t, []string{"Booking 1 [] 4.00"}, linesOf(statementOf(t, s, "vision", april)))
}

func TestAWrongChargeInAClosedMonthStaysAndIsCorrectedOnThePresentOne(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	closeMonth(t, d.Site, march)

	setRate(d.Site, "2026-03-01", "1.50")
	d.Sweep()

	assert.Equal(t, []string{"Booking 1 [atlas] 12.00"}, linesOf(d.vision(march)))
	assert.Equal(t, []string{"Booking 1 (correction of March 2026) [atlas] 9.00", "Booking 1 (correction of March 2026) [atlas] -12.00"}, linesOf(d.vision(april)))
	skipTo(d.Site, "2026-05-01 09:00")
	assert.NoError(t, d.Chargeback.Sign(t.Context(), d.leo, "vision", april, "-3.00"))
}

func TestMembersReadLeadsActAndOnlyAdminsAnswerAndClose(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	ctx, c, open := t.Context(), d.Chargeback, d.dispute()
	for action, try := range map[string]struct {
		denied []access.Actor
		do     func(access.Actor) error
	}{
		"statement.read":  {[]access.Actor{d.omar}, func(a access.Actor) error { return failure(c.Statement(ctx, a, "vision", march)) }},
		"chargeback.read": {[]access.Actor{d.omar}, func(a access.Actor) error { return failure(c.Overview(ctx, a, march, "vision")) }},
		"statement.sign":  {[]access.Actor{d.rita, d.omar}, func(a access.Actor) error { return c.Sign(ctx, a, "vision", march, "") }},
		"statement.move":  {[]access.Actor{d.rita, d.omar}, func(a access.Actor) error { return c.Move(ctx, a, "vision", march, 1, "birch") }},
		"dispute.raise":   {[]access.Actor{d.rita, d.omar}, func(a access.Actor) error { return failure(c.Dispute(ctx, a, "vision", march, open.LineKey, "No")) }},
		"dispute.answer": {[]access.Actor{d.leo}, func(a access.Actor) error {
			return failure(c.Answer(ctx, a, open.ID, chargeback.AnswerInput{Credit: "1"}))
		}},
		"period.read":     {[]access.Actor{d.leo}, func(a access.Actor) error { return failure(c.Period(ctx, a, march)) }},
		"period.close":    {[]access.Actor{d.leo}, func(a access.Actor) error { return failure(c.Close(ctx, a, march)) }},
		"statement.draft": {[]access.Actor{d.leo}, func(a access.Actor) error { return c.SendDrafts(ctx, a) }},
		"charge.post":     {[]access.Actor{d.leo}, func(a access.Actor) error { return c.Post(ctx, a) }},
	} {
		for _, actor := range try.denied {
			sitetest.RequireProblem(t, try.do(actor), problem.Forbidden)
		}
		assert.Equal(t, len(try.denied), d.Count("audit_events WHERE denied AND action = '"+action+"'"), action)
	}

	require.NoError(t, failure(c.Statement(ctx, d.rita, "VISION", march)))
	sitetest.RequireProblem(t, failure(c.Statement(ctx, d.rita, "nobody", march)), problem.NotFound)
	sitetest.RequireProblem(t, failure(c.Statement(ctx, d.rita, "vision", "2026-13")), problem.Invalid)
	others, err := c.Disputes(ctx, d.omar, false)
	require.NoError(t, err)
	assert.Empty(t, others)
}

func failure[T any](_ T, err error) error { return err }
