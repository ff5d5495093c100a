package access

import (
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// Scope is how much of its principal's rights a token carries. It never adds any.
type Scope string

// Each scope includes those before it.
const (
	Read Scope = "read"
	Book Scope = "book"
	Full Scope = "full"
)

// bookingActions are listed one by one, so that a new action needs Full until someone decides otherwise.
var bookingActions = []string{
	"booking.create", "booking.edit", "booking.release", "booking.replace", "booking.ask", "booking.outcome", "booking.work",
	"series.create", "series.cancel", "finding.book", "finding.claim", "finding.keep", "principal.set_data_nodes",
}

// ParseScope reads a scope's name.
func ParseScope(text string) (Scope, error) {
	scope := Scope(strings.ToLower(strings.TrimSpace(text)))
	if scope != Read && scope != Book && scope != Full {
		return "", problem.Field("scope", "must be read, book or full, not %.20q", text)
	}
	return scope, nil
}

// RequireScope admits an actor whose token, if they came with one, may make the change that action names.
func (a Actor) RequireScope(action string) error {
	needed := Full
	if slices.Contains(bookingActions, action) {
		needed = Book
	}
	if a.Scope == "" || a.Scope == Full || a.Scope == needed {
		return nil
	}
	return problem.New(problem.Forbidden, "This token has the scope %s, and %s needs the scope %s.", a.Scope, action, needed)
}
