package notify_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/jobs"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const portalURL, secretPath = "https://berth.example.org", "/hooks/s3cr3t"

type site struct {
	*sitetest.Site
	t    *testing.T
	rita access.Actor
}

func newSite(t *testing.T) site {
	t.Helper()
	s := sitetest.New(t, sitetest.Basic)
	s.Channels = notify.NewChannels(s.DB, portalURL, notify.SMTP{})
	return site{s, t, s.Person("rita", "vision")}
}

func (s site) tell(who access.Actor, kind, title string) {
	s.t.Helper()
	require.NoError(s.t, s.DB.Do(s.t.Context(), access.AsSystem(), "test.tell", func(tx *change.Tx) error {
		return notify.Send(s.t.Context(), tx, who.ID, notify.Message{At: tx.Now(), Kind: kind, Title: title, Body: "It happened.", Link: "/bookings/1"})
	}))
}

// hook gives rita a webhook on the receiver, whose host it allows.
func (s site) hook(kind notify.ChannelKind, r *receiver, topics ...string) notify.Channel {
	s.t.Helper()
	require.NoError(s.t, s.Channels.SetHosts(s.t.Context(), s.Admin, []string{r.Listener.Addr().String()}))
	c, err := s.Channels.Create(s.t.Context(), s.rita, notify.ChannelInput{Name: "hook", Kind: kind, Address: r.URL + secretPath, Topics: &topics})
	require.NoError(s.t, err)
	return c
}

func (s site) mine() []notify.Channel {
	s.t.Helper()
	channels, err := s.Channels.Mine(s.t.Context(), s.rita)
	require.NoError(s.t, err)
	return channels
}

// throughRiver runs the portal's workers until nothing waits, and returns their log.
func (s site) throughRiver() string {
	s.t.Helper()
	s.Clock.Advance(5 * time.Second)
	var log bytes.Buffer
	client, err := jobs.NewClient(s.DB.Pool, s.All, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	require.NoError(s.t, err)
	ctx := context.WithoutCancel(s.t.Context())
	require.NoError(s.t, client.Start(ctx))
	assert.Eventually(s.t, func() bool { return s.Count("outbox") == 0 }, time.Minute, 50*time.Millisecond)
	require.NoError(s.t, client.Stop(ctx))
	return log.String()
}

// log is what a server has been sent.
type log[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *log[T]) add(item T) (before int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
	return len(l.items) - 1
}

func (l *log[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

type request struct {
	at     time.Time
	header http.Header
	body   string
}

type receiver struct {
	*httptest.Server
	log[request]
}

// hangUp is a status for a receiver that gives no answer.
const hangUp = 0

// newReceiver answers with the statuses in turn, and from then on with 200.
func newReceiver(t *testing.T, header http.Header, statuses ...int) *receiver {
	t.Helper()
	r := new(receiver)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		body, err := io.ReadAll(in.Body)
		assert.NoError(t, err)
		if n := r.add(request{time.Now(), in.Header, string(body)}); n < len(statuses) {
			if statuses[n] == hangUp {
				panic(http.ErrAbortHandler)
			}
			for name := range header {
				w.Header().Set(name, header.Get(name))
			}
			http.Error(w, "nothing at "+secretPath, statuses[n])
		}
	}))
	t.Cleanup(r.Close)
	return r
}
