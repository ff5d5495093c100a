package enforce

import (
	"bufio"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// bench is an Enforcer with a clock that the test moves.
type bench struct {
	*Enforcer
	now time.Time
}

func newBench(t *testing.T) *bench {
	t.Helper()
	b := &bench{now: time.Unix(1700000000, 0)}
	b.Enforcer = New(Config{Signals: true, StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler), Now: func() time.Time { return b.now }})
	return b
}

// after gives an answer once d has passed, and returns what came of it.
func (b *bench) after(d time.Duration, orders ...wire.Order) (did []string) {
	b.now = b.now.Add(d)
	b.Obey(orders, b.now)
	for _, a := range b.TakeActions() {
		did = append(did, fmt.Sprint(a.Signal, " ", a.Done, " ", a.Detail))
	}
	return did
}

func (b *bench) see(p wire.Process) wire.ProcessRef {
	b.See([]wire.GPUReport{{Processes: []wire.Process{p}}})
	return wire.ProcessRef{PID: p.PID, UID: *p.UID, Key: p.Key}
}

// stubborn starts a child that only KILL ends.
func stubborn(t *testing.T) wire.Process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `trap "" TERM USR1; echo; read line`)
	if cmd.Dir = "/"; os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	}
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	_, err = bufio.NewReader(out).ReadByte()
	require.NoError(t, err)
	p := wire.Process{PID: int64(cmd.Process.Pid)}
	host.NewOwners(host.Local).Identify(&p)
	return p
}

func stop(p wire.ProcessRef) wire.Order {
	return wire.Order{ID: "stop", Kind: wire.OrderStop, GraceSeconds: 60, Processes: []wire.ProcessRef{p}}
}

func TestKillWaitsForAWholeGraceInWhichTheOrderStood(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	order := stop(b.see(stubborn(t)))
	assert.Equal(t, []string{"TERM true "}, b.after(0, order))
	assert.Empty(t, b.after(59*time.Second, order))
	assert.Empty(t, b.after(time.Minute), "withdrawn")
	assert.Empty(t, b.after(time.Minute, order), "it stands again, with a new grace")
	assert.Equal(t, []string{"KILL true "}, b.after(61*time.Second, order))
	assert.Empty(t, b.after(time.Minute, order))
}

func TestARestartRepeatsNoSignal(t *testing.T) {
	t.Parallel()
	b, p := newBench(t), stubborn(t)
	ref := b.see(p)
	checkpoint := wire.Order{ID: "save", Kind: wire.OrderCheckpoint, Signal: "USR1", Processes: []wire.ProcessRef{ref}}
	assert.Equal(t, []string{"USR1 true ", "TERM true "}, b.after(0, checkpoint, stop(ref)))

	b.Enforcer = New(b.cfg)
	b.see(p)
	assert.Empty(t, b.after(2*time.Minute, checkpoint, stop(ref)))
	assert.Equal(t, []string{"KILL true "}, b.after(2*time.Minute, checkpoint, stop(ref)))
}

func TestAProcessIsLookedAtAgainBeforeItIsSignalled(t *testing.T) {
	t.Parallel()
	for want, since := range map[string]func(*wire.Process){
		"the PID is now another process's": func(p *wire.Process) { p.Key += "0" },
		"the process now has another uid":  func(p *wire.Process) { *p.UID++ },
	} {
		b, p := newBench(t), stubborn(t)
		since(&p)
		order := stop(b.see(p))
		assert.Equal(t, []string{"TERM false " + want}, b.after(0, order))
		assert.Empty(t, b.after(2*time.Minute, order), "said once, and no KILL without a TERM")
	}
}

func TestACheckpointCannotKill(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	order := wire.Order{Kind: wire.OrderCheckpoint, Signal: "KILL", Processes: []wire.ProcessRef{b.see(stubborn(t))}}
	assert.Equal(t, []string{`KILL false "KILL" is not a checkpoint signal`}, b.after(0, order))
	order.Kind = "reboot"
	assert.Empty(t, b.after(0, order))
}

// These go no further than allow, which signals nothing.
func TestSomeProcessesAreNeverSignalled(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*wire.Process){
		"init":     func(p *wire.Process) { p.PID = 1 },
		"itself":   func(p *wire.Process) { p.PID = int64(os.Getpid()) },
		"root":     func(p *wire.Process) { *p.UID = 0 },
		"desktop":  func(p *wire.Process) { p.System = true },
		"subuid":   func(p *wire.Process) { p.Method = wire.BySubUID },
		"on a GPU": func(p *wire.Process) { p.Key = "" },
	} {
		b, p := newBench(t), wire.Process{PID: 1 << 23, UID: new(int64(1000)), Key: "key", Method: wire.ByUID}
		require.NoError(t, b.allow(b.see(p)))
		change(&p)
		assert.ErrorContains(t, b.allow(b.see(p)), want)
	}
}

// terminal opens a pseudo-terminal, the only one that b may write to, as ada's.
func (b *bench) terminal(t *testing.T) (screen *os.File, path string) {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	screen, path = os.NewFile(uintptr(fd), "ptmx"), fmt.Sprint("/dev/pts/", number)
	shell, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = shell.Close(), screen.Close() })
	require.NoError(t, screen.SetReadDeadline(time.Now().Add(time.Minute)))
	b.cfg.Terminals, b.name = []string{path}, func(int64) string { return "ada" }
	return screen, path
}

func tell(user, text string) wire.Order {
	return wire.Order{ID: user, Kind: wire.OrderTell, UnixUsers: []string{user}, Text: text}
}

func TestOnlyItsUserIsToldOnceAndInPlainText(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.cfg.Signals = false
	screen, _ := b.terminal(t)
	orders := []wire.Order{tell("bob", "Not for Ada."), tell("ada", "Zoë \x1b[2J\u009b\a\u202e\xffis next\r\nat 14:00!")}
	assert.Equal(t, []string{" false none of the users has a terminal here", " true told 1 of 1 terminals"}, b.after(0, orders...))
	assert.Empty(t, b.after(time.Minute, orders...))
	shown, err := bufio.NewReader(screen).ReadString('!')
	require.NoError(t, err)
	assert.Regexp(t, `^\r+\nMessage from Berth:\r+\nZoë \[2Jis next\r+\nat 14:00!$`, shown)
}

func TestAStoppedTerminalHoldsNothingUpAndIsToldLater(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	_, path := b.terminal(t)
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	require.NoError(t, err)
	defer func() { _ = unix.Close(fd) }()
	require.NoError(t, unix.IoctlSetInt(fd, unix.TCXONC, unix.TCOOFF))
	assert.Equal(t, []string{" false none of the users' terminals took the message"}, b.after(0, tell("ada", "Soon.")))
	require.NoError(t, unix.IoctlSetInt(fd, unix.TCXONC, unix.TCOON))
	assert.Equal(t, []string{" true told 1 of 1 terminals"}, b.after(0, tell("ada", "Soon.")))
}
