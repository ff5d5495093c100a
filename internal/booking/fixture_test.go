package booking_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// site has one node of H100s, rita in vision and omar in language. It is 08:00.
type site struct {
	*sitetest.Site
	t          *testing.T
	node       *sitetest.Node
	rita, omar access.Actor
}

func newSite(t *testing.T, gpus int) site {
	t.Helper()
	s := sitetest.New(t, sitetest.Basic)
	return site{s, t, s.Node("n1", gpus), s.Person("rita", "vision"), s.Person("omar", "language")}
}

func soon(gpus int, duration string) booking.Input {
	return booking.Input{GPUs: gpus, Duration: duration}
}

func (s site) from(clock string, gpus int, duration string) booking.Input {
	return booking.Input{GPUs: gpus, Duration: duration, Start: s.At(clock)}
}

// forVision fills in what Site.Try would, for the operations that it does not wrap.
func forVision(in booking.Input) booking.Input {
	in.Team, in.Pool = "vision", "h100"
	return in
}

func (s site) limitVision(gpus int) {
	s.Apply(fmt.Sprintf("teams: [{name: vision, quotas: [{pool: h100, gpus: %d}]}]", gpus))
}

func (s site) edit(actor access.Actor, b booking.Booking, in booking.EditInput) (booking.Booking, error) {
	return s.Bookings.Edit(s.t.Context(), actor, b.ID, in)
}

// holders lists, in the order of the GPUs, the booking that holds each; zero for none.
func (s site) holders() []int64 {
	s.t.Helper()
	gpus, err := s.Spans.Now(s.t.Context(), s.Admin, span.Where{})
	require.NoError(s.t, err)
	ids := make([]int64, len(gpus))
	for i, gpu := range gpus {
		if gpu.Holder != nil {
			ids[i] = gpu.Holder.BookingID
		}
	}
	return ids
}

// assertIs checks a booking as it is now against a state and two times of day.
func (s site) assertIs(b booking.Booking, state schedule.State, start, end string) {
	s.t.Helper()
	b = s.Reload(b)
	assert.Equal(s.t, fmt.Sprint(state, " ", start, "-", end), fmt.Sprint(b.State, " ", clock(b.Start), "-", clock(b.End)))
}

func clock(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format("15:04")
}

func requireRefusal(t *testing.T, err error, code problem.Code) booking.Refusal {
	t.Helper()
	sitetest.RequireProblem(t, err, code)
	var refusal *booking.Refusal
	require.ErrorAs(t, err, &refusal)
	return *refusal
}

func assertBadField(t *testing.T, err error, field string) {
	t.Helper()
	assert.Equal(t, field, sitetest.RequireProblem(t, err, problem.Invalid).Field, "%v", err)
}
