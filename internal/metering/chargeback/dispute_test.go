package chargeback_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
)

func TestADisputeIsAnsweredOnceWithACreditOrAReason(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	first := d.dispute()
	assert.Equal(t, 1, d.told(d.ada, "dispute"))
	assert.Equal(t, 1, d.vision(march).OpenDisputes)
	sitetest.RequireProblem(t, failure(d.Chargeback.Dispute(t.Context(), d.leo, "vision", march, first.LineKey, "Again")), problem.Conflict)

	require.NoError(t, d.answer(first, "", "The disk is the team's own"))
	assert.Equal(t, []string{"Booking 1 [atlas] 12.00"}, linesOf(d.vision(march)))
	second := d.dispute()
	require.NoError(t, d.answer(second, "4.50", ""))
	sitetest.RequireProblem(t, d.answer(second, "4.50", ""), problem.Conflict)
	markAll(t, d.Site)
	d.Sweep()

	st := d.vision(march)
	assert.Equal(t, []string{"Booking 1 [atlas] 12.00", "Credit: Booking 1 [atlas] -4.50"}, linesOf(st))
	assert.Equal(t, []string{"Booking 1 7.50"}, groupsOf(st.ByBooking))
	assert.Equal(t, "7.5", closeMonth(t, d.Site, march).Statements[0].Amount.String())
	assert.Zero(t, st.OpenDisputes)
	assert.Zero(t, st.UnpricedSeconds)
	assert.Equal(t, "The disk is the team's own", st.Disputes[1].Answer)
	assert.Equal(t, []int{2, 2, 2}, []int{d.told(d.leo, "dispute_answered"), d.audited("dispute.raise", d.leo), d.audited("dispute.answer", d.ada)})
}

func TestABadDisputeOrAnswerNamesItsField(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	open, others := d.dispute(), statementOf(t, d.Site, "language", march).Lines[0].Key()
	for _, bad := range [][3]string{{"reason", open.LineKey, " "}, {"reason", open.LineKey, "a\x00"}, {"line", others, "Not ours"}} {
		err := failure(d.Chargeback.Dispute(t.Context(), d.leo, "vision", march, bad[1], bad[2]))
		assert.Equal(t, bad[0], sitetest.RequireProblem(t, err, problem.Invalid).Field, bad)
	}
	for credit, field := range map[string]string{"12.01": "credit", "0.001": "credit", "-1": "credit", "half": "credit", "0": "answer", "": "answer"} {
		assert.Equal(t, field, sitetest.RequireProblem(t, d.answer(open, credit, ""), problem.Invalid).Field, credit)
	}
	for _, id := range []int64{0, 99} {
		sitetest.RequireProblem(t, d.answer(chargeback.Dispute{ID: id}, "1", ""), problem.NotFound)
	}
}

func TestTheCreditForAClosedMonthGoesOnThePresentOne(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	raisedBefore := d.dispute()
	closeMonth(t, d.Site, march)

	require.NoError(t, d.answer(raisedBefore, "5", ""))
	raisedAfter := d.dispute()

	assert.Contains(t, sitetest.RequireProblem(t, d.answer(raisedAfter, "7.01", ""), problem.Invalid).Message, "€7.00")
	assert.Equal(t, []string{"Booking 1 [atlas] 12.00"}, linesOf(d.vision(march)))
	assert.Equal(t, []string{"Credit: Booking 1 (correction of March 2026) [atlas] -5.00"}, linesOf(d.vision(april)))
}

func TestNeitherAMoveNorANewRateLetsMoreBeCreditedThanIsCharged(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	require.NoError(t, d.answer(d.dispute(), "5", ""))
	require.NoError(t, d.Chargeback.Move(t.Context(), d.leo, "vision", march, 1, "birch"))
	again := d.dispute()
	assert.Contains(t, sitetest.RequireProblem(t, d.answer(again, "12", ""), problem.Invalid).Message, "€7.00")

	setRate(d.Site, "2026-03-01", "1")
	d.Sweep()

	assert.Contains(t, sitetest.RequireProblem(t, d.answer(again, "7", ""), problem.Invalid).Message, "€1.00")
}

func TestTheCreditForImportedUseNamesThatUseAndItsUser(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	file := "team,pool,gpus,start,end,user\nvision,h100,1,2026-03-10 10:00,2026-03-10 12:00,u1003\n"
	require.NoError(t, failure(d.Importer.Import(t.Context(), d.Admin, importer.Input{Kind: importer.Usage, File: strings.NewReader(file)})))
	d.Sweep()

	require.NoError(t, d.answer(d.dispute(), "1", ""))

	assert.Equal(t, []string{"Booking 1 12.00", "Imported use 3.00"}, groupsOf(d.vision(march).ByBooking))
	assert.Equal(t, []string{"rita 12.00", "u1003 3.00"}, groupsOf(d.vision(march).ByPerson))
}
