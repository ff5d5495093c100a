package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/e2e/browser"
	"github.com/berth-gpu/berth/e2e/oidcprovider"
)

// The steps that wait for a sweep come last, so that they all wait at once.
func TestThreeUsersWalkThroughANewSite(t *testing.T) {
	t.Parallel()
	w := newWalk(t, "walk", 3, 8)

	w.signIn(w.page, admin, "/")
	w.chooseSettings()
	w.enrolNodes()
	w.namePool()
	w.makeTeam("vision", "8")
	w.makeTeam("language", "16")
	w.setRateAndClass()
	w.setPolicies()
	w.importPastUse()

	// A lead by a group is known from their first sign-in. Until then, requests go to the admins.
	w.become(teamLead)
	w.disputeALine()
	w.setABudget()
	w.exportForFinance()

	w.become(researcher)
	w.logInTerminal()
	w.runOnOneGPU()
	used := w.bookUseAndRelease()
	idle := w.bookAndExtend()
	weekend := w.bookTheWeekend()
	w.beRefused()
	w.borrowAndBeInterrupted()

	w.become(teamLead)
	w.approve(weekend)

	w.become(admin)
	w.planDriverUpgrade()
	w.decideWhetherToBuy()
	w.findWhoHadAGPU()

	w.become(researcher)
	w.beToldOfIdleness(idle)
	w.followACharge(used)

	w.become(teamLead)
	w.findLargestWaste()
}

// walk is a new site, with one browser and one terminal that its people take turns at.
type walk struct {
	*site
	page *browser.Page
	// nodes are named gpu-1, gpu-2 and so on.
	nodes map[string]*nvmltest.Library
	// terminal is the environment of commands, with a home folder of their own.
	terminal []string
	// today is midnight in UTC, the site's zone, as of the walk's start.
	today time.Time

	name     string
	pictures int
}

func newWalk(t *testing.T, name string, nodes, gpusEach int) *walk {
	t.Helper()
	w := &walk{
		name: name, nodes: map[string]*nvmltest.Library{},
		terminal: []string{"XDG_CONFIG_HOME=" + t.TempDir()}, today: time.Now().UTC().Truncate(24 * time.Hour),
	}
	for n := 1; n <= nodes; n++ {
		machine := nvmltest.NewMachine()
		for i := range gpusEach {
			machine.GPUs = append(machine.GPUs, nvmltest.H100(i, gpuUUID(n, i)))
		}
		w.nodes[fmt.Sprint("gpu-", n)] = nvmltest.Install(t, machine)
	}
	w.site, w.page = serve(t, false), openBrowser(t)
	return w
}

func gpuUUID(node, index int) string {
	return fmt.Sprintf("GPU-5f1c0a52-0000-4000-8000-%06d%06d", node, index)
}

// lastMonth is the first day of the month before this one.
func (w *walk) lastMonth() time.Time { return w.today.AddDate(0, 0, 1-w.today.Day()).AddDate(0, -1, 0) }

// saturday is that of the first weekend that no short booking of today reaches.
func (w *walk) saturday() time.Time {
	day := w.today.AddDate(0, 0, 3)
	return day.AddDate(0, 0, int(time.Saturday-day.Weekday()))
}

// look takes the page's picture, if BERTH_SCREENSHOTS names a folder.
func (w *walk) look(name string) {
	w.t.Helper()
	if dir := os.Getenv("BERTH_SCREENSHOTS"); dir != "" {
		w.pictures++
		album{w.t, w.page, dir}.take(fmt.Sprintf("%s-%02d-%s", w.name, w.pictures, name))
	}
}

func (w *walk) become(who oidcprovider.Account) {
	w.t.Helper()
	w.page.Follow("text=Sign out")
	w.signIn(w.page, who, "/")
}

// follow presses the links or buttons that have these texts, in turn. Each must lead to a good page.
func (w *walk) follow(texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		require.Equal(w.t, http.StatusOK, w.page.Follow("text="+text), "%s led to: %s", text, w.page.Text("body"))
	}
}

// fill takes labels and values in turn.
func (w *walk) fill(pairs ...string) {
	w.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		w.page.Fill("label="+pairs[i], pairs[i+1])
	}
}

// book sends the booking form, and returns the booking's address.
func (w *walk) book() string {
	w.t.Helper()
	require.Equal(w.t, http.StatusOK, w.page.Follow("button[form=book]"), w.page.Text("main"))
	return w.page.URL()
}

// typed runs berth in the terminal, and returns all that it printed. It must exit with that status.
func (w *walk) typed(status int, args ...string) string {
	w.t.Helper()
	cmd := command(w.t.Context(), w.terminal, w.berth, args...)
	printed, err := cmd.CombinedOutput()
	w.t.Logf("$ berth %s\n%s", strings.Join(args, " "), printed)
	require.Equal(w.t, status, cmd.ProcessState.ExitCode(), err)
	return string(printed)
}

// logInTerminal approves "berth login" as whoever has the browser.
func (w *walk) logInTerminal() {
	login, output := command(w.t.Context(), w.terminal, w.berth, "login", w.url, "--poll", "100ms"), &process{name: "berth login"}
	login.Stdout, login.Stderr = output, output
	require.NoError(w.t, login.Start())
	output.await(w.t, func() bool { return strings.Contains(output.written(), "Waiting") })
	shown := regexp.MustCompile(`Open (\S+) .* code (\S+)`).FindStringSubmatch(output.written())
	w.page.Go(shown[1])
	w.fill("Code", shown[2])
	w.follow("Continue")
	w.look("terminal-login")
	w.follow("Approve")
	require.NoError(w.t, login.Wait(), output.written())
	require.Contains(w.t, output.written(), "Logged in to "+w.url)
}
