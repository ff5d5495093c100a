package notify_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	ics "github.com/arran4/golang-ical"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// heard lists a signed webhook's events as "topic person team".
func heard(t *testing.T, r *receiver) (events []string) {
	t.Helper()
	for _, got := range r.all() {
		var payload struct {
			Events []struct{ Topic, Person, Team string }
		}
		require.NoError(t, json.Unmarshal([]byte(got.body), &payload))
		for _, e := range payload.Events {
			events = append(events, strings.Join(strings.Fields(e.Topic+" "+e.Person+" "+e.Team), " "))
		}
	}
	return events
}

func TestWhatHappensOnASiteReachesItsTeamsChannelAndTheOrganisations(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	omar, ada := s.Person("omar", "language"), s.AdminPerson("ada")
	vision, all := newReceiver(t, nil), newReceiver(t, nil)
	s.Apply(fmt.Sprintf(`
teams: [{name: vision, monthly_budget: "1"}]
idle_policies: [{action: warn, after: 30m}]
messages:
  channels:
    - {name: hook, team: vision, kind: webhook, address: %q, topics: &all [started, moved_earlier, ending_soon, idle, budget, statement]}
    - {name: hook, kind: webhook, address: %q, topics: *all}`, vision.URL, all.URL))
	s.Node("n1", 1)
	omars := s.Book(omar, booking.Input{GPUs: 1, Duration: "2h"})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "2h"})
	_, err := s.Bookings.Edit(ctx, omar, omars.ID, booking.EditInput{Duration: new("15m")})
	require.NoError(t, err)

	for _, minutes := range []int{11, 5, 60, 45, 20} {
		s.remindAfter(time.Duration(minutes) * time.Minute)
		s.Deliver()
	}
	require.NoError(t, s.Budgets.Alert(ctx, s.Admin))
	s.Clock.Advance(31 * 24 * time.Hour)
	require.NoError(t, s.Chargeback.SendDrafts(ctx, s.Admin))
	s.Deliver()

	ofVision := []string{"moved_earlier rita vision", "started rita vision", "idle rita vision", "ending_soon rita vision", "budget vision", "statement vision"}
	assert.Equal(t, ofVision, heard(t, vision))
	assert.ElementsMatch(t, append(ofVision, "ending_soon omar language", "statement language"), heard(t, all))
	assert.Contains(t, s.Told(ada), "budget_spent", "vision has no lead")
}

func TestAnInterruptionAndABrokenPromiseAreSentUnderTheirTopics(t *testing.T) {
	t.Parallel()
	s, r := newSite(t), newReceiver(t, nil)
	s.hook(notify.ToWebhook, r, "interruption", "broken_promise", "ending_soon")
	node := s.Node("n1", 1)
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "3h", Class: "spot"})
	s.Book(s.Person("omar", "language"), booking.Input{GPUs: 1, Duration: "1h", Start: s.At("09:00")})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "1h", Start: s.At("10:00")})

	assert.Zero(t, s.remindAfter(50*time.Minute), "a run that is cut short resumes, and is not ending")
	s.PassTo("09:01")
	s.Deliver()
	assert.Equal(t, []string{"interruption", "interruption"}, heard(t, r))

	node.Down = true
	s.PassTo("10:10")
	s.Deliver()
	assert.Contains(t, heard(t, r), "broken_promise")
}

func TestAnExportHasTheChannelsWithoutTheirAddresses(t *testing.T) {
	t.Parallel()
	s, r := newSite(t), newReceiver(t, nil)
	s.Apply(`messages: {hosts: [Chat.example], channels: [{name: ops, team: vision, kind: webhook, address: "` + r.URL + secretPath + `", topics: [budget]}]}`)

	file, err := s.OrgFile.Export(t.Context(), s.Admin)
	require.NoError(t, err)
	changes, err := s.OrgFile.Apply(t.Context(), s.Admin, file, false)
	require.NoError(t, err)

	assert.Empty(t, changes)
	assert.Contains(t, string(file), "messages:\n  hosts: [chat.example]\n  channels:\n    - name: ops\n      team: vision\n      kind: webhook\n      topics: [budget]\n")
	assert.NotContains(t, string(file), secretPath)
	assert.Equal(t, 1, s.Count("channels WHERE address LIKE '%s3cr3t'"))
	_, err = s.OrgFile.Apply(t.Context(), s.Admin, []byte("messages:\n  channels:\n    - {name: x, kind: slack, topics: [gossip]}"), false)
	assert.ErrorContains(t, err, `line 3: topics: there is no topic "gossip"`)
}

func (s site) read(feed notify.Feed) ([]*ics.VEvent, error) {
	_, token, _ := strings.Cut(feed.URL, "token=")
	text, err := s.Calendars.Read(s.t.Context(), token)
	if err != nil {
		return nil, err
	}
	calendar, err := ics.ParseCalendar(strings.NewReader(text))
	require.NoError(s.t, err)
	return calendar.Events(), nil
}

func TestAFeedFollowsABookingUnderOneUIDUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	s.Node("n1", 4)
	b := s.Book(s.rita, booking.Input{GPUs: 2, Duration: "1h", Start: s.At("10:00"), Name: `a;b,c\n`})
	s.Book(s.Person("leo", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	feed, err := s.Calendars.Create(ctx, s.rita, "")
	require.NoError(t, err)

	before, err := s.read(feed)
	require.NoError(t, err)
	_, err = s.Bookings.Edit(ctx, s.rita, b.ID, booking.EditInput{Duration: new("2h")})
	require.NoError(t, err)
	after, err := s.read(feed)
	require.NoError(t, err)

	require.Len(t, after, 1)
	value := func(e []*ics.VEvent, p ics.ComponentProperty) string { return e[0].GetProperty(p).Value }
	assert.Equal(t, before[0].Id(), after[0].Id())
	assert.Regexp(t, "^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$", after[0].Id(), "a random UUID")
	assert.Greater(t, value(after, ics.ComponentPropertySequence), value(before, ics.ComponentPropertySequence))
	assert.Equal(t, `a;b,c\n: 2 × h100`, value(after, ics.ComponentPropertySummary))
	assert.Equal(t, "20260302T100000Z 20260302T120000Z", value(after, ics.ComponentPropertyDtStart)+" "+value(after, ics.ComponentPropertyDtEnd))

	sitetest.RequireProblem(t, s.Calendars.Revoke(ctx, s.Admin, feed.ID), problem.NotFound)
	require.NoError(t, s.Calendars.Revoke(ctx, s.rita, feed.ID))
	_, err = s.read(feed)
	sitetest.RequireProblem(t, err, problem.NotFound)
}

// event reads the status, start, end and sequence of a feed's only event.
func (s site) event(feed notify.Feed) (when string, sequence int) {
	events, err := s.read(feed)
	require.NoError(s.t, err)
	require.Len(s.t, events, 1)
	value := func(p ics.ComponentProperty) string { return events[0].GetProperty(p).Value }
	sequence, err = strconv.Atoi(value(ics.ComponentPropertySequence))
	require.NoError(s.t, err)
	return value(ics.ComponentPropertyStatus) + " " + value(ics.ComponentPropertyDtStart) + " " + value(ics.ComponentPropertyDtEnd), sequence
}

func TestAFeedSaysThatABookingIsCancelled(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Node("n1", 1)
	b := s.Book(s.rita, booking.Input{GPUs: 1, Duration: "1h", Start: s.At("10:00")})
	feed, err := s.Calendars.Create(t.Context(), s.rita, "")
	require.NoError(t, err)
	_, before := s.event(feed)

	s.Release(b)

	when, after := s.event(feed)
	assert.Equal(t, "CANCELLED 20260302T100000Z 20260302T110000Z", when)
	assert.Greater(t, after, before)
}

func TestAnEventThatMovesWithItsEstimateGetsAHigherSequence(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Node("n1", 1)
	leo := s.Person("leo", "vision")
	ahead := s.Book(leo, booking.Input{GPUs: 1, Duration: "2h"})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "1h", Class: "spot"})
	s.Pass(10 * time.Minute)
	feed, err := s.Calendars.Create(t.Context(), s.rita, "")
	require.NoError(t, err)
	when, first := s.event(feed)
	require.Equal(t, "TENTATIVE 20260302T100000Z 20260302T110000Z", when)

	_, err = s.Bookings.Edit(t.Context(), leo, ahead.ID, booking.EditInput{Duration: new("3h")})
	require.NoError(t, err)
	s.Pass(10 * time.Minute)
	when, second := s.event(feed)
	assert.Equal(t, "TENTATIVE 20260302T110000Z 20260302T120000Z", when)
	assert.Greater(t, second, first)

	s.Release(ahead)
	when, third := s.event(feed)
	assert.Equal(t, "CONFIRMED 20260302T082000Z 20260302T092000Z", when)
	assert.Greater(t, third, second)
}

func TestAFeedsLinesAreFoldedBetweenCharacters(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Node("n1", 1)
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "1h", Name: strings.Repeat("視覚", 30)})
	feed, err := s.Calendars.Create(t.Context(), s.rita, "")
	require.NoError(t, err)
	_, token, _ := strings.Cut(feed.URL, "token=")

	text, err := s.Calendars.Read(t.Context(), token)

	require.NoError(t, err)
	assert.Contains(t, strings.ReplaceAll(text, "\r\n ", ""), strings.Repeat("視覚", 30))
	for line := range strings.SplitSeq(text, "\r\n") {
		assert.True(t, len(line) <= 75 && utf8.ValidString(line) && !strings.Contains(line, "\n"), "%q", line)
	}
}

func TestATeamsFeedIsForThoseWhoAreInTheTeam(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Node("n1", 2)
	s.Book(s.Person("leo", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	s.Book(s.Person("omar", "language"), booking.Input{GPUs: 1, Duration: "1h"})
	_, err := s.Calendars.Create(t.Context(), s.rita, "language")
	sitetest.RequireProblem(t, err, problem.Forbidden)
	feed, err := s.Calendars.Create(t.Context(), s.rita, "vision")
	require.NoError(t, err)

	events, err := s.read(feed)
	require.NoError(t, err)
	require.Len(t, events, 1)
	assert.Equal(t, "Booking 1: 1 × h100 (leo)", events[0].GetProperty(ics.ComponentPropertySummary).Value)

	s.Person("rita", "language")
	_, err = s.read(feed)
	sitetest.RequireProblem(t, err, problem.NotFound)
}
