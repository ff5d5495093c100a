package pages_test

import (
	"bytes"
	"html"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/handlers/pages"
	"github.com/berth-gpu/berth/internal/app/demo/idp"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/site/auth"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// markup is text that must never become elements or attributes.
const markup = `"><img src=x onerror=alert(1)>`

var personas = []idp.Persona{
	{Subject: "rita", Name: "Rita", Groups: []string{"vision"}},
	{Subject: "leo", Name: "Leo", Groups: []string{"vision", "vision-leads"}},
	{Subject: "omar", Name: "Omar", Groups: []string{"language"}},
	{Subject: "ada", Name: "Ada", Groups: []string{"admins"}},
	{Subject: "finn", Name: "Finn", Groups: []string{"finance"}},
	{Subject: "nia", Name: "Nia"},
	{Subject: "mark", Name: markup, Groups: []string{"vision-leads", "admins"}},
}

// portal is the pages of a site, served over HTTP, with an identity provider.
type portal struct {
	*sitetest.Site
	t      *testing.T
	server *httptest.Server
	log    bytes.Buffer
}

// newPortal has the basic organisation, and a node of four H100s.
func newPortal(t *testing.T) (*portal, *sitetest.Node) {
	t.Helper()
	p := emptyPortal(t, "http")
	p.Apply(sitetest.Basic)
	return p, p.Node("n1", 4)
}

func emptyPortal(t *testing.T, scheme string) *portal {
	t.Helper()
	p := &portal{t: t, server: httptest.NewUnstartedServer(nil)}
	public := scheme + "://" + p.server.Listener.Addr().String()

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	provider, err := idp.New(listener, idp.Config{ClientID: "berth", ClientSecret: "secret", RedirectURI: public + auth.CallbackPath, Personas: personas})
	require.NoError(t, err)
	go func() { _ = provider.Serve(t.Context()) }()

	p.Site = sitetest.WithSignIn(t, auth.Config{
		PublicURL: public, Issuer: provider.Issuer(), ClientID: "berth", ClientSecret: "secret", AdminGroups: []string{"admins"}, AuditorGroups: []string{"finance"},
	})
	p.server.Config.Handler = pages.New(p.All, pages.Config{PublicURL: public, Simulated: true, Log: slog.New(slog.NewTextHandler(&p.log, nil))})
	if scheme == "https" {
		p.server.StartTLS()
	} else {
		p.server.Start()
	}
	t.Cleanup(p.server.Close)
	return p
}

// all lists the site's bookings, newest first.
func (p *portal) all() []booking.Booking {
	p.t.Helper()
	bookings, _, err := p.Bookings.List(p.t.Context(), p.Admin, booking.Filter{}, 0, 100)
	require.NoError(p.t, err)
	return bookings
}

// visitor is a browser without scripts.
type visitor struct {
	*portal
	client http.Client
}

func (p *portal) stranger() *visitor {
	p.t.Helper()
	jar, err := cookiejar.New(nil)
	require.NoError(p.t, err)
	return &visitor{portal: p, client: http.Client{Jar: jar, Transport: p.server.Client().Transport}}
}

// as is a visitor who has signed in as a persona.
func (p *portal) as(subject string) *visitor {
	p.t.Helper()
	v := p.stranger()
	require.Equal(p.t, http.StatusOK, v.signIn(v.get("/"), subject).Status)
	return v
}

func (v *visitor) signIn(signInPage page, subject string) page {
	v.t.Helper()
	chooser := v.get(signInPage.find(`href="([^"]*/auth/start[^"]*)"`))
	return v.post(chooser.URL.String(), url.Values{"persona": {subject}})
}

func (v *visitor) get(target string) page {
	v.t.Helper()
	return v.send(http.MethodGet, target, nil, http.Header{})
}

func (v *visitor) post(target string, form url.Values) page {
	v.t.Helper()
	return v.send(http.MethodPost, target, strings.NewReader(form.Encode()), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
}

func (v *visitor) send(method, target string, body io.Reader, header http.Header) page {
	v.t.Helper()
	if strings.HasPrefix(target, "/") {
		target = v.server.URL + target
	}
	request, err := http.NewRequestWithContext(v.t.Context(), method, target, body)
	require.NoError(v.t, err)
	request.Header = header
	response, err := v.client.Do(request)
	require.NoError(v.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(v.t, err)

	got := page{t: v.t, Status: response.StatusCode, URL: response.Request.URL, Header: response.Header, HTML: string(content)}
	got.Text = strings.Join(strings.Fields(html.UnescapeString(withoutTags(got.HTML))), " ")
	for hop := response; hop != nil; hop = hop.Request.Response {
		got.Cookies = append(got.Cookies, hop.Cookies()...)
	}
	return got
}

// withoutTags has a space for each tag. Under the race detector, a pattern would take longer than the portal does.
func withoutTags(markup string) string {
	var text strings.Builder
	for markup != "" {
		before, tag, _ := strings.Cut(markup, "<")
		text.WriteString(before)
		text.WriteByte(' ')
		_, markup, _ = strings.Cut(tag, ">")
	}
	return text.String()
}

// page is where a request ended up.
type page struct {
	t          *testing.T
	Status     int
	URL        *url.URL
	Header     http.Header
	HTML, Text string
	// Cookies are all that were set on the way.
	Cookies []*http.Cookie
}

// find returns the first group of a pattern that the HTML must match.
func (p page) find(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.HTML)
	require.NotNil(p.t, match, "no %s in the page that says: %s", pattern, p.Text)
	return html.UnescapeString(match[1])
}

// value is what a text field holds.
func (p page) value(name string) string {
	p.t.Helper()
	return p.find(`<input class="input"[^>]* value="([^"]*)"[^>]* name="` + name + `"`)
}

// errorOf is the message under a field.
func (p page) errorOf(name string) string {
	p.t.Helper()
	return p.find(`id="` + name + `-note" class="error"[^>]*>([^<]*)<`)
}

// hidden returns the hidden fields of each form that posts to action.
func (p page) hidden(action string) (forms []url.Values) {
	for _, form := range regexp.MustCompile(`(?s)<form[^>]* action="`+regexp.QuoteMeta(action)+`".*?</form>`).FindAllString(p.HTML, -1) {
		values := url.Values{}
		for _, input := range regexp.MustCompile(`type="hidden" name="([^"]*)" value="([^"]*)"`).FindAllStringSubmatch(form, -1) {
			values.Set(input[1], html.UnescapeString(input[2]))
		}
		forms = append(forms, values)
	}
	return forms
}

// with sets fields, given as names and values in turn.
func with(form url.Values, pairs ...string) url.Values {
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func form(pairs ...string) url.Values { return with(url.Values{}, pairs...) }

// request is a good booking form, but for the fields given.
func request(pairs ...string) url.Values {
	return with(form("team", "vision", "pool", "h100", "gpus", "2", "duration", "2h", "when", "asap", "start", "", "name", ""), pairs...)
}
