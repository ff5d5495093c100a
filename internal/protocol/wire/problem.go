package wire

import (
	"net/http"
	"strconv"
)

// Problem is an error in the form of RFC 9457, sent as application/problem+json.
type Problem struct { //nolint:errname // The RFC, and the OpenAPI document, call it that.
	Status       int              `json:"status"`
	Title        string           `json:"title"`
	Code         string           `json:"code" doc:"Stable; branch on this, not on the text."`
	Detail       string           `json:"detail"`
	Field        string           `json:"field,omitempty" doc:"The field at fault."`
	Index        *int             `json:"index,omitempty" doc:"For a list of reports: the place of the bad one, from 0."`
	RetryAfter   int              `json:"retry_after_s,omitempty" doc:"With a 429 or 503: the seconds to wait, as in the header Retry-After."`
	Reason       *Reason          `json:"reason,omitempty" doc:"For a refused booking: what is short."`
	Alternatives []BookingRequest `json:"alternatives,omitzero" doc:"For a refused booking: requests that can be sent as they are."`
	Edits        []BookingEdit    `json:"edits,omitempty" doc:"For a refused extension: edits that can be sent as they are."`
	Clashes      []Clash          `json:"clashes,omitempty" doc:"For a refused series: the occurrences that do not fit."`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus lets the API framework send a Problem with its own status.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType lets the API framework send a Problem with its own media type.
func (p *Problem) ContentType(string) string { return "application/problem+json" }

// GetHeaders returns the headers that go with the problem.
func (p *Problem) GetHeaders() http.Header {
	if p.RetryAfter == 0 {
		return nil
	}
	return http.Header{"Retry-After": {strconv.Itoa(p.RetryAfter)}}
}
