package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func serve(t *testing.T, handler http.HandlerFunc) *client.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := client.New(server.URL+"/berth/", "secret")
	require.NoError(t, err)
	return c
}

func TestBookSendsTheTokenTheKeyAndTheRequest(t *testing.T) {
	t.Parallel()
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "POST /berth/api/v1/bookings", r.Method+" "+r.RequestURI)
		assert.Equal(t, "Bearer secret", r.Header.Get("Authorization"))
		assert.Equal(t, "key-1", r.Header.Get("Idempotency-Key"))
		assert.JSONEq(t, `{"team":"vision","pool":"h100","gpus":2,"duration":"4h"}`, string(body))
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, `{"id":"b1","from_a_newer_portal":true}`)
	})
	booking, err := c.Book(t.Context(), wire.BookingRequest{Team: "vision", Pool: "h100", GPUs: 2, Duration: "4h"}, "key-1")
	require.NoError(t, err)
	assert.Equal(t, "b1", booking.ID)
}

func TestAnIDStaysOneSegmentOfThePath(t *testing.T) {
	t.Parallel()
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/berth/api/v1/bookings/a%2Fb%3Fc/release", r.RequestURI)
		_, _ = io.WriteString(w, `{}`)
	})
	_, err := c.Release(t.Context(), "a/b?c")
	require.NoError(t, err)
}

func TestARefusalComesBackAsAProblem(t *testing.T) {
	t.Parallel()
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/problem+json; charset=utf-8")
		w.WriteHeader(http.StatusUnprocessableEntity)
		_, _ = io.WriteString(w, `{"code":"invalid","detail":"Too old.","index":0}`)
	})
	_, err := c.Report(t.Context(), wire.Reports{})
	var problem *wire.Problem
	require.ErrorAs(t, err, &problem)
	assert.Equal(t, &wire.Problem{Status: 422, Code: "invalid", Detail: "Too old.", Index: new(0)}, problem)
}

func TestAnswersThatAreNotThePortalsSaySo(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{
		http.StatusBadGateway:        "502 Bad Gateway, and not as Berth does",
		http.StatusOK:                "did not answer as Berth does",
		http.StatusTemporaryRedirect: `to "/sign-in"; redirects are not followed`,
	} {
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.True(t, strings.HasSuffix(r.URL.Path, "/bookings/b1"), "followed a redirect")
			if status == http.StatusTemporaryRedirect {
				w.Header().Set("Location", "/sign-in")
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "<html>")
		})
		_, err := c.Booking(t.Context(), "b1")
		assert.ErrorContains(t, err, want)
	}
}

func TestNewRefusesWhatCannotBeSent(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"", "berth.example.org", "ftp://berth.example.org", "https://", "https://me:pw@berth.example.org", "https://berth.example.org?a"} {
		_, err := client.New(url, "secret")
		require.ErrorContains(t, err, "URL", url)
	}
	_, err := client.New("https://berth.example.org", "sec\nret")
	require.ErrorContains(t, err, "token")
}
