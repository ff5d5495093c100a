// Package nvml reads NVIDIA GPUs.
//
// NVML can block for ever, crash, and stay broken after a failed start. So it is
// loaded only in a child process, which runs Serve, and a Source watches that child.
package nvml

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const (
	// answerDeadline is how long a sample waits before the driver counts as unresponsive.
	answerDeadline = 10 * time.Second
	// killDeadline is longer, because a driver without persistence mode is slow to start.
	killDeadline = 2 * time.Minute
	firstRetry   = time.Second
	lastRetry    = 30 * time.Second
)

// Source is an agent.Source. Sample and Close are not safe for concurrent use.
type Source struct {
	args           []string
	answerDeadline time.Duration
	killDeadline   time.Duration
	owners         *host.Owners
	node           node
	kernelLog      kernelLog
	now            func() time.Time

	child   *child
	failure wire.Driver // why there is no working child
	retry   time.Duration
	retryAt time.Time
}

// NewSource returns a source whose child is this program, run with args. Those must lead it to call Serve.
func NewSource(args ...string) *Source {
	return &Source{
		args: args, answerDeadline: answerDeadline, killDeadline: killDeadline, now: time.Now, owners: host.NewOwners(host.Local),
		node: node{withdrawals: withdrawals{Boot: host.Local.BootID(), ByCard: map[string]withdrawal{}}},
	}
}

// Sample reads every GPU, or says why it cannot.
func (s *Source) Sample(ctx context.Context) agent.Sample {
	r := s.read(ctx)
	if r.Driver.State != wire.DriverOK {
		return agent.Sample{Driver: r.Driver}
	}
	sample := agent.Sample{Driver: r.Driver}
	sample.GPUs, sample.Driver.Message = s.node.gpus(r, s.kernelLog.take(), s.now())
	for _, gpu := range sample.GPUs {
		for i := range gpu.Processes {
			s.owners.Identify(&gpu.Processes[i])
		}
	}
	return sample
}

// Observe does nothing: real GPUs do not depend on what the portal says.
func (*Source) Observe(wire.Checkin) {}

// Close ends the child. It does not wait long for one that is stuck in the kernel.
func (s *Source) Close() {
	s.kernelLog.close()
	s.node.withdrawals.close()
	if s.child == nil {
		return
	}
	s.child.kill()
	select {
	case <-s.child.gone:
	case <-time.After(time.Second):
	}
}

func (s *Source) read(ctx context.Context) reading {
	if s.child == nil || s.child.killed {
		// A child that cannot be killed gets no successor, which would only stick as well.
		if time.Now().Before(s.retryAt) || (s.child != nil && !s.child.isGone()) {
			return reading{Driver: s.failure}
		}
		var err error
		if s.child, err = startChild(s.args); err != nil {
			return s.fail(wire.Driver{State: wire.DriverError, Message: "cannot start the process that reads NVML: " + err.Error()})
		}
	}

	r, err := s.child.ask(ctx, s.answerDeadline)
	switch {
	case errors.Is(err, errNoAnswer):
		driver := wire.Driver{State: wire.DriverUnresponsive, Message: fmt.Sprintf("NVML has not answered for over %s", s.answerDeadline)}
		if time.Since(s.child.asked) < s.killDeadline {
			return reading{Driver: driver}
		}
		return s.fail(driver)
	case err != nil:
		return s.fail(wire.Driver{State: wire.DriverError, Message: err.Error()})
	case r.Driver.State != wire.DriverOK:
		return s.fail(r.Driver)
	}
	s.retry = 0
	return r
}

// fail ends the child, so that the next try loads the library afresh.
func (s *Source) fail(driver wire.Driver) reading {
	if s.child != nil {
		s.child.kill()
	}
	s.retry = min(max(2*s.retry, firstRetry), lastRetry)
	s.failure, s.retryAt = driver, time.Now().Add(s.retry)
	return reading{Driver: driver}
}
