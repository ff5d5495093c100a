package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/e2e/browser"
)

// firstScreen takes one picture, of what is seen without scrolling.
func (a album) firstScreen(name string) {
	a.t.Helper()
	browser.Eval[bool](a.page, "document.fonts.ready.then(() => true)")
	require.NoError(a.t, os.WriteFile(filepath.Join(a.dir, name+".png"), browser.Run(a.page, chromedp.CaptureScreenshot()), 0o644))
}

// This is "make screenshots".
func TestScreenshotsForTheDocs(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	page.SetViewport(1200, 712)
	become := func(persona, path string) {
		page.Go(url + path)
		page.Follow("text=Sign in with your organisation")
		page.Follow("button[value=" + persona + "]")
	}

	// The demo's year is imported after its start, and its GPUs are busy from their first live reports.
	become("ada", "/planning")
	page.ReloadUntil("Most needed")
	page.Go(url + "/fleet?state=busy")
	page.ReloadUntil("sim-h100-01")
	page.Go(url + "/planning")
	a.firstScreen("planning")
	page.Follow("text=Sign out")

	become("leo", "/chargeback")
	// The last days, which have idle time too, are posted after the year.
	page.ReloadUntil("Total so far")
	for giveUp := time.Now().Add(patience); strings.Contains(page.Text("main"), "Of that, idle €0."); page.Go(page.URL()) {
		require.True(t, time.Now().Before(giveUp), "the last days were not posted")
	}
	a.firstScreen("statement")
	page.Follow("text=Sign out")

	become("rita", "/")
	a.firstScreen("home")
	page.Go(url + "/book?pool=h100&gpus=8&duration=1d")
	a.firstScreen("book")
}
