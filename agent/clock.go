package agent

import (
	"log/slog"
	"time"
)

// clockTolerance is how far the node's clock may be from the portal's before it is called off.
const clockTolerance = 10 * time.Second

// clockOffset is the least by which the node's clock is ahead, given that the portal
// read its own between asked and answered. A slow answer is thus never taken for a wrong clock.
func clockOffset(asked, answered, portal time.Time) time.Duration {
	return max(asked.Sub(portal), 0) + min(answered.Sub(portal), 0)
}

func describeOffset(offset time.Duration) string {
	if offset < 0 {
		return offset.Abs().Round(time.Second).String() + " behind the portal's"
	}
	return offset.Round(time.Second).String() + " ahead of the portal's"
}

// clockWatch speaks once when the clock goes off, and once when it is right again.
type clockWatch struct{ off bool }

func (w *clockWatch) compare(log *slog.Logger, asked, answered, portal time.Time) {
	if portal.IsZero() {
		return
	}
	switch offset := clockOffset(asked, answered, portal); {
	case !w.off && offset.Abs() > clockTolerance:
		w.off = true
		log.Warn("this node's clock is off; turn on time synchronisation", "clock", describeOffset(offset))
	case w.off && offset.Abs() < clockTolerance/2:
		w.off = false
		log.Info("this node's clock is right again")
	}
}
