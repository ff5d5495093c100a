// Package client calls the portal's API.
//
// A refusal by the portal comes back as a *wire.Problem. Any other error means
// that the portal was not reached, or that something else answered in its place.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	apiRoot        = "/api/v1"
	timeout        = 30 * time.Second
	maxAnswerBytes = 64 << 20
)

// Client calls one portal with one token. It is safe for concurrent use.
type Client struct {
	base  string
	token string
	http  *http.Client
}

// Option changes a Client as it is made.
type Option func(*Client)

// WithTransport sends requests through t; nil means http.DefaultTransport.
func WithTransport(t http.RoundTripper) Option {
	return func(c *Client) { c.http.Transport = t }
}

// New returns a client for the portal at baseURL, such as https://berth.example.org.
func New(baseURL, token string, options ...Option) (*Client, error) {
	u, err := url.Parse(baseURL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, errors.New("the portal's URL must look like https://berth.example.org")
	}
	if u.User != nil || strings.ContainsAny(baseURL, "?#") {
		return nil, errors.New("the portal's URL must have no user name, query or fragment")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, errors.New("the token contains a line break or another control character")
	}
	c := &Client{
		base:  strings.TrimRight(u.String(), "/"),
		token: token,
		http: &http.Client{
			Timeout: timeout,
			// Following a redirect would turn a POST into a GET, or hand the token to someone else.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	for _, option := range options {
		option(c)
	}
	return c, nil
}

// request is one call of the API.
type request struct {
	method         string
	path           string // under /api/v1, already escaped
	query          url.Values
	body           any // sent as JSON, unless nil
	idempotencyKey string
	// file is streamed in place of a body. Its size is -1 if that is not known.
	file io.Reader
	size int64
}

// call sends r and decodes the answer as a T.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	var out T
	req, err := c.newRequest(ctx, r)
	if err != nil {
		return out, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return out, &unreachedError{fmt.Errorf("cannot reach the portal: %w%s", err, trustHint(err))}
	}
	defer func() { _ = resp.Body.Close() }()

	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return out, &unreachedError{fmt.Errorf("the answer from %s broke off: %w", req.URL, err)}
	}
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		return out, failure(resp, req.URL, body)
	case resp.StatusCode == http.StatusNoContent:
		return out, nil
	}
	if err := json.Unmarshal(body, &out); err != nil {
		return out, fmt.Errorf("%s did not answer as Berth does: check the URL, and any proxy in between (%w)", req.URL, err)
	}
	return out, nil
}

func (c *Client) newRequest(ctx context.Context, r request) (*http.Request, error) {
	target := c.base + apiRoot + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	var body io.Reader
	if r.body != nil {
		encoded, err := json.Marshal(r.body)
		if err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
		body = bytes.NewReader(encoded)
	}
	req, err := http.NewRequestWithContext(ctx, r.method, target, body)
	if err != nil {
		return nil, fmt.Errorf("build the request: %w", err)
	}
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.file != nil && r.size != 0 {
		req.Body, req.ContentLength = io.NopCloser(r.file), r.size
		req.Header.Set("Content-Type", "application/octet-stream")
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	if r.idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	return req, nil
}
