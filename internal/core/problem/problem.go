// Package problem holds the errors that are the caller's to mend. Each has a
// stable code, and a message that is fit to show to a person.
package problem

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Code is the stable kind of a problem.
type Code string

// The codes of the API.
const (
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	Capacity        Code = "capacity"
	Shape           Code = "shape"
	Quota           Code = "quota"
	Budget          Code = "budget"
	Conflict        Code = "conflict"
	TooLarge        Code = "too_large"
	Invalid         Code = "invalid"
	RateLimited     Code = "rate_limited"
	Unavailable     Code = "unavailable"
	Internal        Code = "internal"
)

// Status is the HTTP status that stands for c, in pages and in the API.
func (c Code) Status() int {
	switch c {
	case Unauthenticated:
		return http.StatusUnauthorized
	case Forbidden:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case Capacity, Shape, Quota, Budget, Conflict:
		return http.StatusConflict
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case Invalid:
		return http.StatusUnprocessableEntity
	case RateLimited:
		return http.StatusTooManyRequests
	case Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// Error is a problem. Field names the input at fault, if one is.
type Error struct {
	Code    Code
	Field   string
	Message string
	// RetryAfter, in whole seconds, is set with RateLimited, and may be with Unavailable.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// New makes a problem that is about no one field.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Field makes the problem of one bad field.
func Field(name, format string, args ...any) *Error {
	return &Error{Code: Invalid, Field: name, Message: fmt.Sprintf(format, args...)}
}

// About says that err, if it is the problem of a bad field, is about the field name instead.
func About(name string, err error) error {
	if p, ok := errors.AsType[*Error](err); ok && p.Code == Invalid {
		return Field(name, "%s", p.Message)
	}
	return err
}

// From finds the problem in err. Any other error becomes Internal, with a
// message that gives nothing away.
func From(err error) *Error {
	if p, ok := errors.AsType[*Error](err); ok {
		return p
	}
	return New(Internal, "Something went wrong in the portal. Its log has the details.")
}

// Is reports whether err is a problem with the given code.
func Is(err error, code Code) bool {
	return err != nil && From(err).Code == code
}
