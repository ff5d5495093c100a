package api

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/checkin"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// This variable is huma's only way to set the shape of its errors.
func init() {
	huma.NewError = func(status int, message string, details ...error) huma.StatusError {
		return frameworkProblem(status, message, details...)
	}
}

// present turns an operation's error into an answer, and logs what the caller is not told.
func (a *api) present(ctx context.Context, err error) *wire.Problem {
	if outage := a.Ops.Outage(ctx, err); outage != nil {
		a.log.Log(ctx, ops.OutageLevel(err), "request met an outage", "error", err)
		return problemFrom(outage)
	}
	p := problemFrom(err)
	if p.Status >= http.StatusInternalServerError && ctx.Err() == nil {
		a.log.ErrorContext(ctx, "request failed", "error", err)
	}
	return p
}

func problemFrom(err error) *wire.Problem {
	found := problem.From(err)
	status := found.Code.Status()
	p := &wire.Problem{Status: status, Title: http.StatusText(status), Code: string(found.Code), Detail: found.Error(), Field: found.Field}
	p.RetryAfter = int(found.RetryAfter.Seconds())
	if bad, ok := errors.AsType[*checkin.BadReportError](err); ok {
		p.Index = &bad.Index
	}
	if refusal, ok := errors.AsType[*booking.Refusal](err); ok {
		p.Reason, p.Alternatives = reasonOut(&refusal.Reason), []wire.BookingRequest{}
		for _, alternative := range refusal.Alternatives {
			p.Alternatives = append(p.Alternatives, requestOut(alternative.Input))
		}
		p.Edits = eachOut(refusal.Edits, extensionOut)
		p.Clashes = eachOut(refusal.Clashes, clashOut)
	}
	return p
}

var (
	missingProperty = regexp.MustCompile(`^expected required property (\S+) to be present`)
	reportIndex     = regexp.MustCompile(`^reports\[(\d+)\]`)
)

// frameworkProblem gives huma's own errors, mostly of decoding, the API's shape.
func frameworkProblem(status int, message string, details ...error) *wire.Problem {
	code := problem.Invalid
	switch {
	case status == http.StatusBadRequest:
		status = http.StatusUnprocessableEntity
	case status == http.StatusRequestEntityTooLarge:
		code = problem.TooLarge
	case status >= http.StatusInternalServerError:
		code, details = problem.Internal, nil
	}
	p := &wire.Problem{Status: status, Title: http.StatusText(status), Code: string(code), Detail: message}
	if message == "request body is required" {
		p.Field, p.Detail = "body", "body: is required"
	}
	if len(details) == 0 {
		return p
	}
	detail, ok := errors.AsType[*huma.ErrorDetail](details[0])
	if !ok {
		return p
	}
	// A location is such as body.reports[2].to or query.limit.
	_, p.Field, _ = strings.Cut(detail.Location, ".")
	if missing := missingProperty.FindStringSubmatch(detail.Message); missing != nil {
		p.Field, detail.Message = strings.TrimPrefix(p.Field+"."+missing[1], "."), "is required"
	}
	if p.Field == "" {
		p.Field = detail.Location
	}
	p.Detail = p.Field + ": " + strings.Replace(detail.Message, "unexpected property", "is not a field of this request", 1)
	if match := reportIndex.FindStringSubmatch(p.Field); match != nil {
		if index, err := strconv.Atoi(match[1]); err == nil {
			p.Index = &index
		}
	}
	return p
}

// Refuse answers every request with p.
func Refuse(p *problem.Error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writeProblem(w, problemFrom(p)) })
}

func writeProblem(w http.ResponseWriter, p *wire.Problem) {
	w.Header().Set("Content-Type", p.ContentType(""))
	maps.Copy(w.Header(), p.GetHeaders())
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(p.Status)
	// If this fails, the client has gone.
	_ = json.NewEncoder(w).Encode(p)
}
