// Package enforce carries out the portal's orders on a host: it tells people on
// their terminals and, only if it is allowed to, signals their processes.
//
// The portal says what should happen. What may happen is decided here, from what
// the agent has seen for itself.
package enforce

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const (
	// sightingLifetime is how long a process that has left the GPUs can still be signalled.
	sightingLifetime = time.Hour
	longestGrace     = 365 * 24 * 60 * 60 // seconds; more would overflow a Duration
)

// Config describes an Enforcer. All but StateDir are required.
type Config struct {
	Signals   bool     // whether it may signal processes
	Terminals []string // patterns of the device files that it may write to
	StateDir  string   // keeps what has been done, so that a restart repeats nothing
	Log       *slog.Logger
	Now       func() time.Time
}

// Enforcer carries out orders. Obey must not be called twice at once; the other methods may be called at any time.
type Enforcer struct {
	cfg     Config
	name    func(uid int64) string
	journal *journal

	mu      sync.Mutex
	seen    map[string]sighting // by key
	actions []wire.Action
}

type sighting struct {
	wire.Process
	at time.Time
}

// New returns an Enforcer for this host.
func New(cfg Config) *Enforcer {
	return &Enforcer{cfg: cfg, name: host.NewNames().Of, journal: openJournal(cfg), seen: map[string]sighting{}}
}

// Signals reports whether it may signal processes.
func (e *Enforcer) Signals() bool { return e.cfg.Signals }

// See notes the processes on gpus. No others are ever signalled.
func (e *Enforcer) See(gpus []wire.GPUReport) {
	now := e.cfg.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.seen, func(_ string, s sighting) bool { return now.Sub(s.at) > sightingLifetime })
	for _, gpu := range gpus {
		for _, p := range gpu.Processes {
			if p.Key != "" && p.UID != nil {
				e.seen[p.Key] = sighting{p, now}
			}
		}
	}
}

// TakeActions returns what has been done or declined since the last call.
func (e *Enforcer) TakeActions() []wire.Action {
	e.mu.Lock()
	defer e.mu.Unlock()
	actions := e.actions
	e.actions = nil
	return actions
}

// Obey carries out all the orders that stand, as the portal gave them when it was asked, with fresh reports, at asked.
func (e *Enforcer) Obey(orders []wire.Order, asked time.Time) {
	for _, order := range orders {
		switch order.Kind {
		case wire.OrderTell:
			e.once(order, wire.ProcessRef{}, "", func() (string, error) { return e.tell(order) })
		case wire.OrderCheckpoint:
			for _, p := range order.Processes {
				e.once(order, p, order.Signal, func() (string, error) {
					if !slices.Contains(wire.CheckpointSignals, order.Signal) {
						return "", fmt.Errorf("%q is not a checkpoint signal", order.Signal)
					}
					return "", e.signal(p, order.Signal)
				})
			}
		case wire.OrderStop:
			grace := time.Duration(min(max(order.GraceSeconds, 0), longestGrace)) * time.Second
			for _, p := range order.Processes {
				term := e.once(order, p, "TERM", func() (string, error) { return "", e.signal(p, "TERM") })
				if term.done && asked.Sub(term.since) > grace {
					e.once(order, p, "KILL", func() (string, error) { return "", e.signal(p, "KILL") })
				}
			}
		}
	}
	e.journal.endRound(e.cfg.Now())
}

// once does a step unless it has been done. One that is declined is tried again
// while its order stands, and reported again only if the outcome changes.
func (e *Enforcer) once(order wire.Order, p wire.ProcessRef, signal string, do func() (detail string, err error)) *outcome {
	o := e.journal.meet(step{order.ID, p, signal}, e.cfg.Now())
	if o.done {
		return o
	}
	detail, err := do()
	if err != nil {
		if detail = err.Error(); detail == o.declined {
			return o
		}
		o.declined = detail
	} else {
		e.journal.finish(o, e.cfg.Now())
	}
	e.cfg.Log.Info("order", "kind", order.Kind, "id", order.ID, "booking", order.BookingID, "signal", signal, "pid", p.PID, "done", o.done, "detail", detail)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.actions = append(e.actions, wire.Action{
		At: e.cfg.Now().UTC(), OrderID: order.ID, BookingID: order.BookingID, Signal: signal, PID: p.PID, Done: o.done, Detail: detail,
	})
	return o
}

var errEnded = errors.New("the process has ended")

func (e *Enforcer) signal(p wire.ProcessRef, name string) error {
	if err := e.allow(p); err != nil {
		return err
	}
	return signalIf(int(p.PID), name, func() error {
		id, err := host.Local.Identity(p.PID)
		switch {
		case err != nil || id.Ended:
			return errEnded
		case id.Key != p.Key:
			return errors.New("the PID is now another process's")
		case id.UID != p.UID:
			return errors.New("the process now has another uid")
		case id.Parent == os.Getpid() && runsThisProgram(p):
			return errors.New("the agent does not signal itself")
		}
		return nil
	})
}

func (e *Enforcer) allow(p wire.ProcessRef) error {
	e.mu.Lock()
	seen, ok := e.seen[p.Key]
	e.mu.Unlock()
	switch {
	case !e.cfg.Signals:
		return errors.New("the agent was started without --enforce")
	case p.PID <= 1:
		return errors.New("the agent does not signal init")
	case p.PID == int64(os.Getpid()):
		return errors.New("the agent does not signal itself")
	case p.UID == 0:
		return errors.New("the agent does not signal root's processes")
	case !ok || seen.PID != p.PID || *seen.UID != p.UID:
		return errors.New("the agent has not seen this process on a GPU")
	case seen.System:
		return errors.New("the process is part of the desktop or the driver")
	case seen.Method != wire.ByUID:
		return fmt.Errorf("the owner is known only by %s, which is no proof", seen.Method)
	}
	return nil
}

// runsThisProgram is true of the child that reads the GPUs.
func runsThisProgram(p wire.ProcessRef) bool {
	own, err := os.Stat("/proc/self/exe")
	other, otherErr := os.Stat(fmt.Sprintf("/proc/%d/exe", p.PID))
	return err == nil && otherErr == nil && os.SameFile(own, other)
}
