// Package sitetest gives a test a whole site: every feature on a database of its
// own, a clock that only the test moves, and short ways to add people and nodes.
// A package that uses it calls dbtest.Main from its TestMain.
package sitetest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
)

// BootstrapToken is the admin's bearer token.
const BootstrapToken = "test-bootstrap-token-0123456789abcdef"

// Basic is a small organisation: the pool h100 at 2.00 euros, and the teams
// vision and language without quotas. A person is in a team through the group
// of its name, and leads it through that name with "-leads".
const Basic = `
settings: {currency: EUR, timezone: UTC}
pools:
  - {name: h100, match: {model: "*H100*"}, rates: [{from: 2020-01-01, per_gpu_hour: "2.00"}]}
teams:
  - {name: vision, oidc_groups: [vision], oidc_lead_groups: [vision-leads]}
  - {name: language, oidc_groups: [language], oidc_lead_groups: [language-leads]}
`

// Site is a site under test. Its clock starts on Monday 2 March 2026 at 08:00 UTC.
type Site struct {
	*features.All
	DB    *change.DB
	Clock *dbtest.Clock
	// Admin is the bearer of BootstrapToken.
	Admin access.Actor

	t     testing.TB
	nodes []*Node
}

// New makes a site, and applies organisation files to it.
func New(t testing.TB, orgFiles ...string) *Site {
	t.Helper()
	return WithSignIn(t, auth.Config{}, orgFiles...)
}

// WithSignIn is New with sign-in settings.
func WithSignIn(t testing.TB, signIn auth.Config, orgFiles ...string) *Site {
	t.Helper()
	s := &Site{t: t}
	s.DB, s.Clock = dbtest.New(t)
	signIn.BootstrapToken = BootstrapToken
	s.All = features.New(s.DB, signIn, notify.SMTP{})
	var err error
	s.Admin, err = s.Auth.FromBearer(t.Context(), BootstrapToken)
	require.NoError(t, err)
	for _, file := range orgFiles {
		s.Apply(file)
	}
	return s
}

// Portal is one more portal on the site's database and clock. It has nothing in memory yet.
func (s *Site) Portal() *Site {
	s.t.Helper()
	other := *s
	var err error
	other.DB, err = change.New(s.DB.Pool, s.Clock.Now)
	require.NoError(s.t, err)
	other.All = features.New(other.DB, auth.Config{BootstrapToken: BootstrapToken}, notify.SMTP{})
	return &other
}

// Apply applies an organisation file, and does the jobs that follow from it.
func (s *Site) Apply(file string) {
	s.t.Helper()
	_, err := s.OrgFile.Apply(s.t.Context(), s.Admin, []byte(file), false)
	require.NoError(s.t, err)
	require.NoError(s.t, s.Schedule.Replan(s.t.Context(), access.AsSystem(), 0))
}

// Person adds someone in the given groups. Their name is their Unix name too.
func (s *Site) Person(name string, groups ...string) access.Actor {
	s.t.Helper()
	ctx := s.t.Context()
	var id int64
	require.NoError(s.t, s.DB.Do(ctx, access.AsSystem(), "test.person", func(tx *change.Tx) (err error) {
		who := org.Identity{Issuer: "https://login.example.org", Subject: name, Name: name, Email: name + "@example.org", Groups: &groups}
		if id, err = org.PutPerson(ctx, tx, who); err != nil {
			return err
		}
		return org.SetUnixUsers(ctx, tx, id, []string{name})
	}))
	actor, err := org.ActorOf(ctx, s.DB, id)
	require.NoError(s.t, err)
	return actor
}

// At is a time of day, such as "14:30", on the clock's first day.
func (s *Site) At(clock string) *time.Time {
	s.t.Helper()
	t, err := time.Parse(time.DateTime, "2026-03-02 "+clock+":00")
	require.NoError(s.t, err)
	return &t
}

// Try asks for a booking. The team defaults to the actor's first, and the pool to h100.
func (s *Site) Try(actor access.Actor, in booking.Input) (booking.Booking, error) {
	if in.Team == "" && len(actor.Teams) > 0 {
		in.Team = actor.Teams[0].Team
	}
	if in.Pool == "" {
		in.Pool = "h100"
	}
	b, _, err := s.Bookings.Create(s.t.Context(), actor, in, "")
	return b, err
}

// Book is Try that must succeed.
func (s *Site) Book(actor access.Actor, in booking.Input) booking.Booking {
	s.t.Helper()
	b, err := s.Try(actor, in)
	require.NoError(s.t, err)
	return b
}

// Reload returns a booking as it is now.
func (s *Site) Reload(b booking.Booking) booking.Booking {
	s.t.Helper()
	b, err := s.Bookings.Get(s.t.Context(), s.Admin, b.ID)
	require.NoError(s.t, err)
	return b
}

// Release releases a booking as an admin.
func (s *Site) Release(b booking.Booking) booking.Booking {
	s.t.Helper()
	b, err := s.Bookings.Release(s.t.Context(), s.Admin, b.ID)
	require.NoError(s.t, err)
	return b
}

// Pass moves the clock on while every node that is not down reports, and then sweeps.
func (s *Site) Pass(d time.Duration) {
	s.t.Helper()
	for end := s.Clock.Now().Add(d); s.Clock.Now().Before(end); {
		s.Clock.Advance(min(time.Hour, end.Sub(s.Clock.Now())))
		for _, node := range s.nodes {
			if !node.Down {
				node.Report()
			}
		}
	}
	s.Sweep()
}

// PassTo is Pass up to a time of day on the clock's first day.
func (s *Site) PassTo(clock string) {
	s.t.Helper()
	s.Pass(s.At(clock).Sub(s.Clock.Now()))
}

// Sweep does once, in order, what the background jobs do.
func (s *Site) Sweep() {
	s.t.Helper()
	ctx, system := s.t.Context(), access.AsSystem()
	require.NoError(s.t, s.Fleet.MarkSilent(ctx, system))
	require.NoError(s.t, s.Schedule.Replan(ctx, system, 0))
	require.NoError(s.t, s.Schedule.RefreshOutlooks(ctx, system))
	require.NoError(s.t, s.Approvals.Lapse(ctx, system))
	require.NoError(s.t, s.Spans.Rebuild(ctx, system))
	require.NoError(s.t, s.Findings.Review(ctx, system))
	require.NoError(s.t, s.Findings.MakeUp(ctx, system))
	require.NoError(s.t, s.Findings.Reclaim(ctx, system))
	require.NoError(s.t, s.Chargeback.Post(ctx, system))
	require.NoError(s.t, s.Insight.SumSpans(ctx, system))
	require.NoError(s.t, s.Capacity.SumDemand(ctx, system))
}

// Count is the number of rows that a FROM clause, such as "runs WHERE finished", picks.
func (s *Site) Count(from string) (rows int) {
	s.t.Helper()
	require.NoError(s.t, s.DB.QueryRow(s.t.Context(), "SELECT count(*) FROM "+from).Scan(&rows))
	return rows
}

// RequireProblem requires err to be a problem with the given code, and returns it.
func RequireProblem(t testing.TB, err error, code problem.Code) problem.Error {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, code, problem.From(err).Code, "%v", err)
	return *problem.From(err)
}
