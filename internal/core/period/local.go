package period

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Minimal hosts and containers have no zone files.
)

var (
	zones sync.Map // Name to *time.Location.
	// Only real names pass, so that spellings such as "Europe//Berlin" cannot fill the cache.
	zonePattern = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)
)

// LoadZone finds an IANA time zone. It refuses the host's own, which may
// differ between portals.
func LoadZone(name string) (*time.Location, error) {
	if cached, ok := zones.Load(name); ok {
		if zone, ok := cached.(*time.Location); ok {
			return zone, nil
		}
	}
	if name != "Local" && zonePattern.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("%.60q is not a time zone: write it like Europe/Berlin or UTC", name)
}

// Midnight is the first instant, in a zone, of the day that date shows. Where
// the clocks skip midnight, that is the instant at which they change.
func Midnight(date time.Time, zone *time.Location) time.Time {
	wall := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, time.UTC)
	if found := instants(wall, zone); len(found) > 0 {
		return found[0]
	}
	change, _ := withOffsetAt(wall, wall.Add(-day), zone).ZoneBounds()
	return change
}

var localLayouts = []string{"2006-01-02T15:04", "2006-01-02T15:04:05"}

// ParseLocal reads a time of day without an offset, such as "2026-03-29T02:30"
// or "2026-03-29 02:30". Of a time that the zone's clocks show twice it gives
// the earlier, and says so.
func ParseLocal(text string, zone *time.Location) (t time.Time, repeated bool, err error) {
	joined := strings.Join(strings.Fields(text), "T")
	for _, layout := range localLayouts {
		wall, err := time.Parse(layout, joined)
		if err != nil {
			continue
		}
		found := instants(wall.Truncate(time.Second), zone)
		if len(found) == 0 {
			return time.Time{}, false, fmt.Errorf("%s does not exist in %s: the clock change skips it",
				wall.Format("15:04 on 2 January 2006"), zone)
		}
		return found[0], len(found) > 1, nil
	}
	return time.Time{}, false, fmt.Errorf("%.40q is not a date and time: write it like 2026-03-29 14:30", text)
}

// instants lists, in order, when a zone's clocks show what wall shows in UTC:
// never, once or twice. time.Date leaves the first and last case unspecified.
func instants(wall time.Time, zone *time.Location) []time.Time {
	var found []time.Time
	for _, near := range []time.Time{wall.Add(-day), wall.Add(day)} {
		t := withOffsetAt(wall, near, zone)
		if t.Add(offset(t)).Equal(wall) && !slices.ContainsFunc(found, t.Equal) {
			found = append(found, t)
		}
	}
	return found
}

// withOffsetAt reads wall with the offset that the zone has at another instant.
func withOffsetAt(wall, at time.Time, zone *time.Location) time.Time {
	return wall.Add(-offset(at.In(zone))).In(zone)
}

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
