package agent

import (
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const (
	nameLifetime = 5 * time.Minute
	nameDeadline = time.Second
)

// Owners ties this host's processes to Unix users. It reads neither command lines
// nor environments, which can hold secrets. It is not safe for concurrent use.
type Owners struct {
	lookup func(uid string) (*user.User, error)
	names  map[int64]*userName
}

type userName struct {
	name    string
	asked   time.Time
	pending chan string // not nil while a lookup is under way
}

// NewOwners looks names up as the host does: with cgo, that includes LDAP and SSSD.
func NewOwners() *Owners {
	return &Owners{lookup: user.LookupId, names: map[int64]*userName{}}
}

// Identify fills in p's uid, user and executable, as far as /proc shows them.
func (o *Owners) Identify(p *wire.Process) {
	proc, err := procfs.NewProc(int(p.PID))
	if err != nil {
		return
	}
	// The owner of /proc/PID can be root for an ordinary user's process; the real uid cannot.
	status, err := proc.NewStatus()
	if err != nil {
		return
	}
	uid := int64(status.UIDs[0])
	p.UID, p.User = &uid, o.name(uid)
	if exe, err := proc.Executable(); err == nil {
		p.Exe = strings.TrimSuffix(exe, " (deleted)")
	}
}

// name never waits long for a directory server, never asks it twice at once for
// one uid, and keeps the last name that it gave while it is away.
func (o *Owners) name(uid int64) string {
	n := o.names[uid]
	if n == nil {
		n = &userName{}
		o.names[uid] = n
	}
	stale := time.Since(n.asked) > nameLifetime || (n.name == "" && time.Since(n.asked) > DefaultInterval)
	if n.pending == nil && stale {
		n.asked, n.pending = time.Now(), o.ask(uid)
		select {
		case name := <-n.pending:
			n.learn(name)
		case <-time.After(nameDeadline):
		}
	}
	select {
	case name := <-n.pending:
		n.learn(name)
	default:
	}
	return n.name
}

func (o *Owners) ask(uid int64) chan string {
	answer := make(chan string, 1)
	go func() {
		defer close(answer)
		if u, err := o.lookup(strconv.FormatInt(uid, 10)); err == nil {
			answer <- u.Username
		}
	}()
	return answer
}

func (n *userName) learn(name string) {
	n.pending = nil
	if name != "" {
		n.name = name
	}
}
