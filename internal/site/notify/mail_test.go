package notify_test

import (
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/notify"
)

func TestFiftyEventsMakeOneMailWhichRiverSendsAfterATemporaryRefusal(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	box := s.Mailbox(portalURL, 451)
	for i := range 50 {
		s.tell(s.rita, "promise_broken", fmt.Sprintf("Seed %d", i))
	}

	s.throughRiver()

	assert.Equal(t, []string{"rita@example.org", "rita@example.org"}, box.Recipients())
	require.Len(t, box.Messages(), 1)
	m := box.Messages()[0]
	assert.Equal(t, "[Berth] Seed 0: It happened (and 49 more)", m.Header.Get("Subject"))
	body, err := io.ReadAll(quotedprintable.NewReader(m.Body))
	require.NoError(t, err)
	assert.Equal(t, 50, strings.Count(string(body), portalURL+"/bookings/1"))
	assert.Empty(t, s.mine()[1].Failure)
}

func TestANameStaysTextInMailHeaders(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	box := s.Mailbox(portalURL)
	s.tell(s.rita, "idle", "Größe\r\nBcc: eve@example.org")
	s.Deliver()
	s.tell(s.rita, "idle", "=?utf-8?q?hi?=")
	s.Deliver()

	var subjects []string
	for _, m := range box.Messages() {
		subject, err := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
		require.NoError(t, err)
		subjects = append(subjects, subject)
		assert.Empty(t, m.Header.Get("Bcc"))
	}
	assert.Equal(t, []string{"[Berth] Größe Bcc: eve@example.org: It happened", "[Berth] = ?utf-8?q?hi?=: It happened"}, subjects)
}

func TestMailThatIsRefusedForGoodSaysWhy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	email := s.mine()[1]
	assert.Contains(t, sitetest.RequireProblem(t, s.Channels.Test(t.Context(), s.rita, email.ID), problem.Conflict).Message, "no SMTP server")
	box := s.Mailbox(portalURL, 550)
	s.tell(s.rita, "idle", "Training")

	assert.Zero(t, s.Deliver())
	assert.Equal(t, "The SMTP server refused the message with code 550.", s.mine()[1].Failure)

	wrongPassword, untrusted := box.Settings, box.Settings
	wrongPassword.Password, untrusted.Roots = "wrong", nil
	assert.ErrorContains(t, notify.NewChannels(s.DB, portalURL, wrongPassword).Test(t.Context(), s.rita, email.ID), "password with code 535")
	assert.ErrorContains(t, notify.NewChannels(s.DB, portalURL, untrusted).Test(t.Context(), s.rita, email.ID), "certificate is not trusted")
	require.NoError(t, s.Channels.Test(t.Context(), s.rita, email.ID))
	assert.Empty(t, s.mine()[1].Failure)
}

func TestEachPersonChoosesWhatComesWhere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	box, omar := s.Mailbox(portalURL), s.Person("omar", "language")
	inbox, email := s.mine()[0], s.mine()[1]
	require.NoError(t, s.Channels.Update(t.Context(), s.rita,
		notify.Edit{ID: inbox.ID, Topics: &[]string{"approval"}}, notify.Edit{ID: email.ID, Topics: &[]string{"general"}}))
	sitetest.RequireProblem(t, s.Channels.Update(t.Context(), omar, notify.Edit{ID: email.ID, Topics: &[]string{}}), problem.NotFound)
	sitetest.RequireProblem(t, s.Channels.Update(t.Context(), s.rita, notify.Edit{ID: email.ID, Address: "eve@example.org"}), problem.Invalid)

	for _, kind := range []string{"ending_soon", "digest", "approval_needed"} {
		s.tell(s.rita, kind, kind)
		s.tell(omar, kind, kind)
	}
	s.Deliver()

	subjects := map[string]string{}
	for _, m := range box.Messages() {
		subjects[m.Header.Get("To")] = m.Header.Get("Subject")
	}
	assert.Equal(t, map[string]string{
		"<rita@example.org>": "[Berth] digest: It happened", "<omar@example.org>": "[Berth] ending_soon: It happened (and 1 more)",
	}, subjects)
	assert.Equal(t, []string{"approval_needed"}, s.Told(s.rita))
	assert.Len(t, s.Told(omar), 3)
}

// remindAfter lets time pass, and counts rita's reminders.
func (s site) remindAfter(d time.Duration) int {
	s.t.Helper()
	s.Pass(d)
	require.NoError(s.t, s.Inbox.RemindOfEndings(s.t.Context(), access.AsSystem()))
	return s.Count("messages WHERE kind = 'ending_soon'")
}

func TestEndingSoonIsMailedOnceAndAnewAfterAnExtension(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	box := s.Mailbox(portalURL)
	s.Node("n1", 1).Start(0, "rita")
	b := s.Book(s.rita, booking.Input{GPUs: 1, Duration: "1h", Name: "Training"})

	assert.Equal(t, []int{0, 1, 1}, []int{s.remindAfter(44 * time.Minute), s.remindAfter(time.Minute), s.remindAfter(time.Minute)})
	s.Deliver()
	require.Len(t, box.Messages(), 1)
	assert.Equal(t, "[Berth] Training: It ends Mon 09:00 UTC", box.Messages()[0].Header.Get("Subject"))

	_, err := s.Bookings.Edit(t.Context(), s.rita, b.ID, booking.EditInput{Duration: new("6h")})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2}, []int{s.remindAfter(4 * time.Hour), s.remindAfter(15 * time.Minute)}, "a longer booking is told an hour ahead")
}

func TestEndingSoonIsNotSentOnceTheEndHasPassed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	box := s.Mailbox(portalURL)
	node := s.Node("n1", 2)
	node.Start(0, "rita")
	node.Start(1, "rita")
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "1h"})
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "2h"})
	require.Equal(t, 1, s.remindAfter(50*time.Minute))

	// The portal is away: one reminder waits in the outbox, and the other falls due.
	s.Clock.Advance(3 * time.Hour)
	require.NoError(t, s.Inbox.RemindOfEndings(t.Context(), access.AsSystem()))
	s.Deliver()

	assert.Equal(t, 1, s.Count("messages WHERE kind = 'ending_soon'"))
	assert.Empty(t, box.Messages())
	assert.Zero(t, s.Count("outbox"))
}
