package web_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/backup"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/released"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/jobs"
)

// reworked names the tables whose rows a migration since the first release has added to, removed or moved, and why.
var reworked = map[string]string{}

// releasedSite is what a release made of the simulated site whose backup lies beside it.
type releasedSite struct {
	// Tokens are worth nothing outside that backup.
	PersonToken, NodeToken string
	// Readable are the pages and routes that showed an admin something.
	Readable []string
	// Answers are those of the routes that tell stored facts.
	Answers map[string]json.RawMessage
}

var (
	storedFacts = regexp.MustCompile(`^/api/v1/(bookings(/\d+(/events|/work|/history)?)?|series/.*|nodes|(nodes|gpus)/.*/history|classes|accounting|findings|maintenance|settings|pools/.*|` +
		`idle-policies|statements/.*|disputes|periods/.*|teams.*|budgets|channels|service-accounts.*|issuers|audit|approval.*|deployments|experiments)(\?|$)`)
	bootstrap = &caller{token: sitetest.BootstrapToken, client: &http.Client{}}
)

func TestReleasedDatabasesMigrateAndAreReadWhole(t *testing.T) {
	t.Parallel()
	if released.Recording() {
		recordSite(t)
	}
	released.Each(t, func(t *testing.T, read func(string) []byte) {
		var then releasedSite
		require.NoError(t, json.Unmarshal(read("site.json"), &then))
		s := restoreSite(t, read("site.backup"))

		for path, want := range then.Answers {
			var was, is any
			require.NoError(t, json.Unmarshal(want, &was))
			require.NoError(t, json.Unmarshal(s.facts(path), &is))
			assert.Empty(t, differences(path, was, is))
		}
		admin := s.signIn("admin")
		for _, path := range then.Readable {
			got := s.send(admin, http.MethodGet, path, "")
			assert.Equal(t, http.StatusOK, got.status, "%s: %s", path, got)
		}
		s.must(&caller{token: then.NodeToken, client: &http.Client{}}, `POST /agent/reports {"reports": []}`)
		s.must(&caller{token: then.PersonToken, client: &http.Client{}}, `POST /bookings {"team": "language", "pool": "h100", "gpus": 1, "duration": "1h"}`)
		s.Clock.Advance(time.Hour)
		s.sweepAll()
	})
}

func restoreSite(t *testing.T, file []byte) *site {
	t.Helper()
	pool, err := db.Open(t.Context(), dbtest.EmptyURL(t))
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	restored, err := backup.Restore(t.Context(), pool, bytes.NewReader(file), false)
	const hint = "if a migration of a release that is not yet tagged has changed, run make release-fixtures"
	require.NoError(t, err, hint)
	require.Empty(t, restored.LeftOut, hint)
	for _, table := range restored.Tables {
		var rows int64
		if reworked[table.Name] == "" {
			require.NoError(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM ONLY "+pgx.Identifier{table.Name}.Sanitize()).Scan(&rows))
			assert.Equal(t, table.Rows, rows, "the rows of %s", table.Name)
		}
	}
	clock := dbtest.NewClock()
	clock.Advance(restored.MadeAt.Sub(clock.Now()))
	database, err := change.New(pool, clock.Now)
	require.NoError(t, err)
	return serveSite(t, func(signIn auth.Config) *sitetest.Site {
		signIn.BootstrapToken = sitetest.BootstrapToken
		return &sitetest.Site{All: features.New(database, signIn, notify.SMTP{}), DB: database, Clock: clock}
	})
}

// differences allows new fields, and nothing else.
func differences(path string, was, is any) (found []string) {
	switch was := was.(type) {
	case map[string]any:
		if is, ok := is.(map[string]any); ok {
			for name := range was {
				found = append(found, differences(path+" "+name, was[name], is[name])...)
			}
			return found
		}
	case []any:
		if is, ok := is.([]any); ok && len(is) == len(was) {
			for i := range was {
				found = append(found, differences(fmt.Sprint(path, " ", i), was[i], is[i])...)
			}
			return found
		}
	default:
		if was == is {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %.200v, and is %.200v", path, was, is)}
}

func (s *site) facts(path string) json.RawMessage {
	return []byte(strings.ReplaceAll(s.send(bootstrap, http.MethodGet, path, "").body, s.server.URL, "URL"))
}

// must sends the API a request such as `POST /teams {"name": "a"}`.
func (s *site) must(c *caller, request string) {
	s.t.Helper()
	parts := strings.SplitN(request+" ", " ", 3)
	got := s.send(c, parts[0], api.Root+parts[1], strings.TrimSpace(parts[2]))
	assert.Less(s.t, got.status, http.StatusMultipleChoices, "%s: %s", request, got)
}

// sweepAll runs no job, and so sends no message.
func (s *site) sweepAll() {
	for _, sweep := range ops.Sweeps {
		assert.NoError(s.t, jobs.Sweep(s.t.Context(), s.All, sweep.Name))
	}
}

func recordSite(t *testing.T) {
	t.Helper()
	s := newSite(t)
	s.useEverything()
	admin := s.signIn("admin")
	then := releasedSite{PersonToken: s.signIn("outsider").token, NodeToken: s.node.Token, Answers: map[string]json.RawMessage{}}
	for _, r := range s.routes() {
		// The table names what does not exist, for the sake of routes that would remove it.
		path := strings.ReplaceAll(r.path, "/999", "/1")
		if r.method == http.MethodGet && r.audience != "public" && s.send(admin, r.method, path, "").status == http.StatusOK {
			then.Readable = append(then.Readable, path)
		}
	}
	for _, path := range then.Readable {
		if storedFacts.MatchString(path) {
			then.Answers[path] = s.facts(path)
		}
	}
	var file bytes.Buffer
	made, err := backup.Write(t.Context(), s.DB.Pool, &file, "simulated", s.Clock.Now())
	require.NoError(t, err)
	require.Less(t, file.Len(), 300_000)
	text, err := json.MarshalIndent(then, "", " ")
	require.NoError(t, err)
	released.Record(t, "site.backup", file.Bytes())
	released.Record(t, "site.json", append(text, '\n'))

	var empty []string
	for _, table := range made.Tables {
		if table.Rows == 0 && table.PartitionBy == "" {
			empty = append(empty, table.Name)
		}
	}
	t.Logf("%d rows in %d tables; without rows: %s", made.Rows(), len(made.Tables), strings.Join(empty, " "))
}

// useEverything makes each change of the table of routes that removes nothing, and those that the table lacks. Then it closes the month.
func (s *site) useEverything() {
	admin, lead, member := s.callers["admin"], s.callers["lead"], s.callers["member"]
	removes := regexp.MustCompile(`/(release|cancel|replace|outcome|token|reject|withdraw|answer)$`)
	for _, r := range s.routes() {
		who := slices.IndexFunc([]*caller{member, lead, admin}, func(c *caller) bool { return r.admits(c.name) })
		if who >= 0 && strings.HasPrefix(r.path, api.Root) && r.method != http.MethodGet && r.method != http.MethodDelete && !removes.MatchString(r.path) {
			s.send([]*caller{member, lead, admin}[who], r.method, r.path, r.body)
		}
	}
	s.must(s.callers["account"], "GET /me")
	s.must(member, `PUT /data-nodes {"data_nodes": ["n1"]}`)
	s.must(lead, `POST /service-accounts/`+s.fill.Replace("ACCOUNT")+`/trusts {"issuer": "github", "audience": "berth", "claims": {"repository_id": "1", "ref": "refs/heads/main"}}`)
	s.Apply(moreOrganisation)
	s.ImportMonths(2, 2, 3, 3, 3, 4, 4, 4)
	s.Pass(3 * time.Hour)
	s.sweepAll()

	s.Clock.Advance(s.At("08:00").AddDate(0, 1, 0).Sub(s.Clock.Now()))
	s.Pass(time.Minute)
	s.sweepAll()
	s.must(bootstrap, `POST /disputes/1/answer {"answer": "It is right"}`)
	s.must(bootstrap, "POST /periods/2026-03/close")
	s.must(bootstrap, `POST /saved-forecasts {"pool": "h100", "name": "spring"}`)
	s.must(bootstrap, `POST /what-ifs {"pool": "h100", "from": "2025-07-01", "until": "2026-03-03"}`)
	s.workAMorning()
}

// workAMorning leaves readings both old enough to be packed and fresh, and what lasts only minutes.
func (s *site) workAMorning() {
	s.must(s.signIn("member"), `POST /bookings {"team": "vision", "pool": "h100", "gpus": 2, "duration": "3h5m"}`)
	s.must(s.signIn("lead"), `POST /bookings {"team": "vision", "pool": "h100", "gpus": 1, "duration": "8h", "class": "spot"}`)
	for i := range 4 {
		s.node.Stop(i)
		s.node.Start(i, "rita")
		s.node.GPUs[i].EnergyJ = new(250_000.0)
	}
	s.node.GPUs[4].Health, s.node.GPUs[4].Fault = wire.HealthFailed, "Xid 79"
	report := func(after time.Duration) {
		s.Clock.Advance(after)
		report := s.node.Covering(s.Clock.Now().Add(-after), s.Clock.Now())
		report.Host = &wire.Host{CPUPercent: new(40.0)}
		report.Actions = []wire.Action{{At: report.To, OrderID: "tell", BookingID: "1", Done: true}}
		_, err := s.node.Send(report)
		require.NoError(s.t, err)
	}
	for range 9 {
		report(20 * time.Minute)
	}
	s.sweepAll()
	report(time.Minute)
	stranger := &caller{client: &http.Client{}}
	s.send(stranger, http.MethodGet, "/auth/start", "")
	s.must(stranger, `POST /logins {"name": "laptop"}`)
}

const moreOrganisation = `
pools:
  - {name: desks, teams: [vision], classes: [standard], costs: {purchase_price: "2000", lifetime_years: "4"}}
classes: [{name: urgent, teams: [vision]}]
teams:
  - name: language
    monthly_budget: "50"
    budgets: [{amount: "900", project: atlas, from: 2026-03-01, until: 2026-12-31}]
    projects: [{name: atlas}]
    quotas: [{pool: h100, gpus: 4, borrow_limit: 2, boosts: [{gpus: 1, from: 2026-03-01, until: 2026-05-15}]}]
`
