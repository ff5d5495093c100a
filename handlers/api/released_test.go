package api_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oasdiff/oasdiff/checker"
	"github.com/oasdiff/oasdiff/diff"
	specs "github.com/oasdiff/oasdiff/load"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/released"
)

func todaysDocument(t *testing.T) []byte {
	t.Helper()
	answer := httptest.NewRecorder()
	api.New(sitetest.New(t).All, "release", slog.New(slog.DiscardHandler)).
		ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/openapi.json", nil))
	require.Equal(t, http.StatusOK, answer.Code)
	var document bytes.Buffer
	require.NoError(t, json.Indent(&document, answer.Body.Bytes(), "", " "))
	return document.Bytes()
}

func parseDocument(t *testing.T, document []byte) *openapi3.T {
	t.Helper()
	// The loader would read it as YAML, which is many times slower.
	var spec openapi3.T
	require.NoError(t, json.Unmarshal(document, &spec))
	require.NoError(t, openapi3.NewLoader().ResolveRefsIn(&spec, nil))
	return &spec
}

// breaks lists the changes that would break a client. A field that has gone is one, even if it was optional.
func breaks(t *testing.T, then, now *openapi3.T) (found []string) {
	t.Helper()
	changes, sources, err := diff.GetWithOperationsSourcesMap(diff.NewConfig(), &specs.SpecInfo{Spec: then}, &specs.SpecInfo{Spec: now})
	require.NoError(t, err)
	for _, change := range checker.CheckBackwardCompatibilityUntilLevel(checker.NewConfig(checker.GetAllChecks()), changes, sources, checker.INFO) {
		if change.IsBreaking() || change.GetId() == checker.ResponseOptionalPropertyRemovedId {
			found = append(found, change.GetOperation()+" "+change.GetPath()+": "+change.GetUncolorizedText(checker.NewDefaultLocalizer()))
		}
	}
	return found
}

func TestReleasedClientsOfTheAPIAreNotBroken(t *testing.T) {
	t.Parallel()
	today := todaysDocument(t)
	released.Record(t, "openapi.json", today)
	released.Each(t, func(t *testing.T, read func(string) []byte) {
		assert.Empty(t, breaks(t, parseDocument(t, read("openapi.json")), parseDocument(t, today)))
	})
}

func TestWhatBreaksAClientIsCaughtAndAnAdditionIsNot(t *testing.T) {
	t.Parallel()
	today := todaysDocument(t)
	then, now := parseDocument(t, today), parseDocument(t, today)
	book := now.Paths.Value("/bookings").Post
	input, output := book.RequestBody.Value.Content.Get("application/json").Schema.Value, now.Components.Schemas["Booking"].Value

	input.Properties["colour"], output.Properties["colour"] = openapi3.NewStringSchema().NewRef(), openapi3.NewStringSchema().NewRef()
	require.Empty(t, breaks(t, then, now))

	now.Paths.Delete("/classes")
	input.Required = append(input.Required, "colour", "name")
	delete(input.Properties, "project")
	delete(output.Properties, "state")
	delete(output.Properties, "exit_code")
	output.Properties["gpus"] = openapi3.NewStringSchema().NewRef()
	text, err := json.Marshal(breaks(t, then, now))
	require.NoError(t, err)
	for _, caught := range []string{
		`GET /classes: API path removed`, `POST /bookings: added the new required request property .colour`, `POST /bookings: the request property .name. became required`,
		`POST /bookings: removed the request property .project`, `GET /bookings/{id}: removed the required property .state`,
		`GET /bookings/{id}: removed the optional property .exit_code`, `GET /bookings/{id}: the .gpus. response's property .?type`,
	} {
		assert.Regexp(t, caught, string(text))
	}
}
