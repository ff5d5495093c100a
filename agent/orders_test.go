package agent_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/agent/enforce"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestOrdersCountOnlyOnceTheAgentHasCaughtUp(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.cfg.Enforcer = enforce.New(enforce.Config{Log: s.cfg.Log, Now: time.Now})
		s.orders = func(reports []wire.Report) []wire.Order {
			if time.Since(reports[len(reports)-1].To) > time.Minute {
				return []wire.Order{{ID: "stale", Kind: wire.OrderTell}}
			}
			return []wire.Order{{ID: "fresh", Kind: wire.OrderTell}}
		}
		s.outage(2 * time.Hour)
		var obeyed []string
		for _, r := range s.reports {
			for _, action := range r.Actions {
				obeyed = append(obeyed, action.OrderID)
			}
		}
		assert.Equal(t, []string{"fresh"}, obeyed)
	})
}

func TestReportsOutlastARestartWhileThePortalIsAway(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.away = true
		stop := s.start()
		s.pass(20 * time.Second)
		stop()
		s.pass(time.Minute)
		s.away = false
		s.start()
		s.pass(time.Second)
		assert.Equal(t, [][2]float64{{-1, 0}, {0, 15}, {15, 20}, {79, 80}}, s.intervals())
	})
}

func TestAClockThatIsOffIsSentAndLoggedOnce(t *testing.T) {
	t.Parallel()
	for skew, want := range map[time.Duration]string{-time.Minute: "1m0s behind", time.Hour: "1h0m0s ahead"} {
		inBubble(t, func(t *testing.T, s *site) {
			s.skew = skew
			s.refuse = func(reports []wire.Report) *wire.Problem {
				if len(reports) > 0 && time.Until(reports[0].To) > wire.MaxReportAhead {
					return &wire.Problem{Status: http.StatusUnprocessableEntity, Index: new(0)}
				}
				return nil
			}
			s.start()
			s.pass(time.Minute)
			assert.Equal(t, skew, time.Until(*s.sentAt))
			assert.Equal(t, 1, strings.Count(s.log.String(), want))

			s.change(func() { s.skew = 0 })
			s.pass(time.Minute)
			assert.Equal(t, 1, strings.Count(s.log.String(), "right again"))
		})
	}
}

func TestASimulatedNodeSaysNothingOfTheHost(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.start()
		assert.Nil(t, s.reports[0].Host)
		assert.Nil(t, s.reports[0].BootedAt)
	})
}
