package fleet

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Desktop and driver programs, for agents that do not mark them.
var (
	// A desktop runs as whoever sits at it.
	desktopPrograms = []string{
		"Xorg", "X", "Xwayland", "gnome-shell", "gnome-remote-desktop-daemon", "kwin", "kwin_x11", "kwin_wayland",
		"plasmashell", "mutter", "sddm-greeter",
	}
	// A person who starts one of these is using the GPU.
	driverPrograms = []string{"nvidia-persistenced", "nv-hostengine", "nv-fabricmanager", "dcgm-exporter"}
	// Only root can put a program there, so a user cannot hide by a name.
	systemFolders = []string{"/usr/bin", "/usr/sbin", "/usr/libexec", "/usr/lib", "/usr/lib/xorg", "/bin", "/sbin"}
)

// IsUsers is false for a process of the desktop or the driver, which is nobody's use of a GPU.
func IsUsers(p wire.Process) bool {
	const firstPersonUID = 1000
	name, byPerson := path.Base(p.Exe), p.UID != nil && *p.UID >= firstPersonUID
	known := slices.Contains(desktopPrograms, name) || slices.Contains(driverPrograms, name) && !byPerson
	// In a container, those folders are the user's own.
	return !p.System && (!known || p.Container != "" || !slices.Contains(systemFolders, path.Dir(p.Exe)))
}

// UserOf is the Unix user behind a process. It is empty for root, as which
// anyone's container runs, and where the agent could not tell.
func UserOf(p wire.Process) string {
	if p.User == "root" || p.UID != nil && *p.UID == 0 && (p.Method == "" || p.Method == wire.ByUID) {
		return ""
	}
	return p.User
}

// Users is a set of Unix users, in a form that can be compared and stored: each
// name, in order, followed by a line break. The empty name stands for any who are not known.
type Users string

// UsersOf are those who use a GPU with these processes on it.
func UsersOf(processes []wire.Process) Users {
	var names []string
	for _, p := range processes {
		if IsUsers(p) {
			names = append(names, UserOf(p))
		}
	}
	return UsersNamed(names)
}

// UsersNamed is the set of the names.
func UsersNamed(names []string) Users {
	var set strings.Builder
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		set.WriteString(name + "\n")
	}
	return Users(set.String())
}

// Names is never nil.
func (u Users) Names() []string {
	names := strings.Split(string(u), "\n")
	return names[:len(names)-1]
}
