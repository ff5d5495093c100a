package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// StatusError is a failure that is not in the API's form, such as a proxy's error page.
type StatusError struct {
	Status   int
	URL      string
	Location string // where a redirect points
}

func (e *StatusError) Error() string {
	answered := fmt.Sprintf("%s answered %d %s", e.URL, e.Status, http.StatusText(e.Status))
	if e.Location != "" {
		return fmt.Sprintf("%s, to %q; redirects are not followed, so give the portal's own URL", answered, e.Location)
	}
	return answered + ", and not as Berth does: check the URL, and any proxy in between"
}

func failure(resp *http.Response, target *url.URL, body []byte) error {
	media, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	var problem wire.Problem
	if media != "application/problem+json" || json.Unmarshal(body, &problem) != nil {
		return &StatusError{Status: resp.StatusCode, URL: target.String(), Location: resp.Header.Get("Location")}
	}
	problem.Status = resp.StatusCode
	if problem.Detail == "" {
		problem.Detail = resp.Status
	}
	return &problem
}

// unreachedError is a call that got no whole answer. The portal may have acted on it.
type unreachedError struct{ error }

func (e *unreachedError) Unwrap() error { return e.error }

// Away reports whether a call failed for want of a working portal, so that the same call may succeed later.
func Away(err error) bool {
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return passing(p.Status)
	}
	if other, ok := errors.AsType[*StatusError](err); ok {
		return passing(other.Status)
	}
	_, unreached := errors.AsType[*unreachedError](err)
	return unreached
}

// RetryAfter is how long the portal has asked the caller to wait, or zero.
func RetryAfter(err error) time.Duration {
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return time.Duration(p.RetryAfter) * time.Second
	}
	return 0
}

func passing(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}
