package finding_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/metering/span"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const hour = 3600

type paid = map[string]int64

// site has one node of H100s, rita in vision, omar in language, and the admin ada. It is 08:00.
type site struct {
	*sitetest.Site
	t               *testing.T
	node            *sitetest.Node
	rita, omar, ada access.Actor
}

func newSite(t *testing.T, gpus int, orgFiles ...string) site {
	t.Helper()
	s := sitetest.New(t, append([]string{sitetest.Basic}, orgFiles...)...)
	return site{s, t, s.Node("n1", gpus), s.Person("rita", "vision"), s.Person("omar", "language"), s.AdminPerson("ada")}
}

func soon(gpus int, duration string) booking.Input {
	return booking.Input{GPUs: gpus, Duration: duration}
}

// open lists the open findings as an actor sees them, oldest first.
func (s site) open(actor access.Actor) []finding.Finding {
	s.t.Helper()
	found, _, err := s.Findings.List(s.t.Context(), actor, finding.Filter{Open: new(true)}, 0, 100)
	require.NoError(s.t, err)
	slices.Reverse(found)
	return found
}

// only requires that exactly one finding is open, and of that kind.
func (s site) only(kind finding.Kind) finding.Finding {
	s.t.Helper()
	found := s.open(s.Admin)
	require.Len(s.t, found, 1)
	require.Equal(s.t, kind, found[0].Kind)
	return found[0]
}

// is says what the first GPU is now, such as "idle/never_started".
func (s site) is() string {
	s.t.Helper()
	gpus, err := s.Spans.Now(s.t.Context(), s.Admin, span.Where{})
	require.NoError(s.t, err)
	return string(gpus[0].State) + "/" + string(gpus[0].Cause)
}
