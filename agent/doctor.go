package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-gpu/berth/agent/enforce"
	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Verdict is the result of a Check.
type Verdict string

// With a warning the agent works, but sees or does less than it could.
const (
	Passed    Verdict = "ok"
	Warning   Verdict = "warning"
	Failed    Verdict = "failed"
	Unchecked Verdict = "unknown"
)

// Check is one thing that the agent needs, as it was found.
type Check struct {
	Name    string
	Verdict Verdict
	Found   string
	Mend    string // empty if it passed
}

// Examine checks what Run needs on c.Host. It writes nothing, sends no report, and spends no join token.
func (c Config) Examine(ctx context.Context) []Check {
	c = c.withDefaults()
	portal, offset := c.checkPortal(ctx)
	return []Check{checkDriver(c.sample(ctx, nil)), c.checkNamespace(), c.checkPermissions(), checkClock(offset), portal}
}

var driverMends = map[wire.DriverState]string{
	wire.DriverLibraryNotFound: "Install the NVIDIA driver, or name its libnvidia-ml.so.1 with --nvml-library.",
	wire.DriverNotLoaded:       "Load the kernel module with modprobe nvidia. If that fails, dmesg says why; Secure Boot refuses an unsigned module.",
	wire.DriverMismatch:        "The driver was upgraded while its old kernel module stayed loaded. Reboot.",
	wire.DriverUnresponsive:    "Start nvidia-persistenced if the driver is only slow to wake. If nvidia-smi hangs too, reboot.",
}

func checkDriver(s Sample) Check {
	const name, look = "Driver", "See whether nvidia-smi works, and look for NVRM lines in dmesg."
	if s.Driver.State != wire.DriverOK {
		mend, ok := driverMends[s.Driver.State]
		if !ok {
			mend = look
		}
		return Check{name, Failed, s.Driver.Message, mend}
	}
	for _, gpu := range s.GPUs {
		if gpu.Health == wire.HealthFailed {
			return Check{name, Failed, fmt.Sprintf("GPU %d (%s) has failed: %s", gpu.Index, gpu.UUID, gpu.Fault), look + " Reset the GPU, or reboot."}
		}
	}
	switch {
	case s.Driver.Message != "":
		return Check{name, Failed, s.Driver.Message, look}
	case len(s.GPUs) == 0:
		return Check{name, Failed, "the driver lists no GPUs", "In a container, pass all GPUs in. " + look}
	}
	const unexplainedMiB = 1024 // more than any driver keeps for itself
	for _, gpu := range s.GPUs {
		switch {
		case gpu.Health != wire.HealthOK:
			return Check{name, Warning, fmt.Sprintf("GPU %d (%s): %s", gpu.Index, gpu.UUID, gpu.Fault), look}
		case gpu.Processes == nil && !gpu.SharedMemory && gpu.MemoryUsedMiB != nil && *gpu.MemoryUsedMiB > unexplainedMiB:
			return Check{
				name, Warning, fmt.Sprintf("GPU %d has %d MiB in use, and no process", gpu.Index, *gpu.MemoryUsedMiB),
				"Run the agent as root in the host's PID namespace. If it is, fuser -v /dev/nvidia* shows who holds the GPU.",
			}
		}
	}
	return Check{name, Passed, fmt.Sprintf("version %s; GPUs: %d", s.Driver.Version, len(s.GPUs)), ""}
}

func (c Config) checkNamespace() Check {
	const name = "PID namespace"
	if err := c.Host.CheckPIDNamespace(); err != nil {
		return Check{name, Failed, err.Error(), "Run it on the host, or give its container --pid=host (in Kubernetes, hostPID: true)."}
	}
	return Check{name, Passed, "the host's", ""}
}

func (c Config) checkPermissions() Check {
	const name, asRoot = "Permissions", "Run the agent as root; in a container, with the capabilities SYS_PTRACE and KILL."
	if err := canCreateIn(c.StateDir); err != nil {
		return Check{name, Failed, err.Error(), "Run the agent as root, or name a folder that it may write with --state-dir."}
	}
	if _, err := c.Host.Identity(1); err != nil {
		return Check{name, Failed, "/proc hides other users' processes, which would have no owner", asRoot}
	}
	if _, err := os.Readlink(filepath.Join(string(c.Host), "proc/1/exe")); err != nil || os.Geteuid() != 0 {
		return Check{name, Warning, "may be unable to read other users' executables, write to their terminals or signal their processes", asRoot}
	}
	if err := enforce.CheckKernel(); err != nil {
		return Check{name, Warning, "--enforce would not work: " + err.Error(), "Upgrade the kernel, or allow pidfd_open in the sandbox."}
	}
	return Check{name, Passed, "root, and may write " + c.StateDir, ""}
}

// canCreateIn looks at dir or, if that is yet to be made, at the nearest folder above it.
func canCreateIn(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir:
		return canCreateIn(filepath.Dir(dir))
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", dir)
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("cannot write %s: %w", dir, err)
	}
	return nil
}

func checkClock(offset *time.Duration) Check {
	const name = "Clock"
	switch {
	case offset == nil:
		return Check{name, Unchecked, "the portal has not told its time", "Mend the portal's check first."}
	case offset.Abs() > clockTolerance:
		return Check{name, Failed, describeOffset(*offset), "Turn on time synchronisation, here and on the portal's host: timedatectl set-ntp true."}
	}
	return Check{name, Passed, fmt.Sprintf("within %s of the portal's", clockTolerance), ""}
}

// checkPortal also gives the offset of this node's clock, if it learns it.
func (c Config) checkPortal(ctx context.Context) (Check, *time.Duration) {
	const (
		name  = "Portal"
		reach = "Check BERTH_URL, and that this node may connect to it: DNS, firewall, HTTPS_PROXY, the certificate."
		join  = "Make a join token on the portal's admin page, and start the agent with it in BERTH_JOIN_TOKEN."
	)
	if _, err := client.New(c.URL, ""); err != nil {
		return Check{name, Failed, err.Error(), "Set BERTH_URL."}, nil
	}
	token, err := c.loadToken()
	if err != nil {
		return Check{name, Failed, "cannot read the node's token: " + err.Error(), "Run this as the agent's user, with its --state-dir."}, nil
	}
	portal, err := client.New(c.URL, token, client.WithTransport(c.Transport))
	if err != nil {
		return Check{name, Failed, err.Error(), "Delete " + c.tokenFile().Path() + ". " + join}, nil
	}
	asked := c.Now()
	now, err := askTime(ctx, portal, token != "")
	var offset *time.Duration
	if !now.IsZero() {
		offset = new(clockOffset(asked, c.Now(), now))
	}
	problem, refused := errors.AsType[*wire.Problem](err)
	switch {
	case token != "" && refused && problem.Status == http.StatusUnauthorized:
		return Check{name, Failed, "it refuses this node's token: " + err.Error(), join}, offset
	case err != nil:
		return Check{name, Failed, err.Error(), reach}, offset
	case token != "":
		return Check{name, Passed, fmt.Sprintf("%s takes the token of %s", c.URL, c.Node), ""}, offset
	case c.JoinToken != "":
		return Check{name, Warning, fmt.Sprintf("%s answers; %s has not enrolled, and the join token was not tried", c.URL, c.Node), "Start berth-agent run."}, offset
	}
	return Check{name, Failed, fmt.Sprintf("%s answers, but %s has not enrolled", c.URL, c.Node), join}, offset
}

// askTime tries a node's token on an empty list of reports.
func askTime(ctx context.Context, portal *client.Client, enrolled bool) (time.Time, error) {
	if !enrolled {
		return portal.Ping(ctx)
	}
	checkin, err := portal.Report(ctx, wire.Reports{Reports: []wire.Report{}})
	return checkin.Now, err
}
