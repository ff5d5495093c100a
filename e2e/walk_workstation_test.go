package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// unused matches what a site without rates or quotas has no use for.
const unused = `(?i)\$|USD|unpriced|\bcost|price|\bpays?\b|charge|\bowes?\b|budget|quota|\bvalue\b`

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

	w.page.Follow(".prospect.now")
	meet("book")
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
	for _, name := range []string{"Timeline", "Bookings", "Queue", "Inbox", "Fleet", "Teams", "everyone", "Efficiency", "Usage"} {
		w.follow(name)
		meet(name)
	}
	w.page.ReloadUntil("Share of the total")
	meet("usage")
	w.follow("everyone")
	meet("usage-of-the-team")
	assert.NotRegexp(t, unused, w.typed(0, "usage"))
}
