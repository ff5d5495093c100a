// Package supervise runs a command for as long as a booking holds GPUs on this host.
//
// It acts on what the portal says. While that is away it goes by the last end that it
// heard of, since from then on the GPUs may be promised to someone else.
// It takes over the process's signals and children, so a process runs one job.
package supervise

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// The exit statuses that are not the command's, as timeout(1) and the shells have them.
const (
	ExitOutOfTime = 124
	ExitFailed    = 125
	ExitCannotRun = 126
	ExitNotFound  = 127
	exitSignalled = 128
)

// settlePatience is how long the outcome and the release wait for a portal that is away.
const settlePatience = 10 * time.Minute

// Job is a command, and the booking in which it runs.
type Job struct {
	Portal  *client.Client
	Booking wire.Booking
	// Path is the program, and Args its arguments from the name on.
	Path string
	Args []string
	// Signals is from Listen.
	Signals <-chan os.Signal
	// Checkpoint is sent with a notice to the command of an interruptible booking; zero for none.
	Checkpoint syscall.Signal
	// Poll is the time between two looks at the booking, and Grace that between TERM and KILL.
	Poll, Grace time.Duration
	// Overstay is how long the command outlives its last known end while the portal is away.
	Overstay time.Duration
	// Say tells the person one line. Describe words how a booking stands.
	Say      func(line string)
	Describe func(wire.Booking) string
}

// news is one look at the booking.
type news struct {
	booking wire.Booking
	err     error
}

type supervisor struct {
	Job
	news <-chan news
	// told is the last description that was said, and away that the last look failed.
	told string
	away bool
	// heardAt is when the portal last answered.
	heardAt time.Time
	// result is nil until the command has run.
	result *wire.Result
	starts int
}

// Run waits for the booking, runs the command, records the outcome and releases
// the booking. It returns the status to exit with. Signals end it, and ctx does not.
func Run(ctx context.Context, job Job) int {
	ctx = context.WithoutCancel(ctx)
	watching, stop := context.WithCancel(ctx)
	s := &supervisor{Job: job, news: watch(watching, job), heardAt: time.Now()}
	s.tell()
	status := s.supervise()
	stop()
	s.settle(ctx)
	return status
}

// watch looks at the booking on its own goroutine, so that a slow portal holds up no signal.
func watch(ctx context.Context, job Job) <-chan news {
	out := make(chan news)
	go func() {
		for {
			select {
			case <-time.After(job.Poll):
			case <-ctx.Done():
				return
			}
			booking, err := job.Portal.Booking(ctx, job.Booking.ID)
			select {
			case out <- news{booking, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return out
}

func (s *supervisor) supervise() int {
	for {
		if status, ready := s.await(); !ready {
			return status
		}
		if status, again := s.runOnce(); !again {
			return status
		}
		s.Say("The command starts again when the booking resumes.")
	}
}

// await waits until the command may start, or else gives the status to exit with.
func (s *supervisor) await() (status int, ready bool) {
	// A run that has had its notice is too short to start in, and the command may just have left it.
	for !s.Booking.Active() || s.Booking.Noticed || s.unheardPastEnd(0) || len(s.Signals) > 0 {
		if s.Booking.Over() {
			s.Say("The booking is over, and the command is not done.")
			return ExitOutOfTime, false
		}
		select {
		case n := <-s.news:
			if n.err != nil && !client.Away(n.err) {
				s.Say(n.err.Error())
				return ExitFailed, false
			}
			s.hear(n)
		case sig := <-s.Signals:
			if asksToEnd(sig) {
				return statusOf(sig), false
			}
		}
	}
	return 0, true
}

// runOnce runs the command until it ends or loses its GPUs, and says whether it shall run again.
func (s *supervisor) runOnce() (status int, again bool) {
	gpus := gpusOf(s.Booking)
	p, err := start(s.Path, s.Args, environment(s.Booking.ID, gpus, s.starts))
	if err != nil {
		s.Say(err.Error())
		return s.record("failed", ExitCannotRun), false
	}
	s.starts++
	var noticed, warned, ending bool
	for {
		notice := s.Booking.Noticed || s.unheardPastEnd(s.Overstay/2)
		if notice && s.Booking.Interruptible && s.Checkpoint != 0 && !noticed {
			s.Say("Sending the command its checkpoint signal.")
			p.signal(s.Checkpoint)
			warned = true
		}
		noticed = notice
		select {
		case sig := <-s.Signals:
			ending = ending || asksToEnd(sig)
			p.passOn(sig)
		case <-p.exited:
			return s.exited(p.stop(s.Grace), warned, ending)
		case n := <-s.news:
			if s.hear(n); !s.holds(gpus) {
				return s.evict(p, "the booking no longer holds its GPUs")
			} else if s.unheardPastEnd(s.Overstay) {
				return s.evict(p, "the booking's time is up, and the portal cannot be asked whether it has more")
			}
		}
	}
}

// exited judges a command that has ended by itself. After the checkpoint signal
// even 0 may mean "saved", and running once too often loses less than stopping halfway.
func (s *supervisor) exited(status int, warned, ending bool) (int, bool) {
	// Ctrl-C reaches the command and this process at once, in either order.
	if len(s.Signals) > 0 && asksToEnd(<-s.Signals) {
		ending = true
	}
	switch {
	case warned && !ending:
		return s.record("interrupted", status), true
	case status == 0:
		return s.record("completed", status), false
	case ending:
		return s.record("stopped", status), false
	}
	return s.record("failed", status), false
}

// evict stops a command whose GPUs are no longer the booking's.
func (s *supervisor) evict(p *process, why string) (status int, again bool) {
	s.Say("Stopping the command: " + why + ".")
	s.record("interrupted", p.stop(s.Grace))
	return ExitOutOfTime, s.Booking.Interruptible && !s.Booking.Over()
}

// unheardPastEnd reports whether the portal has been away, and the booking's end past, for
// as long as d. It takes both, so that one failed look by a host whose clock is ahead stops nothing.
func (s *supervisor) unheardPastEnd(d time.Duration) bool {
	return s.away && s.Booking.End != nil && time.Since(*s.Booking.End) >= d && time.Since(s.heardAt) >= d
}

// holds reports whether a command that was given gpus may go on. It may after
// the booking has shrunk or grown, but not after it has moved.
func (s *supervisor) holds(gpus []string) bool {
	now := gpusOf(s.Booking)
	return s.Booking.Active() && (within(now, gpus) || within(gpus, now))
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(uuid string) bool { return !slices.Contains(all, uuid) })
}

func gpusOf(b wire.Booking) (uuids []string) {
	for _, on := range b.Placement {
		uuids = append(uuids, on.GPUUUIDs...)
	}
	return uuids
}

func (s *supervisor) record(outcome string, status int) int {
	s.result = &wire.Result{Outcome: outcome, ExitCode: &status}
	return status
}

// hear takes in a look at the booking. One that failed leaves it as it was last seen.
func (s *supervisor) hear(n news) {
	switch {
	case n.err != nil && !s.away:
		s.Say(fmt.Sprintf("Lost touch with the portal, and going on as before: %v", n.err))
	case n.err == nil && s.away:
		s.Say("The portal is back.")
	}
	if s.away = n.err != nil; !s.away {
		s.Booking, s.heardAt = n.booking, time.Now()
		s.tell()
	}
}

func (s *supervisor) tell() {
	if now := s.Describe(s.Booking); now != s.told {
		s.told = now
		s.Say(now)
	}
}

// settle records the outcome and releases the booking, waiting a while for a portal that is away.
func (s *supervisor) settle(ctx context.Context) {
	deadline := time.After(settlePatience)
	err := s.report(ctx)
	if client.Away(err) {
		s.Say("Waiting for the portal, to release the booking. Ctrl-C gives up.")
	}
	for patient := true; patient && client.Away(err); {
		select {
		case <-time.After(s.Poll):
			err = s.report(ctx)
		case <-deadline:
			patient = false
		case sig := <-s.Signals:
			patient = !asksToEnd(sig)
		}
	}
	if err != nil {
		s.Say(fmt.Sprintf("Could not finish with the booking: %v", err))
		s.Say("To free its GPUs: berth release " + s.Booking.ID)
	}
}

// report can be repeated. An outcome that the portal refuses does not keep the GPUs held.
func (s *supervisor) report(ctx context.Context) error {
	var refused error
	if s.result != nil {
		if _, refused = s.Portal.RecordOutcome(ctx, s.Booking.ID, *s.result); client.Away(refused) {
			return refused
		}
	}
	booking, err := s.Portal.Release(ctx, s.Booking.ID)
	if err != nil {
		return err
	}
	s.Booking = booking
	s.tell()
	return refused
}
