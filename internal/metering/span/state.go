// Package span gives every GPU-second exactly one state, from the runs and the readings.
package span

import (
	"path"
	"slices"

	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// State is what a GPU is doing during a span.
type State string

// The states, in the order in which they are tried.
const (
	Maintenance State = "maintenance"
	Failed      State = "failed"
	Unknown     State = "unknown"
	Occupied    State = "occupied"
	Busy        State = "busy"
	Idle        State = "idle"
	Unbooked    State = "unbooked"
	Free        State = "free"
)

// States lists them all.
var States = []State{Maintenance, Failed, Unknown, Occupied, Busy, Idle, Unbooked, Free}

// moment is all that decides a GPU's state at an instant.
type moment struct {
	// reading is nil if no report covers it.
	reading                *usage.Reading
	held, cordoned, window bool
	workingPercent         int
}

// state picks the first that fits.
func (m moment) state() State {
	reading, held, workingPercent := m.reading, m.held, m.workingPercent
	if m.window || m.cordoned && !held {
		return Maintenance
	}
	if reading == nil {
		return Unknown
	}
	inUse := slices.ContainsFunc(reading.Processes, isUsers)
	switch {
	case reading.Failed:
		return Failed
	case reading.Utilization == nil && reading.Processes == nil:
		return Unknown
	case !held && inUse:
		return Unbooked
	case !held:
		return Free
	case reading.Utilization == nil && inUse, reading.Utilization != nil && *reading.Utilization >= float32(workingPercent):
		return Busy
	default:
		return Idle
	}
}

// Desktop and driver programs, which are nobody's use of a GPU.
var (
	nobodysPrograms = []string{
		"Xorg", "X", "Xwayland", "gnome-shell", "gnome-remote-desktop-daemon", "kwin", "kwin_x11", "kwin_wayland",
		"plasmashell", "mutter", "sddm-greeter", "nvidia-persistenced", "nv-hostengine", "nv-fabricmanager", "dcgm-exporter",
	}
	// Only root can put a program there, so a user cannot hide by a name.
	systemFolders = []string{"/usr/bin", "/usr/sbin", "/usr/libexec", "/usr/lib", "/usr/lib/xorg", "/bin", "/sbin"}
)

func isUsers(p wire.Process) bool {
	return !slices.Contains(nobodysPrograms, path.Base(p.Exe)) || !slices.Contains(systemFolders, path.Dir(p.Exe))
}
