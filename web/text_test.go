package web_test

import (
	"encoding/csv"
	"encoding/json"
	"html"
	"io"
	"maps"
	"mime"
	"mime/quotedprintable"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	ics "github.com/arran4/golang-ical"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/internal/booking"
)

const (
	// odd would be a formula in a spreadsheet, end an attribute or a cell, and make an element.
	odd = `=1+1;"',\<img src=x>`
	// broken would also add a header to a mail, and a property to a calendar.
	broken = odd + "\r\nBcc: eve@example.org\r\nX-Added:1"
)

// openAPI is as much of the document as names the fields of requests.
type openAPI struct {
	Paths map[string]map[string]struct {
		RequestBody struct {
			Content map[string]struct {
				Schema struct {
					Ref string `json:"$ref"`
				}
			}
		}
	}
	Components struct {
		Schemas map[string]struct {
			Properties map[string]struct{ Type json.RawMessage }
		}
	}
}

// variants are a route's body with text in one field at a time, by field. For the API,
// that is every string and list that it documents; for a page, every field that the table has.
func (d openAPI) variants(t *testing.T, r route, text string) map[string]string {
	t.Helper()
	bodies := map[string]string{}
	path, ofAPI := strings.CutPrefix(r.pattern, api.Root)
	if !ofAPI {
		form, err := url.ParseQuery(r.body)
		require.NoError(t, err)
		for field := range form {
			changed := maps.Clone(form)
			changed.Set(field, text)
			bodies[field] = changed.Encode()
		}
		return bodies
	}
	quoted, err := json.Marshal(text)
	require.NoError(t, err)
	schema := strings.TrimPrefix(d.Paths[path][strings.ToLower(r.method)].RequestBody.Content["application/json"].Schema.Ref, "#/components/schemas/")
	for field, property := range d.Components.Schemas[schema].Properties {
		body := map[string]json.RawMessage{}
		if r.body != "" {
			require.NoError(t, json.Unmarshal([]byte(r.body), &body), r)
		}
		if body[field] = quoted; strings.Contains(string(property.Type), "array") {
			body[field] = []byte("[" + string(quoted) + "]")
		}
		encoded, err := json.Marshal(body)
		require.NoError(t, err)
		bodies[field] = string(encoded)
	}
	return bodies
}

// putEverywhere sends text in every field, and lists the fields that took it.
func (s *site) putEverywhere(text string) (taken []string) {
	admin := s.callers["admin"]
	var document openAPI
	require.NoError(s.t, json.Unmarshal([]byte(s.send(admin, http.MethodGet, api.Root+"/openapi.json", "").body), &document))
	for _, r := range s.routes() {
		if r.method == http.MethodGet || !r.admits("admin") {
			continue
		}
		variants := document.variants(s.t, r, text)
		for _, field := range slices.Sorted(maps.Keys(variants)) {
			got := s.send(admin, r.method, r.path, variants[field])
			require.Less(s.t, got.status, http.StatusInternalServerError, "%s, %s: %s", r, field, got)
			s.assertPlain(got, r.String())
			if got.status < http.StatusBadRequest {
				taken = append(taken, r.String()+" "+field)
			}
		}
	}
	return taken
}

func (s *site) assertPlain(got answer, where string) {
	s.t.Helper()
	assert.Empty(s.t, got.header.Get("X-Added"), where)
	if strings.HasPrefix(got.header.Get("Content-Type"), "text/html") {
		assert.NotContains(s.t, got.body, "<img src=x", where)
		assert.NotContains(s.t, got.body, `1+1;"`, where)
	}
}

func TestMarkupFormulasQuotesAndLineBreaksStayTextEverywhere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	box, member := s.Mailbox(s.server.URL), s.callers["member"]
	s.node.Start(1, broken).Exe = broken
	s.node.GPUs[3].Fault = broken
	assert.NotContains(t, s.putEverywhere(broken), "POST /api/v1/bookings name", "a name is one line")
	assert.Subset(t, s.putEverywhere(odd), []string{
		"POST /book name", "POST /api/v1/bookings project", "PATCH /api/v1/bookings/{id} name", "POST /admin/teams cost_center",
		"POST /api/v1/maintenance reason", "POST /api/v1/service-accounts name", "POST /chargeback/{month}/{team}/lines/{line}/dispute reason",
	})
	s.Node("n4", 64)
	s.Book(member.Actor, booking.Input{GPUs: 1, Duration: "20m", Name: odd, Project: odd})
	s.PassTo("09:00")

	s.assertPagesPlain()
	s.assertSpreadsheetsPlain()
	s.assertCalendarPlain()
	s.Deliver()
	named := 0
	for _, m := range box.Messages() {
		subject, err := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
		require.NoError(t, err)
		body, err := io.ReadAll(quotedprintable.NewReader(m.Body))
		require.NoError(t, err)
		assert.Empty(t, m.Header.Get("Bcc")+m.Header.Get("X-Added"))
		assert.Contains(t, m.Header.Get("Content-Type"), "text/plain")
		named += strings.Count(subject+string(body), odd)
	}
	assert.Positive(t, named, "mails have the text as it was typed")
}

var pageLink = regexp.MustCompile(`href="(/[^"#]*)`)

// assertPagesPlain reads every page of the table, and each page without a query that those link to.
func (s *site) assertPagesPlain() {
	var queue, showing []string
	for _, r := range s.routes() {
		if r.method == http.MethodGet && r.admits("admin") && !strings.HasPrefix(r.path, "/auth/") {
			queue = append(queue, r.path)
		}
	}
	for i, listed := 0, len(queue); i < len(queue); i++ {
		got := s.send(s.callers["admin"], http.MethodGet, queue[i], "")
		require.Less(s.t, got.status, http.StatusInternalServerError, "%s: %s", queue[i], got)
		s.assertPlain(got, queue[i])
		if strings.Contains(html.UnescapeString(got.body), odd) {
			showing = append(showing, queue[i])
		}
		for _, link := range pageLink.FindAllStringSubmatch(got.body, -1) {
			if i < listed && !strings.Contains(link[1], "?") && !slices.Contains(queue, link[1]) {
				queue = append(queue, html.UnescapeString(link[1]))
			}
		}
	}
	assert.Subset(s.t, showing, []string{"/bookings", "/bookings/1", "/timeline", "/teams/vision", "/chargeback/2026-03/vision", "/admin/maintenance", "/inbox"})
}

func (s *site) assertSpreadsheetsPlain() {
	export := func(format string) string {
		return s.send(s.callers["admin"], http.MethodGet, "/chargeback/export?format="+format, "").body
	}
	for _, format := range []string{"csv", "focus"} {
		rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(export(format), "\ufeff"))).ReadAll()
		require.NoError(s.t, err, format)
		cells := slices.Concat(rows...)
		assert.True(s.t, slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "<img src=x>") }), format)
		assert.False(s.t, slices.ContainsFunc(cells, func(cell string) bool { return strings.HasPrefix(cell, "=") }), format)
	}
	book, err := excelize.OpenReader(strings.NewReader(export("xlsx")))
	require.NoError(s.t, err)
	defer book.Close()
	found := 0
	for _, sheet := range book.GetSheetList() {
		cells, err := book.SearchSheet(sheet, odd)
		require.NoError(s.t, err)
		for _, cell := range cells {
			formula, err := book.GetCellFormula(sheet, cell)
			require.NoError(s.t, err)
			assert.Empty(s.t, formula)
			found++
		}
	}
	assert.Positive(s.t, found)
}

func (s *site) assertCalendarPlain() {
	var feed struct{ URL string }
	made := s.send(s.callers["admin"], http.MethodPost, api.Root+"/calendar-feeds", `{"team": "vision"}`)
	require.Equal(s.t, http.StatusCreated, made.status, made)
	require.NoError(s.t, json.Unmarshal([]byte(made.body), &feed))
	calendar, err := ics.ParseCalendar(strings.NewReader(s.send(s.callers["anonymous"], http.MethodGet, feed.URL, "").body))
	require.NoError(s.t, err)
	assert.True(s.t, slices.ContainsFunc(calendar.Events(), func(e *ics.VEvent) bool {
		return strings.Contains(e.GetProperty(ics.ComponentPropertySummary).Value, odd)
	}))
	assert.NotContains(s.t, calendar.Serialize(), "\nX-Added")
}
