package people_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/admin/people"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const day = 24 * time.Hour

func titles(t *testing.T, s *sitetest.Site, of access.Actor) (titles []string) {
	t.Helper()
	messages, _, err := s.Inbox.List(t.Context(), of, 0, 100)
	require.NoError(t, err)
	for _, m := range messages {
		titles = append(titles, m.Title)
	}
	return titles
}

func TestDisablingEndsAccessAndHandsOverToALead(t *testing.T) {
	t.Parallel()
	s, ctx := sitetest.New(t, sitetest.Basic), t.Context()
	node := s.Node("gpu01", 8)
	rita, leo := s.Person("rita", "vision-leads", "language"), s.Person("leo", "vision-leads")
	running := s.Book(rita, booking.Input{GPUs: 1, Duration: "4h"})
	leaderless := s.Book(rita, booking.Input{Team: "language", GPUs: 1, Duration: "1h", Start: s.At("12:00")})
	over := s.Release(s.Book(rita, booking.Input{GPUs: 1, Duration: "1h"}))
	node.Run(running.Placement[0].GPUs[0].Index, "rita", 90)
	token, err := s.Auth.CreatePersonalToken(ctx, rita, auth.PersonalTokenInput{Name: "laptop", Scope: "full"})
	require.NoError(t, err)
	account, err := s.Auth.CreateServiceAccount(ctx, rita, auth.ServiceAccountInput{Name: "ci", Team: "vision"})
	require.NoError(t, err)
	_, err = s.Calendars.Create(ctx, rita, "")
	require.NoError(t, err)

	_, err = s.People.Disable(ctx, leo, rita.ID)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	departure, err := s.People.Disable(ctx, s.Admin, rita.ID)
	require.NoError(t, err)
	assert.Equal(t, people.Departure{Name: "rita", Tokens: 1, CalendarFeeds: 1, Bookings: 2, ServiceAccounts: 1}, departure)
	assert.Equal(t, []string{"leo", "bootstrap", "rita"}, []string{s.Reload(running).Owner, s.Reload(leaderless).Owner, s.Reload(over).Owner})
	account, err = s.Auth.ServiceAccount(ctx, leo, account.ID)
	require.NoError(t, err)
	assert.Equal(t, "leo", account.Owner)
	assert.Contains(t, titles(t, s, leo), "You take over from rita")

	s.Pass(30 * time.Minute)
	assert.Equal(t, schedule.Active, s.Reload(running).State)
	assert.Zero(t, s.Count("findings WHERE kind = 'intruder'"), "what she left running is still the booking's")
	disabled, _, err := s.People.List(ctx, s.Admin, people.Filter{OnlyDisabled: true}, 0, 10)
	require.NoError(t, err)
	require.Len(t, disabled, 1)
	assert.Equal(t, []string{"language", "vision"}, disabled[0].Teams)

	require.NoError(t, s.People.Enable(ctx, s.Admin, rita.ID))
	assert.Zero(t, s.Count("principals WHERE disabled_at IS NOT NULL"))
	_, err = s.Auth.FromBearer(ctx, token.Token)
	sitetest.RequireProblem(t, err, problem.Unauthenticated)
	assert.Equal(t, 5, s.Count("audit_events WHERE NOT denied AND (action LIKE 'person.%' OR action LIKE '%.hand_over')"))
}

func TestOwnersAreWarnedOnceOfEachEnd(t *testing.T) {
	t.Parallel()
	s, ctx := sitetest.New(t, sitetest.Basic), t.Context()
	leo := s.Person("leo", "vision-leads")
	_, err := s.Auth.CreatePersonalToken(ctx, leo, auth.PersonalTokenInput{Name: "brief", Scope: "read", ExpiresIn: "4d"})
	require.NoError(t, err)
	_, err = s.Auth.CreatePersonalToken(ctx, leo, auth.PersonalTokenInput{Name: "lasting", Scope: "read"})
	require.NoError(t, err)
	account, err := s.Auth.CreateServiceAccount(ctx, leo, auth.ServiceAccountInput{Name: "ci", Team: "vision", TermsInput: auth.TermsInput{ExpiresIn: "40d"}})
	require.NoError(t, err)
	after := func(d time.Duration) []string {
		s.Clock.Advance(d)
		for range 2 {
			require.NoError(t, s.People.WarnOfExpiries(ctx, access.AsSystem()))
			require.NoError(t, s.Auth.Prune(ctx, access.AsSystem()))
		}
		return titles(t, s, leo)
	}

	assert.Empty(t, after(3*day-time.Second))
	assert.Len(t, after(time.Second), 1)
	assert.Len(t, after(20*day), 2)
	assert.Equal(t, []string{"The service account ci expires soon", "Your tokens lapse soon", "Your token “brief” expires soon"}, after(10*day))
	_, err = s.Auth.SetTerms(ctx, leo, account.ID, auth.TermsInput{ExpiresIn: "30d"})
	require.NoError(t, err)
	assert.Len(t, after(day), 3)
	assert.Len(t, after(22*day), 4, "the new end is warned of too")
}
