package enforce

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// longestText is in bytes, and well within what a terminal takes in one write.
const longestText = 1500

// HostTerminals are the patterns of a host's pseudo-terminals and consoles.
func HostTerminals() []string { return []string{"/dev/pts/[0-9]*", "/dev/tty[0-9]*"} }

func (e *Enforcer) tell(order wire.Order) (string, error) {
	message := []byte("\r\nMessage from Berth:\r\n" + printable(order.Text) + "\r\n")
	var found, told int
	for _, pattern := range e.cfg.Terminals {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			var stat unix.Stat_t
			if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFCHR {
				continue
			}
			// Every console that nobody has signed in at is root's.
			if stat.Uid == 0 && strings.HasPrefix(path, "/dev/tty") {
				continue
			}
			if name := e.name(int64(stat.Uid)); name == "" || !slices.Contains(order.UnixUsers, name) {
				continue
			}
			found++
			if write(path, stat.Uid, message) {
				told++
			}
		}
	}
	switch {
	case found == 0:
		return "", errors.New("none of the users has a terminal here")
	case told == 0:
		return "", errors.New("none of the users' terminals took the message")
	}
	return fmt.Sprintf("told %d of %d terminals", told, found), nil
}

// write gives up at once on a terminal that is stopped or full; an os.File would wait for it.
func write(path string, owner uint32, message []byte) bool {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Uid != owner { // its number may have gone to someone else
		return false
	}
	n, err := unix.Write(fd, message)
	return err == nil && n == len(message)
}

// printable leaves nothing that a terminal would take as a command. The text quotes what other users wrote.
func printable(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), longestText)], "")
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case r == '\n' || unicode.IsGraphic(r):
			return r
		}
		return -1
	}, text)
	return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n")
}
