package budget_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/budget"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// site has eight GPUs at 2.00 an hour, and a member and a lead of vision.
type site struct {
	*sitetest.Site
	t         *testing.T
	rita, leo access.Actor
}

func newSite(t *testing.T, budgets ...budget.Input) site {
	t.Helper()
	s := site{Site: sitetest.New(t, sitetest.Basic), t: t}
	s.rita, s.leo = s.Person("rita", "vision"), s.Person("leo", "vision-leads")
	s.Node("n1", 8)
	s.set(budgets...)
	return s
}

func (s site) set(budgets ...budget.Input) {
	s.t.Helper()
	for _, in := range budgets {
		in.Team = "vision"
		require.NoError(s.t, s.Budgets.Set(s.t.Context(), s.Admin, in))
	}
}

// standing is each of vision's budgets: the team's first, and monthly ones before grants.
func (s site) standing() (lines []string) {
	s.t.Helper()
	statuses, err := s.Budgets.Statuses(s.t.Context(), s.rita, "vision")
	require.NoError(s.t, err)
	for _, b := range statuses {
		lines = append(lines, fmt.Sprintf("%s: spent %s, committed %s, projected %s", b.Amount, b.Spent, b.Committed, b.Projected))
	}
	return lines
}

func (s site) refused(err error) *booking.Refusal {
	s.t.Helper()
	sitetest.RequireProblem(s.t, err, problem.Budget)
	refusal, is := errors.AsType[*booking.Refusal](err)
	require.True(s.t, is)
	return refusal
}

// on is an hour of a day in 2026, in UTC.
func on(month time.Month, day, hour int) *time.Time {
	return new(time.Date(2026, month, day, hour, 0, 0, 0, time.UTC))
}
