package faults

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/testnet"
)

var (
	faultCount = flag.Int("faults", len(quickFaults), "how many faults to cause")
	seed       = flag.Uint64("seed", 1, "chooses the faults and the requests, though not how they interleave")
)

const portalCount, nodeCount, clientCount = 3, 8, 6

// fault breaks something, and returns when it is whole again.
type fault struct {
	name  string
	cause func(*cluster, *member)
}

// The first round is of the quick faults. Each later one has all, in another order.
var (
	quickFaults = []fault{
		{"portal killed", (*cluster).killPortal},
		{"Postgres killed", func(c *cluster, _ *member) { c.crashPostgres(syscall.SIGKILL) }},
		{"portal cut off from Postgres", func(_ *cluster, m *member) { m.back.Cut() }},
		{"commit lost", func(c *cluster, m *member) { c.spring(m.back, "commit\x00", false) }},
		{"answer to a commit lost", func(c *cluster, m *member) { c.spring(m.back, "commit\x00", true) }},
		{"answer to a client lost", func(c *cluster, m *member) { c.spring(m.front, "POST /api/v1/bookings ", true) }},
	}
	allFaults = append(slices.Clone(quickFaults),
		quickFaults[0],
		fault{"Postgres stopped at once", func(c *cluster, _ *member) { c.crashPostgres(syscall.SIGQUIT) }},
		fault{"clients cut off from a portal", func(_ *cluster, m *member) { m.front.Cut() }},
		fault{"Postgres silent to a portal", (*cluster).silence},
	)
)

// cluster is a site's processes, with a network between them that can be broken.
type cluster struct {
	t        *testing.T
	berth    string
	dir      string
	postgres *localpg.Server
	members  []*member
	// direct leads to Postgres for the test itself, wherever that listens after a crash.
	direct   *testnet.Proxy
	url      string
	database *change.DB
	features *features.All
	// skew moves the clock of features, which no portal shares.
	skew  atomic.Int64
	tally tally
}

// member is a portal. Its callers come through front, and it reaches Postgres through back.
type member struct {
	*process
	front, back *testnet.Proxy
	databaseURL string
}

func newCluster(t *testing.T, berth string) *cluster {
	c := &cluster{t: t, berth: berth, dir: dataDir(t)}
	c.startPostgres()
	t.Cleanup(func() { assert.NoError(t, c.postgres.Stop()) })
	c.direct, c.url = testnet.Before(t, c.postgres.URL())
	for range portalCount {
		m := &member{front: testnet.NewProxy(t, "")}
		m.back, m.databaseURL = testnet.Before(t, c.postgres.URL())
		c.startPortal(m)
		c.members = append(c.members, m)
	}
	var err error
	c.database, err = change.New(openDB(t, c.url).Pool, func() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) })
	require.NoError(t, err)
	c.features = features.New(c.database, auth.Config{BootstrapToken: sitetest.BootstrapToken}, notify.SMTP{})
	awaitRow(t, c.database, "pg_settings WHERE name IN ('fsync', 'synchronous_commit') HAVING bool_and(setting = 'on')")
	return c
}

func (c *cluster) startPostgres() {
	var err error
	c.postgres, err = localpg.Start(c.t.Context(), localpg.Options{Dir: c.dir, BinDir: os.Getenv("BERTH_POSTGRES_BIN"), NoDownload: true})
	require.NoError(c.t, err)
}

func (c *cluster) startPortal(m *member) {
	m.process = start(c.t, command(c.t, c.berth, "serve", "BERTH_DATABASE_URL="+m.databaseURL))
	m.front.Retarget(strings.TrimPrefix(m.url(c.t), "http://"))
	m.front.Set(testnet.Working)
}

func (c *cluster) killPortal(m *member) {
	m.end(c.t, syscall.SIGKILL)
	m.front.Set(testnet.Down)
	c.startPortal(m)
}

func (c *cluster) crashPostgres(signal syscall.Signal) {
	proxies := []*testnet.Proxy{c.direct}
	for _, m := range c.members {
		proxies = append(proxies, m.back)
	}
	crash(c.t, c.dir, signal)
	<-c.postgres.Ended()
	// Its port is free now, and another test's server may take it.
	for _, proxy := range proxies {
		proxy.Set(testnet.Down)
	}
	require.NoError(c.t, c.postgres.Stop())
	c.startPostgres()
	address, err := url.Parse(c.postgres.URL())
	require.NoError(c.t, err)
	for _, proxy := range proxies {
		proxy.Retarget(address.Host)
		proxy.Set(testnet.Working)
	}
	c.database.Reset()
}

// spring does it several times, since not every commit is a booking's.
func (c *cluster) spring(proxy *testnet.Proxy, text string, deliver bool) {
	for range 3 {
		select {
		case <-proxy.CutAt(text, deliver):
		case <-time.After(patience):
			require.FailNow(c.t, "nobody has sent "+text)
		}
	}
}

// silence leaves the portal's transactions open, with their locks, until it gives them up.
func (c *cluster) silence(m *member) {
	m.back.Set(testnet.Silent)
	awaitStatus(c.t, m.url(c.t)+"/readyz", http.StatusServiceUnavailable)
	m.back.Set(testnet.Working)
}

func (c *cluster) caller(token string, stream int) *caller {
	caller := &caller{tally: &c.tally, random: rand.New(rand.NewPCG(*seed, uint64(stream)))}
	for _, m := range c.members {
		caller.portals = append(caller.portals, connect(c.t, "http://"+m.front.Addr(), token))
	}
	return caller
}

// work starts the agents and the clients. The function that it returns lets them finish their calls.
func (c *cluster) work(agents []*agent) (finish func() []receipt) {
	ctx, stop := c.t.Context(), make(chan struct{})
	admin, err := c.features.Auth.FromBearer(ctx, sitetest.BootstrapToken)
	require.NoError(c.t, err)
	var working sync.WaitGroup
	receipts := make([][]receipt, clientCount)
	for i := range clientCount {
		name, team := fmt.Sprint("client", i), []string{"vision", "language"}[i%2]
		account, err := c.features.Auth.CreateServiceAccount(ctx, admin, auth.ServiceAccountInput{Name: name, Team: team})
		require.NoError(c.t, err)
		caller := c.caller(account.Token, 100+i)
		working.Go(func() { receipts[i] = caller.book(ctx, stop, name, team) })
	}
	for i, a := range agents {
		caller := c.caller(a.token, 200+i)
		working.Go(func() { a.run(ctx, stop, caller) })
	}
	working.Go(func() { c.hurrySweeps(ctx, stop) })
	return func() []receipt {
		close(stop)
		working.Wait()
		return slices.Concat(receipts...)
	}
}

// hurrySweeps has the portals sweep every second, so that faults meet sweeps too.
func (c *cluster) hurrySweeps(ctx context.Context, stop <-chan struct{}) {
	for rest(stop, time.Second) {
		// While Postgres is away, that round is left out.
		_ = c.database.Do(ctx, access.AsSystem(), "test.sweep", func(tx *change.Tx) (err error) {
			for _, sweep := range []ops.Sweep{ops.SweepPlans, ops.SweepSpans, ops.SweepFindings, ops.SweepCharges} {
				if err == nil {
					err = tx.Enqueue(ctx, task.Sweep{Name: sweep.Name}, time.Time{})
				}
			}
			return err
		})
	}
}

// awaitProgress waits until every portal is ready, and some more bookings are acknowledged.
func (c *cluster) awaitProgress(bookings int64) {
	for _, m := range c.members {
		awaitStatus(c.t, m.url(c.t)+"/readyz", http.StatusOK)
	}
	goal := c.tally.booked.Load() + bookings
	require.Eventually(c.t, func() bool { return c.tally.booked.Load() >= goal }, patience, glance, "bookings have stopped")
}

func nothingIsLost(t *testing.T, berth string) {
	c := newCluster(t, berth)
	_, agents := furnish(t, c.members[0].url(t), nodeCount)
	agents[0].withheld = agents[0].reportedTo.Add(time.Second)
	began, finish := time.Now(), c.work(agents)

	random, caused := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
	deck := slices.Clone(quickFaults)
	for i := range *faultCount {
		if len(deck) == 0 {
			deck = slices.Clone(allFaults)
			t.Logf("%d faults, %d bookings, %d violations", i, c.tally.booked.Load(), c.tally.found())
			c.verify(fmt.Sprintf("under way, after %d faults", i))
		}
		c.awaitProgress(5 + random.Int64N(10))
		n := random.IntN(len(deck))
		deck[n].cause(c, c.members[random.IntN(portalCount)])
		caused[deck[n].name]++
		deck = slices.Delete(deck, n, n+1)
	}
	c.awaitProgress(10)
	receipts := finish()
	took := time.Since(began).Round(time.Second)
	awaitRow(t, c.database, "charges") // The portals' own jobs have posted some.
	for _, m := range c.members {
		assert.Zero(t, m.end(t, syscall.SIGTERM))
	}

	c.verify("as the portals left it")
	c.checkBookings(receipts)
	c.settle()
	c.checkReports(agents)
	v := c.verify("after the last sweeps")
	assert.Zero(t, v.DirtyGPUs+v.DirtyDays, "all of it was checked")

	summary := fmt.Sprintf("seed %d: %d faults in %s\n", *seed, *faultCount, took)
	for _, name := range slices.Sorted(maps.Keys(caused)) {
		summary += fmt.Sprintf("%5d  %s\n", caused[name], name)
	}
	t.Logf("%sacknowledged: %d bookings, %d edits, %d releases, %d reports\nrefused: %d\nretries: %d\nverified: %d runs, %d spans, %d charges\nviolations: %d",
		summary, c.tally.booked.Load(), c.tally.edited.Load(), c.tally.released.Load(), c.tally.reported.Load(),
		c.tally.refused.Load(), c.tally.retries.Load(), v.Runs, v.Spans, v.Charges, len(c.tally.violations))
	assert.Empty(t, c.tally.violations)
	assert.Positive(t, c.tally.retries.Load(), "the faults have met no call")
}
