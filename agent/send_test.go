package agent_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// outage starts the agent while the portal is away for d, and then gives it two minutes to catch up.
func (s *site) outage(d time.Duration) {
	s.away = true
	s.start()
	s.pass(d)
	s.change(func() { s.away = false })
	s.pass(2 * time.Minute)
}

func TestItWaitsForThePortalAndCatchesUpInOrder(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.outage(time.Hour)
		assert.Len(t, s.reports, 1+62*4)
		s.requireNoGaps()
		assert.Less(t, s.calls, 150, "it backs off to a call in 30 to 60 s")
		assert.Equal(t, 1, strings.Count(s.log.String(), "connection refused"))
	})
}

func TestItWaitsAsLongAsABusyPortalAsksAndLosesNothing(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		var calls []time.Time
		s.refuse = func([]wire.Report) *wire.Problem {
			if calls = append(calls, time.Now()); len(calls) > 3 {
				return nil
			}
			return &wire.Problem{Status: http.StatusServiceUnavailable, RetryAfter: 10}
		}
		s.start()
		s.pass(3 * time.Minute)
		for i := range 3 {
			assert.GreaterOrEqual(t, calls[i+1].Sub(calls[i]), 10*time.Second)
		}
		assert.Len(t, s.reports, 1+3*4)
		s.requireNoGaps()
	})
}

func TestInAFullSpoolTheOldestReportsGiveWay(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.cfg.SpoolBytes = 240 * 4096 // an hour
		s.outage(2 * time.Hour)
		s.requireNoGaps()
		intervals := s.intervals()
		assert.InDelta(t, 3630, intervals[0][0], 30)
		assert.InDelta(t, 2*3600+120, intervals[len(intervals)-1][1], 0)
		assert.Equal(t, 1, strings.Count(s.log.String(), "dropping the oldest"))
	})
}

func TestARefusedReportIsDroppedAndTheRestAreSent(t *testing.T) {
	t.Parallel()
	for name, problem := range map[string]func(int) *wire.Problem{
		"by index":  func(i int) *wire.Problem { return &wire.Problem{Status: http.StatusUnprocessableEntity, Index: &i} },
		"unnamed":   func(int) *wire.Problem { return &wire.Problem{Status: http.StatusUnprocessableEntity} },
		"too large": func(int) *wire.Problem { return &wire.Problem{Status: http.StatusRequestEntityTooLarge} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inBubble(t, func(t *testing.T, s *site) {
				bad := time.Now().Add(15 * time.Second)
				s.refuse = func(reports []wire.Report) *wire.Problem {
					if i := slices.IndexFunc(reports, func(r wire.Report) bool { return r.From.Equal(bad) }); i >= 0 {
						return problem(i)
					}
					return nil
				}
				s.outage(time.Minute)
				require.Len(t, s.reports, 3*4)
				assert.Equal(t, [][2]float64{{-1, 0}, {0, 15}, {30, 45}, {45, 60}}, s.intervals()[:4])
			})
		})
	}
}

func TestAPortalInTroubleLosesNoReports(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.refuse = func([]wire.Report) *wire.Problem { return &wire.Problem{Status: http.StatusServiceUnavailable} }
		s.start()
		s.pass(time.Minute)
		s.change(func() { s.refuse = nil })
		s.pass(time.Minute)
		assert.Len(t, s.reports, 1+2*4)
	})
}

func TestTheNodesTokenIsPrivateAndOutlastsARestart(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.start()()
		info, err := os.Stat(filepath.Join(s.cfg.StateDir, "node.json"))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())

		s.cfg.JoinToken = ""
		s.start()()
		assert.Len(t, s.reports, 2)
		assert.Equal(t, 1, s.enrolments)

		s.cfg.Node, s.cfg.JoinToken = "clone", "join"
		s.start()()
		assert.Equal(t, 2, s.enrolments, "a clone must not use the first node's token")
	})
}

func TestARevokedTokenLeadsToANewEnrolment(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.start()
		s.change(func() { s.token = "revoked" })
		s.pass(30 * time.Second)
		assert.Equal(t, 2, s.enrolments)
		assert.Len(t, s.reports, 3)
	})
}

func TestARevokedTokenWithoutAJoinTokenSaysWhatToDo(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.start()()
		s.cfg.JoinToken, s.token = "", "revoked"
		s.start()
		s.pass(time.Minute)
		assert.Equal(t, 1, strings.Count(s.log.String(), "new join token"))
	})
}

func TestAWrongSettingStopsTheStartBeforeAJoinTokenIsSpent(t *testing.T) {
	t.Parallel()
	for field, spoil := range map[string]func(*agent.Config){
		"URL":       func(c *agent.Config) { c.URL = "portal.test" },
		"Node":      func(c *agent.Config) { c.Node = " " },
		"Interval":  func(c *agent.Config) { c.Interval = 1500 * time.Millisecond },
		"JoinToken": func(c *agent.Config) { c.JoinToken = "expired" },
		"StateDir":  func(c *agent.Config) { c.StateDir = filepath.Join(os.DevNull, "state") },
	} {
		inBubble(t, func(t *testing.T, s *site) {
			spoil(&s.cfg)
			var wrong *agent.SettingError
			require.ErrorAs(t, s.cfg.Run(t.Context()), &wrong)
			assert.Equal(t, field, wrong.Field)
			assert.Zero(t, s.enrolments)
		})
	}
}
