package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const visionQuota = "/teams/vision/quotas/h100"

func TestATeamIsMadeAndChangedWithBeforeAndAfter(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	decode[wire.Team](p.admin.post("/teams", `{"name": "audio", "cost_center": "CC-1"}`), http.StatusCreated)
	team := decode[wire.Team](p.admin.send(http.MethodPatch, "/teams/audio", `{"weight": "2", "oidc_groups": ["a, b"]}`), http.StatusOK)
	assert.Equal(t, wire.Team{Name: "audio", CostCenter: "CC-1", Weight: "2", OIDCGroups: []string{"a, b"}, OIDCLeadGroups: []string{}}, team)
	assert.Equal(t, 1, p.Count("audit_events WHERE action = 'team.update' AND before ->> 'weight' = '1' AND after ->> 'weight' = '2'"))

	p.admin.send(http.MethodPatch, "/teams/audio", `{"weight": "0"}`).blames("weight")
	p.admin.send(http.MethodPatch, "/teams/nobody", `{}`).problem(http.StatusNotFound, "not_found")
	member := p.member("audio")
	for _, denied := range []reply{
		member.send(http.MethodPatch, "/teams/audio", `{}`),
		member.send(http.MethodPut, "/teams/audio/members", `{"email": "eve@example.org"}`),
		member.send(http.MethodPut, "/teams/audio/projects", `{"name": "x"}`),
		member.send(http.MethodPut, "/teams/audio/quotas/h100", `{"gpus": 9}`),
		member.send(http.MethodPut, "/teams/audio/quotas/h100/person-cap", `{"person_cap": 1}`),
		member.get("/quota-review"),
	} {
		denied.problem(http.StatusForbidden, "forbidden")
	}
}

func TestMembersProjectsAndCapsGoThroughTheOrganisationFile(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	for path, body := range map[string]string{
		"/teams/vision/members":     `{"email": "new@example.org", "lead": true}`,
		"/teams/vision/projects":    `{"name": "old: one", "closed": true}`,
		visionQuota + "/person-cap": `{"person_cap": 2}`,
	} {
		p.admin.send(http.MethodPut, path, body).is(http.StatusOK, "{}")
	}
	text, err := p.OrgFile.Export(t.Context(), p.Admin)
	require.NoError(t, err)

	other := newPortal(t, string(text))
	members := all[wire.Member](other.admin, "/teams/vision/members?limit=1")
	require.Len(t, members, 1)
	assert.Equal(t, []string{"new@example.org", "lead"}, []string{members[0].Email, members[0].Role})
	assert.Equal(t, []wire.Project{{Name: "old: one", Closed: true}}, all[wire.Project](other.admin, "/teams/vision/projects?limit=1"))
	assert.Equal(t, []wire.TeamQuota{{Team: "vision", Pool: "h100", Default: true, PersonCap: wire.PersonCap{GPUs: new(2)}}},
		all[wire.TeamQuota](other.admin, "/teams/vision/quotas?limit=1"))
	changes, err := other.OrgFile.Apply(t.Context(), other.Admin, text, true)
	require.NoError(t, err)
	assert.Empty(t, changes)

	other.admin.send(http.MethodDelete, "/teams/vision/members/"+members[0].ID, "").is(http.StatusOK, "{}")
	other.admin.send(http.MethodDelete, "/teams/vision/projects?name=old:+one", "").is(http.StatusOK, "{}")
	assert.Zero(t, other.Count("added_members")+other.Count("projects"))
}

func TestLoweringAQuotaShowsThePromisesThatStand(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, `teams:
  - {name: vision, quotas: [{pool: h100, gpus: 4, boosts: [{gpus: 2, from: 2026-03-03, until: 2026-03-03}]}]}
  - {name: language, quotas: [{pool: h100, gpus: 4}]}`)
	p.Node("n1", 8)
	rita := p.Person("rita", "vision")
	running := p.Book(rita, booking.Input{GPUs: 3, Duration: "2h"})
	p.Book(rita, booking.Input{GPUs: 2, Duration: "1h", Start: p.At("14:00")})
	boosted := p.Book(rita, booking.Input{GPUs: 6, Duration: "1h", Start: new(p.At("14:00").AddDate(0, 0, 1))})
	p.Book(p.Person("omar", "language"), booking.Input{GPUs: 4, Duration: "2h"})
	put := func(query, body string) wire.QuotaChange {
		return decode[wire.QuotaChange](p.admin.send(http.MethodPut, visionQuota+query, body), http.StatusOK)
	}

	raised := put("?dry_run=true", `{"gpus": 4, "boosts": [{"gpus": 3, "from": "2026-03-03", "until": "2026-03-04"}]}`)
	assert.Empty(t, raised.Effects)
	assert.Equal(t, wire.QuotaSum{PoolGPUs: 8, Total: 11, TotalOn: "2026-03-03", Oversold: true}, raised.QuotaSum)

	unboosted := put("?dry_run=true", `{"gpus": 4}`)
	require.Len(t, unboosted.Effects, 1)
	assert.Equal(t, "Keeps its promise. From Tue 14:00 UTC the team has 6 promised, against a quota of 4.", unboosted.Effects[0].Text)
	assert.False(t, unboosted.Oversold)
	assert.Equal(t, 1, p.Count("boosts"), "a dry run changes nothing")

	assert.Len(t, put("", `{"gpus": 2}`).Effects, 2, "the booking of two still fits")
	assert.Equal(t, running.End, p.Reload(running).End)
	assert.Equal(t, boosted.PromisedStart, p.Reload(boosted).PromisedStart)
	assert.Equal(t, 1, p.Count("audit_events WHERE action = 'quota.put' AND before ->> 'gpus' = '4' AND after ->> 'gpus' = '2'"))

	p.admin.send(http.MethodPut, visionQuota, `{"gpus": 2, "boosts": [{"gpus": 1, "from": "2026-03-03", "until": "soon"}]}`).blames("boosts[0].until")
	assert.Nil(t, decode[wire.QuotaChange](p.admin.send(http.MethodDelete, visionQuota, ""), http.StatusOK).After)
	p.admin.send(http.MethodDelete, visionQuota, "").problem(http.StatusNotFound, "not_found")
}

func TestTheReviewSuggestsWhatCoversNineDaysInTen(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, "teams: [{name: vision, quotas: [{pool: h100, gpus: 6}]}]")
	node := p.Node("n1", 8)
	rita := p.Person("rita", "vision")
	review := func() wire.TeamReview {
		return decode[wire.QuotaReview](p.admin.get("/quota-review"), http.StatusOK).Pools[0].Teams[1]
	}
	for day, gpus := range []int{2, 2, 6, 2, 3, 2, 2, 2, 2, 2} {
		if day == 9 {
			assert.Nil(t, review().Suggested, "nine days are too few")
		}
		p.Book(rita, booking.Input{GPUs: gpus, Duration: "1h"})
		if gpus == 6 {
			_, err := p.Try(rita, booking.Input{GPUs: 1, Duration: "1h", Start: new(p.Clock.Now())})
			require.Error(t, err)
		}
		p.Pass(time.Hour)
		p.Clock.Advance(22 * time.Hour)
		node.Report()
		p.Pass(time.Hour)
	}
	got := review()
	assert.Equal(t, new(3), got.Suggested)
	assert.Equal(t, []int{10, 7, 1, 1}, []int{got.DaysOfUse, got.PeakNeed, got.Refused, got.ByQuota})
	assert.Equal(t, "25.0000", got.UsedGPUHours)

	p.Clock.Advance(90 * 24 * time.Hour)
	assert.Zero(t, review().DaysOfUse)
}

func TestALeadBooksAndReleasesOnAMembersBehalf(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, "teams: [{name: vision, quotas: [{pool: h100, person_cap: 2}]}]")
	p.Node("n1", 8)
	leo, rita := p.Person("leo", "vision-leads"), p.Person("rita", "vision")
	p.Person("omar", "language")
	forRita := booking.Input{GPUs: 2, Duration: "1h", Owner: "rita@example.org"}

	b := p.Book(leo, forRita)
	assert.Equal(t, rita.ID, b.OwnerID)
	assert.Equal(t, []string{"booked_for"}, p.Told(rita))
	assert.NotNil(t, p.Book(rita, booking.Input{GPUs: 1, Duration: "1h"}).Reason, "it counts against her cap")
	assert.Nil(t, p.Book(leo, booking.Input{GPUs: 2, Duration: "1h"}).Reason, "and not against his")
	assert.Equal(t, 1, p.Count("audit_events WHERE action = 'booking.on_behalf' AND actor_name = 'leo' AND after ->> 'owner' = 'rita'"))

	p.Pass(time.Minute)
	_, err := p.Bookings.Release(t.Context(), leo, b.ID)
	require.NoError(t, err)
	history, err := p.Bookings.History(t.Context(), rita, b.ID)
	require.NoError(t, err)
	assert.Equal(t, "Booked by leo for rita.", history[0].Text)
	assert.Equal(t, "Released by leo.", history[len(history)-1].Text)

	_, err = p.Try(rita, booking.Input{GPUs: 1, Duration: "1h", Owner: "leo"})
	sitetest.RequireProblem(t, err, problem.Forbidden)
	for _, who := range []string{"omar", "nobody", "999"} {
		p.admin.post("/bookings", twoGPUs+`, "owner": %q}`, who).blames("owner")
	}
	assert.Equal(t, "rita", decode[wire.Booking](p.admin.post("/bookings", twoGPUs+`, "owner": "rita"}`), http.StatusCreated).Owner)
}
