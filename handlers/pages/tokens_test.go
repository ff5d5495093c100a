package pages_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
)

func TestAPersonApprovesATerminalOnceAndRevokesItsToken(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ctx, rita := t.Context(), p.as("rita")
	login, err := p.Auth.BeginTerminalLogin(ctx, markup)
	require.NoError(t, err)

	p.stranger().post(login.URL, form("code", login.Code, "answer", "approve"))
	question := rita.post(login.URL, form("code", strings.ToLower(strings.ReplaceAll(login.Code, "-", " "))))
	assert.Contains(t, question.HTML, "act as Rita?")
	assert.NotContains(t, question.HTML, markup)
	token, err := p.Auth.CollectToken(ctx, login.Secret)
	require.NoError(t, err)
	require.Nil(t, token, "neither a stranger nor a look approves")

	assert.Contains(t, rita.post(login.URL, form("code", login.Code, "answer", "approve")).HTML, "Approved")
	assert.Contains(t, p.as("ada").post(login.URL, form("code", login.Code, "answer", "approve")).errorOf("code"), "already used")
	token, err = p.Auth.CollectToken(ctx, login.Secret)
	require.NoError(t, err)
	_, err = p.Auth.CollectToken(ctx, login.Secret)
	sitetest.RequireProblem(t, err, problem.Unauthenticated)
	actor, err := p.Auth.FromBearer(ctx, token.Token)
	require.NoError(t, err)
	assert.Equal(t, "Rita", actor.Name)
	assert.False(t, actor.Admin)

	revoke := fmt.Sprintf("/preferences/tokens/%d/revoke", token.ID)
	assert.Contains(t, rita.get("/preferences/tokens").HTML, revoke)
	assert.Equal(t, http.StatusNotFound, p.as("leo").post(revoke, nil).Status)
	assert.Contains(t, rita.post(revoke, nil).HTML, "No terminal is logged in")
	_, err = p.Auth.FromBearer(ctx, token.Token)
	sitetest.RequireProblem(t, err, problem.Unauthenticated)
	assert.Equal(t, 3, p.Count("audit_events WHERE actor_name = 'Rita' AND action IN ('terminal.approve', 'token.create', 'token.revoke')"))
}

func TestATerminalsCodeExpires(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	login, err := p.Auth.BeginTerminalLogin(t.Context(), "laptop")
	require.NoError(t, err)
	p.Clock.Advance(10 * time.Minute)

	assert.Contains(t, p.as("rita").post(login.URL, form("code", login.Code, "answer", "approve")).errorOf("code"), "expired")
	_, err = p.Auth.CollectToken(t.Context(), login.Secret)
	sitetest.RequireProblem(t, err, problem.Unauthenticated)
	require.NoError(t, p.Auth.Prune(t.Context(), p.Admin))
	assert.Zero(t, p.Count("terminal_logins"))
}

func TestABookingThatHasRunShowsItsOutcome(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	owner := p.Person("vic", "vision")
	running, waiting := p.Book(owner, booking.Input{GPUs: 4, Duration: "1h"}), p.Book(owner, booking.Input{GPUs: 4, Duration: "1h"})
	record := func(b booking.Booking, outcome booking.Outcome, code int) error {
		_, err := p.Bookings.RecordOutcome(t.Context(), owner, b.ID, booking.Result{Outcome: outcome, ExitCode: &code})
		return err
	}
	sitetest.RequireProblem(t, record(waiting, booking.Failed, 3), problem.Conflict)
	sitetest.RequireProblem(t, record(running, booking.Completed, 3), problem.Invalid)
	sitetest.RequireProblem(t, record(running, booking.Failed, 256), problem.Invalid)
	require.NoError(t, record(running, booking.Failed, 3))
	require.NoError(t, record(running, booking.Failed, 3))

	assert.Equal(t, 1, p.Count("audit_events WHERE action = 'booking.outcome'"))
	assert.Contains(t, p.as("rita").get(fmt.Sprint("/bookings/", running.ID)).HTML, "Failed, with exit code 3")
}
