package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// The exit statuses. An admin's commands use only the first two.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitDenied      = 4
	exitAway        = 5
	exitNotRunning  = 6
	exitTimeout     = 7
	exitInterrupted = 130
)

const exitHelp = `

Exit status: 0 done; 1 failed; 2 bad input; 3 refused; 4 not logged in, or not
allowed; 5 the portal cannot be reached; 130 interrupted.`

// exitError ends a command with a status of its own.
type exitError struct {
	status int
	// cause is nil if all has been said.
	cause error
	// instead are commands that would work.
	instead []string
}

func exitf(status int, format string, args ...any) *exitError {
	return &exitError{status: status, cause: fmt.Errorf(format, args...)}
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprint("exit status ", e.status)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

func (e *exitError) print(w io.Writer) {
	if e.cause != nil {
		say(w, "berth: %v", e.cause)
	}
	if len(e.instead) > 0 {
		say(w, "Try instead:")
	}
	for _, command := range e.instead {
		say(w, "  %s", command)
	}
}

// classify gives an error the status that a script can branch on.
func classify(ctx context.Context, err error) *exitError {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit
	}
	exit := &exitError{status: exitFailed, cause: err}
	p, answered := errors.AsType[*wire.Problem](err)
	switch {
	case ctx.Err() != nil:
		return exitf(exitInterrupted, "interrupted")
	case client.Away(err):
		exit.status = exitAway
	case !answered:
	case p.Status == http.StatusUnauthorized:
		exit.status, exit.instead = exitDenied, []string{"berth login"}
	case p.Status == http.StatusForbidden:
		exit.status = exitDenied
	case p.Status == http.StatusConflict:
		exit.status = exitRefused
	case p.Status == http.StatusUnprocessableEntity:
		exit.status = exitUsage
	}
	return exit
}

// problem is the failure in the API's form, for --json.
func (e *exitError) problem() *wire.Problem {
	if p, ok := errors.AsType[*wire.Problem](e.cause); ok {
		return p
	}
	codes := map[int]string{
		exitFailed: "failed", exitUsage: "invalid", exitDenied: "unauthenticated", exitAway: "unavailable",
		exitNotRunning: "not_running", exitTimeout: "timeout", exitInterrupted: "interrupted",
	}
	return &wire.Problem{Code: codes[e.status], Detail: e.Error()}
}
