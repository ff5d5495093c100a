package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	moneyWords = `(?i)\$|USD|unpriced|\bcost|price|\bpays?\b|charge|\bowes?\b|budget|\bvalue\b`
	// unused matches what a site without rates or quotas has no use for.
	unused = moneyWords + "|quota"
)

func TestAWorkstationMeetsNothingThatItDoesNotUse(t *testing.T) {
	t.Parallel()
	w := newWalk(t, "workstation", 1, 2)
	meet := func(name string) {
		t.Helper()
		w.look(name)
		assert.NotRegexp(t, unused, w.page.Text("body"), name)
	}

	w.signIn(w.page, admin, "/")
	w.enrolNodes()
	w.follow("Home")
	w.look("first-start")
	w.follow("We are one team", "We don’t charge")
	assert.NotContains(t, w.page.Text("main"), "Set up Berth")
	meet("home")
	assert.NotRegexp(t, "4 GPUs|8 GPUs|Too few", w.page.Text(".available"))

	w.page.Follow(".prospect.now")
	meet("book")
	assert.Equal(t, "12", strings.ReplaceAll(w.page.Text(".with-presets:has(#gpus)"), " ", ""))
	url := w.book()
	meet("booking")

	w.logInTerminal()
	assert.NotRegexp(t, unused, w.typed(0, "status")+w.typed(0, "quote", "--for", "1h"))
	assert.Contains(t, w.typed(0, "run", "--for", "1h", "--node", "gpu-1", "--", "sh", "-c", "echo on $CUDA_VISIBLE_DEVICES"), "on "+gpuUUID(1, 1))

	w.page.Go(w.url + "/book?gpus=2&start_early=always")
	meet("book-waits")
	w.book()
	meet("queued")
	w.page.Go(url)
	w.page.Click("text=Release")
	meet("release")
	w.follow("Release now")
	meet("released")
	for _, name := range []string{"Timeline", "Bookings", "Queue", "Inbox", "Fleet", "Teams", "everyone", "Efficiency", "Usage"} {
		w.follow(name)
		meet(name)
	}
	w.page.ReloadUntil("Share of the total")
	meet("usage")
	w.follow("everyone")
	meet("usage-of-the-team")
	assert.NotRegexp(t, unused, w.typed(0, "usage"))

	// An admin may set a first quota, and so is shown the way to it.
	for _, path := range [][]string{{"Admin"}, {"Admin", "Classes"}, {"Teams", "everyone", "Settings"}, {"Planning"}, {"Planning", "Output"}} {
		w.follow(path...)
		w.look(strings.Join(path, "-"))
		assert.NotRegexp(t, moneyWords, w.page.Text("body"), path)
	}
}
