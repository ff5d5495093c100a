package elastic_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/planning/elastic"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/notify"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

type site struct {
	*sitetest.Site
	t     *testing.T
	rita  access.Actor
	nodes map[string]*sitetest.Node
}

// newSite has nodes of four GPUs, n1 the oldest, in a pool with a lead time of 5 minutes and a cool-down of 10.
func newSite(t *testing.T, nodes int, bounds string) site {
	t.Helper()
	s := site{Site: sitetest.New(t, sitetest.Basic), t: t, nodes: map[string]*sitetest.Node{}}
	for i := range nodes {
		name := fmt.Sprint("n", i+1)
		s.nodes[name] = s.Node(name, 4)
	}
	s.rita = s.Person("rita", "vision")
	s.Apply(`pools: [{name: h100, elastic: {` + bounds + `, lead_time: 5m, cool_down: 10m}}]`)
	return s
}

func (s site) after(d time.Duration) elastic.Pool {
	s.t.Helper()
	s.Pass(d)
	require.NoError(s.t, s.Elastic.Review(s.t.Context(), access.AsSystem()))
	pool, err := s.Elastic.Pool(s.t.Context(), s.rita, "h100")
	require.NoError(s.t, err)
	return pool
}

func (s site) book(gpus int, duration string) booking.Booking {
	s.t.Helper()
	return s.Book(s.rita, booking.Input{GPUs: gpus, Duration: duration})
}

func TestOnlyWaitsThatMoreNodesWouldEndAskForThem(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		quota, first string
		second       booking.Input
		age          time.Duration
		wanted       int
	}{
		"a full pool":                {"99", "2h", booking.Input{}, time.Minute, 3},
		"a quota that allows one":    {"8", "2h", booking.Input{}, time.Minute, 2},
		"a full quota":               {"4", "2h", booking.Input{}, time.Minute, 1},
		"borrowers beyond the quota": {"4", "2h", booking.Input{Interruptible: true}, time.Minute, 1},
		"spot work":                  {"99", "2h", booking.Input{Class: "spot"}, time.Minute, 1},
		"a wait of seconds":          {"99", "2h", booking.Input{}, 30 * time.Second, 1},
		"one starts before a node":   {"99", "5m", booking.Input{}, time.Minute, 2},
		"no early start":             {"99", "2h", booking.Input{StartEarly: "never"}, time.Minute, 1},
		"a wish for the busy node":   {"99", "2h", booking.Input{Wish: schedule.Wish{Nodes: []string{"n1"}}}, time.Minute, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 1, "max_nodes: 9")
			s.Apply(`teams: [{name: vision, quotas: [{pool: h100, gpus: ` + c.quota + `}]}]`)
			s.book(4, c.first)
			c.second.GPUs, c.second.Duration = 4, "1h"
			s.Book(s.rita, c.second)
			s.Book(s.rita, c.second)
			pool := s.after(c.age)
			assert.Equal(t, c.wanted, pool.Wanted)
			assert.Equal(t, []int{2, c.wanted - 1}, []int{pool.Demand.Waiting, pool.Demand.Counted})
		})
	}
}

func TestTheReserveComesOnTopWithinTheMaximum(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, "max_nodes: 3, warm_reserve: 1")
	s.Book(s.rita, booking.Input{GPUs: 4, Duration: "2h", Start: s.At("08:30")})
	assert.Equal(t, 1, s.after(24*time.Minute).Wanted)
	assert.Equal(t, 2, s.after(time.Minute).Wanted, "the promise is within the lead time")
	for range 3 {
		s.book(4, "1h")
	}
	pool := s.after(time.Minute)
	assert.Equal(t, []int{4, 3}, []int{pool.Demand.Needed(), pool.Wanted})
}

func TestDemandWithinTheCoolDownBeginsItAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, "min_nodes: 1, max_nodes: 2")
	s.after(8 * time.Minute)
	s.book(8, "2m")
	s.after(time.Minute)
	s.after(time.Minute)
	assert.Equal(t, 2, s.after(9*time.Minute).Wanted)
	assert.Equal(t, []string{"n2"}, s.after(time.Minute).Named(elastic.Removable))
}

func TestADrainMovesAPromiseThatCanMoveAndSparesANodeWithOneThatCannot(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3, "max_nodes: 3")
	free := s.Book(s.rita, booking.Input{GPUs: 4, Duration: "1h", Start: s.At("12:00")})
	s.Book(s.rita, booking.Input{GPUs: 4, Duration: "1h", Start: s.At("14:00"), Wish: schedule.Wish{Nodes: []string{"n3"}}})
	require.Contains(t, sitetest.UUIDs(free), "GPU-n1-0")

	pool := s.after(10 * time.Minute)
	assert.Zero(t, pool.Wanted)
	assert.Equal(t, []string{"n2", "n1"}, pool.Named(elastic.Removable))
	free = s.Reload(free)
	assert.Contains(t, sitetest.UUIDs(free), "GPU-n3-0")
	assert.WithinDuration(t, *s.At("12:00"), *free.PromisedStart, 0)
	sitetest.RequireProblem(t, s.Elastic.Remove(t.Context(), s.Admin, "h100", "n3"), problem.Conflict)
}

func TestANodeIsOfferedOnlyOnceItsBorrowerAndItsProcessesHaveGone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, "max_nodes: 1")
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "30m", Class: "spot"})
	s.nodes["n1"].Run(0, "rita", 90)
	assert.Equal(t, elastic.Draining, s.after(10 * time.Minute).Nodes[0].State)
	assert.Equal(t, elastic.Draining, s.after(25 * time.Minute).Nodes[0].State)
	s.nodes["n1"].Stop(0)
	assert.Equal(t, elastic.Removable, s.after(time.Minute).Nodes[0].State)
	assert.Zero(t, s.Count("booking_events WHERE kind = 'interrupted'"))
}

func TestReturningDemandUndoesADrainButNotOfANodeThatIsBeingStopped(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4, "min_nodes: 1, max_nodes: 4")
	require.Equal(t, []string{"n4", "n3", "n2"}, s.after(10*time.Minute).Named(elastic.Removable))
	require.NoError(t, s.Elastic.Remove(t.Context(), s.Admin, "h100", "n4"))
	for range 4 {
		s.book(4, "2h")
	}
	// An autoscaler that only reads has just stopped this one.
	s.nodes["n3"].Down = true
	assert.Equal(t, []string{"n3", "n2"}, s.after(time.Minute).Named(elastic.Recalled))
	sitetest.RequireProblem(t, s.Elastic.Remove(t.Context(), s.Admin, "h100", "n2"), problem.Conflict)

	assert.Equal(t, []string{"n2", "n1"}, s.after(time.Minute).Named(elastic.InService))
	assert.Equal(t, 2, s.Count("bookings WHERE state = 'active'"))
	pool := s.after(time.Minute)
	assert.Equal(t, []int{4, 2, 3}, []int{pool.Wanted, pool.Serving(), len(pool.Nodes)})
	assert.Equal(t, []string{"n4"}, pool.Named(elastic.Leaving))
	assert.Zero(t, s.Count("booking_events WHERE kind = 'promise_broken'")+s.Count("findings WHERE kind = 'silent_node'"))
}

func TestAnEmptyPoolWakesForARefusedRequestAndARetiredNodeMayReturn(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, "max_nodes: 2")
	s.after(10 * time.Minute)
	s.nodes["n1"].Down = true
	require.Empty(t, s.after(3*time.Minute).Nodes)
	s.after(time.Minute)
	system, err := s.Ops.System(t.Context(), s.Admin)
	require.NoError(t, err)
	assert.Empty(t, system.Silent)

	for _, gpus := range []int{6, 9} {
		_, err = s.Try(s.rita, booking.Input{GPUs: gpus, Duration: "1h"})
		require.Error(t, err)
	}
	assert.Equal(t, 2, s.after(time.Minute).Wanted, "for the one that the maximum can hold")
	s.nodes["n1"].Down = false
	assert.Equal(t, 1, s.after(time.Minute).Serving())
	assert.Equal(t, schedule.Active, s.book(4, "1h").State)
}

func TestANodeThatDiesUndrainedRaisesItsAlarmUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, "min_nodes: 2, max_nodes: 2")
	s.nodes["n2"].Down = true
	assert.Equal(t, 1, s.after(3*time.Minute).Serving())
	assert.Equal(t, 1, s.Count("findings WHERE kind = 'silent_node' AND closed_at IS NULL"))
	sitetest.RequireProblem(t, s.Elastic.Remove(t.Context(), s.rita, "h100", "n2"), problem.Forbidden)
	require.NoError(t, s.Elastic.Remove(t.Context(), s.Admin, "h100", "n2"))
	assert.Len(t, s.after(time.Minute).Nodes, 1)
	s.Sweep()
	assert.Zero(t, s.Count("findings WHERE closed_at IS NULL"))
}

func TestAPolicyIsExportedAndStoppingItUndoesTheDrains(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, "min_nodes: 1, max_nodes: 2")
	file, err := s.OrgFile.Export(t.Context(), s.Admin)
	require.NoError(t, err)
	assert.Contains(t, string(file), "elastic: {min_nodes: 1, max_nodes: 2, lead_time: 5m, cool_down: 10m}")
	changes, err := s.OrgFile.Apply(t.Context(), s.Admin, file, true)
	require.NoError(t, err)
	assert.Empty(t, changes)

	require.Len(t, s.after(10*time.Minute).Named(elastic.Removable), 1)
	require.NoError(t, s.Elastic.Stop(t.Context(), s.Admin, "h100"))
	assert.Equal(t, schedule.Active, s.book(8, "1h").State)
}

func TestAChangeGoesToTheWebhookSignedAndWithItsNumbers(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, "min_nodes: 1, max_nodes: 2")
	type delivery struct {
		header http.Header
		body   []byte
	}
	received := make(chan delivery, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- delivery{r.Header, body}
	}))
	defer receiver.Close()
	channel, err := s.Channels.Create(t.Context(), s.Admin, notify.ChannelInput{
		Shared: true, Name: "autoscaler", Kind: notify.ToWebhook, Address: receiver.URL, Topics: &[]string{"elastic"},
	})
	require.NoError(t, err)
	s.book(4, "2h")
	s.book(4, "2h")
	s.after(time.Minute)
	s.after(time.Minute)

	require.NoError(t, s.Channels.Dispatch(t.Context(), s.Admin))
	job := task.Deliver{ChannelID: channel.ID}
	require.NoError(t, s.DB.QueryRow(t.Context(), "SELECT batch FROM channels WHERE id = $1", channel.ID).Scan(&job.Batch))
	_, err = s.Channels.Deliver(t.Context(), s.Admin, job)
	require.NoError(t, err)
	require.Len(t, received, 1)
	got := <-received

	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(channel.Secret, "whsec_"))
	require.NoError(t, err)
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", got.header.Get("Webhook-Id"), got.header.Get("Webhook-Timestamp"), got.body)
	assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), got.header.Get("Webhook-Signature"))
	var payload struct {
		Events []struct{ Data wire.ElasticDecision }
	}
	require.NoError(t, json.Unmarshal(got.body, &payload))
	require.Len(t, payload.Events, 1, "a review that changes nothing says nothing")
	assert.Equal(t, wire.ElasticDecision{
		At: *s.At("08:01"), Pool: "h100", Was: 1, Wanted: 2, Serving: 1, Removable: []string{}, Moves: []wire.ElasticMove{},
		Demand: wire.ElasticDemand{Running: 1, ForQueue: 1, Waiting: 1, Counted: 1, CountedGPUs: 4, OldestWait: 60},
		Policy: wire.ElasticPolicy{Min: 1, Max: 2, LeadTime: "5m", CoolDown: "10m"},
	}, payload.Events[0].Data)
}
