package web_test

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/demo/idp"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/web"
)

var personas = []idp.Persona{
	{Subject: "member", Name: "Rita", Email: "rita@example.org", PreferredUsername: "rita", Groups: []string{"vision"}},
	{Subject: "outsider", Name: "Omar", Email: "omar@example.org", Groups: []string{"language", "language-leads"}},
	{Subject: "lead", Name: "Leo", Email: "leo@example.org", Groups: []string{"vision-leads"}},
	{Subject: "auditor", Name: "Finn", Email: "finn@example.org", Groups: []string{"finance"}},
	{Subject: "admin", Name: "Ada", Email: "ada@example.org", Groups: []string{"admins"}},
}

// caller has a browser's cookies for the pages, and a token, which it sends everywhere.
type caller struct {
	access.Actor
	name, token string
	client      *http.Client
}

// site is the whole portal over HTTP, with a caller of every kind, and one of everything that a route can name.
type site struct {
	*sitetest.Site
	t       *testing.T
	server  *httptest.Server
	node    *sitetest.Node
	callers map[string]*caller
	// fill puts in the names that the table of routes has in capitals.
	fill *strings.Replacer
	log  bytes.Buffer
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := serveSite(t, func(signIn auth.Config) *sitetest.Site {
		return sitetest.WithSignIn(t, signIn, sitetest.Basic, "idle_policies: [{action: reclaim, after: 5m, grace: 1d}]", "approval_rules: [{name: long, longer_than: 20d}]")
	})
	s.node = s.Node("n1", 5)
	s.addCallers()
	s.addThings()
	return s
}

// serveSite puts a portal and an identity provider in front of the site that open makes.
func serveSite(t *testing.T, open func(auth.Config) *sitetest.Site) *site {
	t.Helper()
	s := &site{t: t, server: httptest.NewUnstartedServer(nil), callers: map[string]*caller{}}
	public := "http://" + s.server.Listener.Addr().String()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	provider, err := idp.New(listener, idp.Config{ClientID: "berth", ClientSecret: clientSecret, RedirectURI: public + auth.CallbackPath, Personas: personas})
	require.NoError(t, err)
	go func() { _ = provider.Serve(t.Context()) }()

	s.Site = open(auth.Config{
		PublicURL: public, Issuer: provider.Issuer(), ClientID: "berth", ClientSecret: clientSecret,
		UnixClaim: "preferred_username", AdminGroups: []string{"admins"}, AuditorGroups: []string{"finance"},
	})
	log := slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s.server.Config.Handler, err = web.New(s.All, web.Config{PublicURL: public, Log: log})
	require.NoError(t, err)
	s.server.Start()
	t.Cleanup(s.server.Close)
	return s
}

const clientSecret = "the-secret-of-the-client"

func (s *site) addCallers() {
	ctx := s.t.Context()
	account, err := s.Auth.CreateServiceAccount(ctx, s.Admin, auth.ServiceAccountInput{Name: "ci", Team: "vision"})
	require.NoError(s.t, err)
	join, err := s.Auth.CreateJoinToken(ctx, s.Admin, auth.JoinTokenInput{})
	require.NoError(s.t, err)
	for name, token := range map[string]string{"anonymous": "", "account": account.Token, "node": s.node.Token, "join": join.Token} {
		s.callers[name] = &caller{name: name, token: token, client: &http.Client{}}
	}
	for _, persona := range personas {
		s.callers[persona.Subject] = s.signIn(persona.Subject)
	}
	// From here on a redirect is an answer, and tells whether a page has sent its caller to sign in.
	for _, c := range s.callers {
		c.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
}

// signIn goes through the provider, and then gets a token as a terminal does.
func (s *site) signIn(subject string) *caller {
	ctx := s.t.Context()
	jar, err := cookiejar.New(nil)
	require.NoError(s.t, err)
	c := &caller{name: subject, client: &http.Client{Jar: jar}}
	s.send(c, http.MethodPost, s.send(c, http.MethodGet, "/auth/start", "").url.String(), "persona="+subject)

	login, err := s.Auth.BeginTerminalLogin(ctx, "laptop")
	require.NoError(s.t, err)
	s.send(c, http.MethodPost, auth.TerminalPath, url.Values{"code": {login.Code}, "answer": {"approve"}}.Encode())
	token, err := s.Auth.CollectToken(ctx, login.Secret)
	require.NoError(s.t, err)
	c.token = token.Token
	c.Actor, err = s.Auth.FromBearer(ctx, c.token)
	require.NoError(s.t, err)
	return c
}

// addThings leaves booking 1 of the member's running, 2 of the outsider's running, 3 of the member's waiting,
// 4 of hers idle, a series, and a request for approval.
// There are findings of an intruder on booking 1, of that idleness, and of the member's unbooked use.
func (s *site) addThings() {
	ctx, member := s.t.Context(), s.callers["member"].Actor
	s.node.Start(0, "root")
	s.Pass(time.Minute)
	s.Book(member, booking.Input{GPUs: 2, Duration: "8h", Wish: schedule.Wish{GPUUUIDs: []string{"GPU-n1-0", "GPU-n1-1"}}})
	s.Pass(3 * time.Minute)
	s.Book(s.callers["outsider"].Actor, booking.Input{GPUs: 1, Duration: "8h", Wish: schedule.Wish{GPUUUIDs: []string{"GPU-n1-2"}}})
	s.Book(member, booking.Input{GPUs: 5, Duration: "1h"})
	s.Book(member, booking.Input{GPUs: 1, Duration: "1h", Wish: schedule.Wish{GPUUUIDs: []string{"GPU-n1-4"}}})
	in := booking.Input{Team: "vision", Pool: "h100", GPUs: 1, Duration: "1h", Start: new(s.At("09:00").AddDate(0, 0, 2))}
	_, _, err := s.Bookings.CreateSeries(ctx, member, in, booking.Repeat{Every: "day", Until: "2026-03-05"}, "")
	require.NoError(s.t, err)
	s.Book(member, booking.Input{GPUs: 1, Duration: "30d", Start: new(s.At("09:00").AddDate(1, 0, 0))})
	s.node.Start(3, "rita")
	s.Pass(20 * time.Minute)
	s.Node("n2", 1)

	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	s.t.Cleanup(receiver.Close)
	hook := receiver.URL + hookSecret
	shared, err := s.Channels.Create(ctx, s.Admin, notify.ChannelInput{Shared: true, Name: "ops", Kind: "webhook", Address: hook})
	require.NoError(s.t, err)
	account, err := s.Auth.CreateServiceAccount(ctx, s.Admin, auth.ServiceAccountInput{Name: "spare", Team: "vision"})
	require.NoError(s.t, err)
	statement, err := s.Chargeback.Statement(ctx, s.Admin, "vision", "2026-03")
	require.NoError(s.t, err)
	s.fill = strings.NewReplacer("SPARE", fmt.Sprint(s.Person("spare", "vision").ID), "ACCOUNT", fmt.Sprint(account.ID), "SHARED", fmt.Sprint(shared.ID),
		"HOOK", hook, "LINE", statement.Lines[len(statement.Lines)-1].Key(),
		"INTRUDER", s.findingID("intruder"), "IDLE", s.findingID("idle", "no_show"), "UNBOOKED", s.findingID("unbooked"))
}

const hookSecret = "/hooks/a-secret-path"

func (s *site) findingID(kinds ...string) (id string) {
	s.t.Helper()
	require.NoError(s.t, s.DB.QueryRow(s.t.Context(), "SELECT id::text FROM findings WHERE kind = ANY ($1) AND closed_at IS NULL AND booking_id IS DISTINCT FROM 2 ORDER BY booking_id DESC LIMIT 1", kinds).Scan(&id), kinds)
	return id
}

type answer struct {
	status int
	url    *url.URL
	header http.Header
	body   string
}

func (s *site) send(c *caller, method, target, body string) answer {
	s.t.Helper()
	if strings.HasPrefix(target, "/") {
		target = s.server.URL + target
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, target, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// Under the race detector, compressing costs more than answering does. It has a test of its own.
	request.Header.Set("Accept-Encoding", "identity")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return answer{response.StatusCode, response.Request.URL, response.Header, string(content)}
}

var tags = regexp.MustCompile(`(?s)^.*<main|<[^>]*>`)

// String is the status, and the start of what the answer says.
func (a answer) String() string {
	return fmt.Sprintf("%d %.200s", a.status, strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(a.body, " "))), " "))
}

// route is a line of the table.
type route struct {
	audience, method, pattern, path, body string
}

var (
	tableLine = regexp.MustCompile(`(?m)^([a-z?]+) +([A-Z]+) (\S+) ?(.*)$`)
	pathPart  = regexp.MustCompile(`\{([a-z_*]+)(?:=([^}]*))?\}`)
	// usualParts fill in the parts of a path that the table gives no value for.
	usualParts = map[string]string{
		"id": "1", "name": "vision", "team": "vision", "pool": "h100", "node": "n1", "uuid": "GPU-n1-0", "month": "2026-03", "from": "2026-05-01", "line": "LINE",
	}
)

func (s *site) routes() (routes []route) {
	table, err := os.ReadFile("testdata/routes.txt")
	require.NoError(s.t, err)
	for _, line := range tableLine.FindAllStringSubmatch(string(table), -1) {
		pattern, _, _ := strings.Cut(strings.ReplaceAll(pathPart.ReplaceAllString(line[3], "{$1}"), "{*}", "*"), "?")
		path := pathPart.ReplaceAllStringFunc(line[3], func(part string) string {
			found := pathPart.FindStringSubmatch(part)
			if found[2] != "" {
				return found[2]
			}
			return usualParts[found[1]]
		})
		routes = append(routes, route{line[1], line[2], pattern, s.fill.Replace(path), s.fill.Replace(line[4])})
	}
	return routes
}

func (r route) String() string { return r.method + " " + r.pattern }
