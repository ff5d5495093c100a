package notify_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/notify"
)

func TestRiverRetriesASignedWebhookAfter429And500(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := newReceiver(t, http.Header{"Retry-After": {"3"}}, http.StatusTooManyRequests, http.StatusInternalServerError)
	c := s.hook(notify.ToWebhook, r, "started")
	s.tell(s.rita, "started", "Training")

	log := s.throughRiver()

	got := r.all()
	require.Len(t, got, 3)
	assert.GreaterOrEqual(t, got[1].at.Sub(got[0].at), 3*time.Second)
	id := got[0].header.Get("webhook-id")
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(c.Secret, "whsec_"))
	require.NoError(t, err)
	for _, attempt := range got {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + attempt.header.Get("webhook-timestamp") + "." + attempt.body))
		assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), attempt.header.Get("webhook-signature"))
		assert.JSONEq(t, `{"id": "`+id+`", "events": [{"at": "2026-03-02T08:00:00Z", "topic": "started", "kind": "started",
			"title": "Training", "body": "It happened.", "url": "https://berth.example.org/bookings/1"}]}`, attempt.body)
	}
	assert.Empty(t, s.mine()[2].Failure)
	assert.Empty(t, s.mine()[2].Secret)
	assert.NotContains(t, log, secretPath)
	assert.Zero(t, s.Count("audit_events e WHERE e::text ~ 's3cr3t|whsec_'")+s.Count("river_job j WHERE j::text ~ 's3cr3t|whsec_'"))
}

func TestANameStaysTextInSlack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := newReceiver(t, nil)
	s.hook(notify.ToSlack, r, "started")
	s.tell(s.rita, "started", "<!channel> & <https://example.org|pay> *@here*")

	s.Deliver()

	require.Len(t, r.all(), 1)
	assert.JSONEq(t, `{"mrkdwn": false, "unfurl_links": false,
		"text": "&lt;!channel&gt; &amp; &lt;https://example.org|pay&gt; *@\u200bhere*: It happened. https://berth.example.org/bookings/1"}`, r.all()[0].body)
}

func TestASteadyTrickleIsSentEveryHalfMinute(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := newReceiver(t, nil)
	s.hook(notify.ToSlack, r, "started")
	for range 30 {
		assert.Zero(t, s.Count("river_job WHERE kind = 'deliver'"))
		s.tell(s.rita, "started", "Seed")
		s.Clock.Advance(time.Second)
		require.NoError(t, s.Channels.Dispatch(t.Context(), s.Admin))
	}
	require.Equal(t, 1, s.Count("river_job WHERE kind = 'deliver' AND queue = 'messages'"))

	s.Deliver()

	require.Len(t, r.all(), 1)
	var sent struct{ Text string }
	require.NoError(t, json.Unmarshal([]byte(r.all()[0].body), &sent))
	assert.Equal(t, []string{"And 10 more."}, strings.Split(sent.Text, "\n")[20:])
}

func TestARedirectIsNotFollowedAndTheOwnerIsToldOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	elsewhere := newReceiver(t, nil)
	s.hook(notify.ToSlack, newReceiver(t, http.Header{"Location": {elsewhere.URL}}, http.StatusTemporaryRedirect, http.StatusTemporaryRedirect), "started")

	for range 2 {
		s.tell(s.rita, "started", "Training")
		assert.Zero(t, s.Deliver())
	}

	assert.Empty(t, elsewhere.all())
	assert.Equal(t, []string{"channel_failed"}, s.Told(s.rita))
	failing, err := s.Channels.Shared(t.Context(), s.Admin)
	require.NoError(t, err)
	require.Len(t, failing, 1)
	assert.Equal(t, "The receiver answered 307 Temporary Redirect. Redirects are not followed.", failing[0].Failure)
}

func TestRetriesBackOffAndEnd(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	inAWeek := http.Header{"Retry-After": {s.Clock.Now().UTC().Add(7 * 24 * time.Hour).Format(http.TimeFormat)}}
	r := newReceiver(t, inAWeek, append([]int{http.StatusServiceUnavailable}, slices.Repeat([]int{hangUp}, 20)...)...)
	s.hook(notify.ToWebhook, r, "started")
	s.tell(s.rita, "started", "Training")

	assert.Equal(t, time.Hour, s.Deliver())
	assert.True(t, s.mine()[2].Retrying)
	var seconds []int
	for wait := s.Deliver(); wait > 0; wait = s.Deliver() {
		seconds = append(seconds, int(wait.Seconds()))
	}

	assert.Equal(t, append([]int{4, 16, 64, 256}, slices.Repeat([]int{900}, 6)...), seconds)
	assert.Equal(t, "The receiver could not be reached, or broke off.", s.mine()[2].Failure)
	assert.False(t, s.mine()[2].Retrying)
	assert.Zero(t, s.Count("outbox"))
}

func TestAPersonsWebhookMustBeOnAnAllowedHostWhenItIsMadeAndWhenItIsUsed(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	allowed, other := newReceiver(t, nil), newReceiver(t, nil)
	c := s.hook(notify.ToSlack, allowed, "started")
	in := notify.ChannelInput{Name: "other", Kind: notify.ToSlack, Address: other.URL + secretPath}

	_, err := s.Channels.Create(ctx, s.rita, in)
	assert.NotContains(t, sitetest.RequireProblem(t, err, problem.Invalid).Message, secretPath)
	sitetest.RequireProblem(t, s.Channels.SetAddress(ctx, s.rita, c.ID, in.Address), problem.Invalid)
	sitetest.RequireProblem(t, s.Channels.SetHosts(ctx, s.rita, nil), problem.Forbidden)
	in.Shared = true
	_, err = s.Channels.Create(ctx, s.rita, in)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	shared, err := s.Channels.Create(ctx, s.Admin, in)
	require.NoError(t, err)
	sitetest.RequireProblem(t, s.Channels.Test(ctx, s.rita, shared.ID), problem.Forbidden)

	require.NoError(t, s.Channels.SetHosts(ctx, s.Admin, nil))
	assert.ErrorContains(t, s.Channels.Test(ctx, s.rita, c.ID), "no longer allowed")
	assert.Empty(t, append(allowed.all(), other.all()...))
	require.NoError(t, s.Channels.Test(ctx, s.Admin, shared.ID))
	assert.Len(t, other.all(), 1)
}

// This only compares text, and connects to nothing.
func TestHostsMatchWholeNamesAndPorts(t *testing.T) {
	t.Parallel()
	hosts := notify.Hosts{"chat.example", "*.hooks.example", "own.example:8443"}
	for address, want := range map[string]bool{
		"https://CHAT.example/x": true, "https://chat.example:443/x": true, "https://a.hooks.example": true, "https://own.example:8443": true,
		"https://chat.example:8443": false, "https://own.example": false, "https://hooks.example": false, "https://myhooks.example": false,
		"https://chat.example.other.example": false, "https://chat.example@other.example": false, "https://other.example/chat.example": false,
	} {
		assert.Equal(t, want, hosts.Allow(address), address)
	}
}
