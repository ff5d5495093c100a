package host

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// tick is the unit of a process's start time on every architecture that has NVIDIA GPUs.
const tick = 10 * time.Millisecond

// Identity is what the kernel vouches for about a process.
type Identity struct {
	// Key is the boot's id, the PID and the start time; empty if the boot's id cannot be read.
	Key    string
	UID    int64 // the real one
	Parent int
	Ended  bool // and not yet reaped

	sinceBoot time.Duration
	proc      procfs.Proc
}

// Identity fails for a PID that /proc lacks or hides.
func (r Root) Identity(pid int64) (Identity, error) {
	fs, err := r.procfs()
	if err != nil {
		return Identity{}, err
	}
	proc, err := fs.Proc(int(pid))
	if err != nil {
		return Identity{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return Identity{}, err
	}
	uid, err := r.realUID(pid)
	if err != nil {
		return Identity{}, err
	}
	id := Identity{
		UID: uid, Parent: stat.PPID, Ended: stat.State == "Z" && stat.NumThreads <= 1,
		sinceBoot: time.Duration(stat.Starttime) * tick, proc: proc,
	}
	if boot := r.BootID(); boot != "" {
		id.Key = fmt.Sprintf("%s:%d:%d", boot, pid, stat.Starttime)
	}
	return id, nil
}

// realUID comes from status, since the owner of /proc/PID can be root for an ordinary user's process.
// It is parsed here because procfs gives 0, which is root, for a status that lacks it.
func (r Root) realUID(pid int64) (int64, error) {
	_, rest, _ := strings.Cut(r.text("proc", strconv.FormatInt(pid, 10), "status"), "\nUid:\t")
	uid, _, _ := strings.Cut(rest, "\t")
	return strconv.ParseInt(uid, 10, 64)
}

// Owners ties processes to Unix users, containers and jobs. It is not safe for concurrent use.
type Owners struct {
	root     Root
	names    *Names
	bookings answers[string]

	bootedAt *time.Time
	bootRead time.Time
}

// NewOwners reads the host at root.
func NewOwners(root Root) *Owners {
	return &Owners{root: root, names: NewNames(), bookings: answers[string]{}}
}

// Identify fills in as much of p as the host shows. A PID that /proc lacks stays without an owner.
func (o *Owners) Identify(p *wire.Process) {
	id, err := o.root.Identity(p.PID)
	if err != nil {
		return
	}
	exe, _ := id.proc.Executable()
	cgroups, _ := id.proc.Cgroups()
	l := launchOf(cgroups)
	name, method := o.user(p.PID, id.UID, l)
	// If the PID changed hands meanwhile, these are facts about two processes.
	if stat, err := id.proc.Stat(); err != nil || time.Duration(stat.Starttime)*tick != id.sinceBoot {
		return
	}
	p.UID, p.User, p.Method, p.Key = &id.UID, name, method, id.Key
	p.Exe = strings.TrimSuffix(exe, " (deleted)")
	p.Container, p.Pod, p.SlurmJob = l.container, l.pod, l.slurmJob
	if boot := o.boot(); boot != nil {
		p.StartedAt = new(boot.Add(id.sinceBoot).Truncate(time.Second))
	}
	if l.container != "" {
		p.Booking = o.bookings.get(l.container, func() string { return o.booking(l) })
	}
}

// boot is read afresh now and then, because it moves when the clock is set.
func (o *Owners) boot() *time.Time {
	if time.Since(o.bootRead) > time.Minute {
		o.bootedAt, o.bootRead = o.root.BootedAt(), time.Now()
	}
	return o.bootedAt
}

// user prefers a person's real uid: a loginuid that is unset can be written by anyone.
func (o *Owners) user(pid, uid int64, l launch) (string, wire.OwnerMethod) {
	dir := "proc/" + strconv.FormatInt(pid, 10)
	// A daemon that an admin started by hand would pass that admin's loginuid to all that it launches.
	if uid == 0 && !l.byDaemon() {
		login, err := strconv.ParseInt(o.root.text(dir, "loginuid"), 10, 64)
		if err == nil && login != 0 && login != math.MaxUint32 {
			if name := o.names.Of(login); name != "" {
				return name, wire.ByLoginUID
			}
		}
	}
	name := o.names.Of(uid)
	// A directory's uids can lie within someone's range, so only a process in a user namespace is mapped.
	if name == "" && inUserNamespace(o.root.text(dir, "uid_map")) {
		if owner := o.subuidOwner(uid); owner != "" {
			return owner, wire.BySubUID
		}
	}
	return name, wire.ByUID
}

func inUserNamespace(uidMap string) bool {
	return uidMap != "" && strings.Join(strings.Fields(uidMap), " ") != "0 0 4294967295"
}

func (o *Owners) subuidOwner(uid int64) string {
	for line := range strings.Lines(o.root.text("etc/subuid")) {
		owner, span, _ := strings.Cut(strings.TrimSpace(line), ":")
		var first, count int64
		if _, err := fmt.Sscanf(span, "%d:%d", &first, &count); err != nil || strings.HasPrefix(owner, "#") || uid < first || uid-first >= count {
			continue
		}
		if number, err := strconv.ParseInt(owner, 10, 64); err == nil {
			return o.names.Of(number)
		}
		return owner
	}
	return ""
}
