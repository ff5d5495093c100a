package host

import (
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const (
	lastSystemUID = 999
	lastUID       = math.MaxUint32
)

// Program is an executable that is nobody's work, when one of a range of uids runs it.
type Program struct {
	pattern     string
	first, last int64
}

// Programs says which processes are part of the desktop or the driver.
type Programs []Program

// SystemPrograms are the usual ones. A desktop runs as whoever sits at it.
// The MPS server is not among them: its work is its clients'.
func SystemPrograms() Programs {
	var all Programs
	for _, exe := range []string{
		"/usr/lib/xorg/Xorg", "/usr/libexec/Xorg", "/usr/lib/Xorg", "/usr/bin/Xorg", "/usr/bin/Xwayland",
		"/usr/bin/gnome-shell", "/usr/bin/mutter", "/usr/libexec/mutter-x11-frames", "/usr/libexec/gnome-remote-desktop-daemon",
		"/usr/bin/kwin", "/usr/bin/kwin_x11", "/usr/bin/kwin_wayland", "/usr/bin/plasmashell", "/usr/bin/sddm-greeter",
		"/usr/bin/plasma-keyboard", "/usr/bin/xwaylandvideobridge",
	} {
		all = append(all, Program{exe, 0, lastUID})
	}
	for _, exe := range []string{"nvidia-persistenced", "nvidia-powerd", "nv-hostengine", "nv-fabricmanager", "dcgm-exporter"} {
		all = append(all, Program{"/usr/bin/" + exe, 0, lastSystemUID})
	}
	return all
}

// ParseProgram reads PATH=WHO. PATH may hold wildcards; WHO is a uid, "system" for uids below 1000, or "any".
func ParseProgram(text string) (Program, error) {
	pattern, who, _ := strings.Cut(text, "=")
	if _, err := path.Match(pattern, ""); err != nil || !path.IsAbs(pattern) {
		return Program{}, fmt.Errorf("%q must begin with an executable's full path, as in /usr/bin/sway=any", text)
	}
	switch who {
	case "any":
		return Program{pattern, 0, lastUID}, nil
	case "system":
		return Program{pattern, 0, lastSystemUID}, nil
	}
	uid, err := strconv.ParseUint(who, 10, 32)
	if errors.Is(err, strconv.ErrRange) {
		return Program{}, fmt.Errorf("%q has too large a uid", text)
	}
	if err != nil {
		return Program{}, fmt.Errorf("%q must end in =any, =system, or = and a uid", text)
	}
	return Program{pattern, int64(uid), int64(uid)}, nil
}

// Include goes by path and uid, since any process can choose its name.
func (all Programs) Include(p wire.Process) bool {
	return p.UID != nil && slices.ContainsFunc(all, func(program Program) bool {
		// In a container of one's own, anything can lie at any path.
		if p.Container != "" && program.first == 0 && program.last == lastUID {
			return false
		}
		matches, _ := path.Match(program.pattern, p.Exe)
		return matches && program.first <= *p.UID && *p.UID <= program.last
	})
}
