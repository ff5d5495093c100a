package policy

import (
	"encoding/json"

	"github.com/berth-gpu/berth/internal/core/period"
)

// MarshalJSON words the longest duration for the audit log's readers, who would otherwise get nanoseconds.
func (c Class) MarshalJSON() ([]byte, error) {
	type plain Class
	worded := struct {
		plain
		Longest string `json:"longest_duration"`
	}{plain(c), "open"}
	if c.Longest != 0 {
		worded.Longest = period.FormatDuration(c.Longest)
	}
	return json.Marshal(worded)
}

// MarshalJSON words the durations, as that of Class does.
func (p IdlePolicy) MarshalJSON() ([]byte, error) {
	type plain IdlePolicy
	return json.Marshal(struct {
		plain
		After string `json:"after"`
		Grace string `json:"grace"`
	}{plain(p), period.FormatDuration(p.After), period.FormatDuration(p.Grace)})
}
