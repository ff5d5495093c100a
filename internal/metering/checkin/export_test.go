package checkin

import "time"

// Crowd makes it as if a large fleet were calling, for the next hour.
func (c *Checkins) Crowd() { c.stop.since, c.stop.calls = time.Now().Add(time.Hour), busyAt }

// GroupSize is how many calls fill a group.
const GroupSize = groupSize
