package chargeback_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
)

const march, april = "2026-03", "2026-04"

// skipTo sets the clock to a time in UTC. The nodes say nothing of the time between.
func skipTo(s *sitetest.Site, at string) {
	t, err := time.Parse(time.DateTime, at+":00")
	if err != nil {
		panic(err)
	}
	s.Clock.Set(t)
}

func statementOf(t testing.TB, s *sitetest.Site, team, month string) chargeback.Statement {
	t.Helper()
	statement, err := s.Chargeback.Statement(t.Context(), s.Admin, team, month)
	require.NoError(t, err)
	return statement
}

func closeMonth(t testing.TB, s *sitetest.Site, month string) chargeback.Period {
	t.Helper()
	p, err := s.Chargeback.Close(t.Context(), s.Admin, month)
	require.NoError(t, err)
	return p
}

func linesOf(st chargeback.Statement) (lines []string) {
	for _, l := range st.Lines {
		lines = append(lines, fmt.Sprintf("%s [%s] %s", l.Description(), l.Project, st.Currency.Plain(l.Amount)))
	}
	return lines
}

func groupsOf(groups []chargeback.Group) (texts []string) {
	for _, g := range groups {
		texts = append(texts, g.Name+" "+g.Amount.StringFixed(2))
	}
	return texts
}

func setRate(s *sitetest.Site, from, rate string) {
	s.Apply(fmt.Sprintf("pools: [{name: h100, rates: [{from: %s, per_gpu_hour: %q}]}]", from, rate))
}

// drafts is a site on 1 April. For March, vision owes 12.00 for booking 1 and language 4.00 for booking 2.
type drafts struct {
	*sitetest.Site
	t *testing.T
	// leo leads vision, and omar language.
	rita, leo, omar, ada access.Actor
	node                 *sitetest.Node
}

func newDrafts(t *testing.T) drafts {
	t.Helper()
	s := sitetest.New(t, sitetest.Basic)
	d := drafts{s, t, s.Person("rita", "vision"), s.Person("leo", "vision-leads"), s.Person("omar", "language-leads"), s.AdminPerson("ada"), s.Node("n1", 4)}
	s.Book(d.rita, booking.Input{GPUs: 3, Duration: "2h", Project: "atlas"})
	s.Book(d.omar, booking.Input{GPUs: 1, Duration: "2h"})
	s.Pass(2 * time.Hour)
	skipTo(s, "2026-04-01 09:00")
	return d
}

func (d drafts) vision(month string) chargeback.Statement {
	d.t.Helper()
	return statementOf(d.t, d.Site, "vision", month)
}

// dispute has leo dispute the first line of March.
func (d drafts) dispute() chargeback.Dispute {
	d.t.Helper()
	made, err := d.Chargeback.Dispute(d.t.Context(), d.leo, "vision", march, d.vision(march).Lines[0].Key(), "The disk was full")
	require.NoError(d.t, err)
	return made
}

func (d drafts) answer(to chargeback.Dispute, credit, answer string) error {
	_, err := d.Chargeback.Answer(d.t.Context(), d.ada, to.ID, chargeback.AnswerInput{Credit: credit, Answer: answer})
	return err
}

// told counts a person's messages of one kind.
func (d drafts) told(person access.Actor, kind string) (count int) {
	for _, got := range d.Told(person) {
		if got == kind {
			count++
		}
	}
	return count
}

func (d drafts) audited(action string, by access.Actor) int {
	return d.Count(fmt.Sprintf("audit_events WHERE action = '%s' AND actor_id = %d AND NOT denied", action, by.ID))
}
