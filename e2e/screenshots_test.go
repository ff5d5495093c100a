package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/e2e/browser"
)

// album takes each picture three times: light, dark, and as wide as a phone.
type album struct {
	t    *testing.T
	page *browser.Page
	dir  string
}

// openAlbum skips the test unless BERTH_SCREENSHOTS names a folder for the pictures. BERTH_SCREENSHOTS_ONLY
// is a pattern that picks some by name.
//
//	BERTH_SCREENSHOTS=/tmp/pictures go test ./e2e -run Screenshots
func openAlbum(t *testing.T) album {
	t.Helper()
	dir := os.Getenv("BERTH_SCREENSHOTS")
	if dir == "" {
		t.Skip("set BERTH_SCREENSHOTS to a folder to take pictures of the pages")
	}
	require.NoError(t, os.MkdirAll(dir, 0o755))
	return album{t, openBrowser(t), dir}
}

// become signs in to the demo as a persona.
func (a album) become(url, persona string) {
	a.t.Helper()
	a.page.Go(url)
	a.page.Follow("text=Sign in with your organisation")
	a.take("personas")
	a.page.Follow("button[value=" + persona + "]")
}

func (a album) take(name string) {
	a.t.Helper()
	if !regexp.MustCompile(os.Getenv("BERTH_SCREENSHOTS_ONLY")).MatchString(name) {
		return
	}
	browser.Eval[bool](a.page, "document.fonts.ready.then(() => true)")
	a.page.SetViewport(390, 800)
	assert.LessOrEqual(a.t, browser.Eval[int](a.page, "document.documentElement.scrollWidth"), 390, "%s scrolls sideways on a phone", name)
	a.page.Screenshot(filepath.Join(a.dir, name+"-phone.png"))
	a.page.SetViewport(1280, 800)
	for _, scheme := range []browser.Scheme{browser.Dark, browser.Light} {
		a.page.SetScheme(scheme)
		a.page.Screenshot(filepath.Join(a.dir, name+"-"+string(scheme)+".png"))
	}
}

func (a album) visit(url, name string) {
	a.t.Helper()
	a.page.Go(url)
	a.take(name)
}

// demo runs "berth demo", and returns the URL that it prints.
func demo(t *testing.T) string {
	t.Helper()
	// Under root, Postgres runs as nobody, who cannot reach into t.TempDir.
	dir, err := os.MkdirTemp("", "berth-demo") //nolint:usetesting // See above.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	p := start(t, []string{"BERTH_LISTEN=127.0.0.1:0", "BERTH_DATA_DIR=" + dir}, build(t, "berth"), "demo")
	printed := regexp.MustCompile(`(?m)^\s+(http://\S+)\n`)
	p.await(t, func() bool { return printed.MatchString(p.written()) })
	return printed.FindStringSubmatch(p.written())[1]
}

func TestScreenshotsOfTheDemo(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.visit(url, "sign-in")
	a.become(url, "rita")
	a.visit(url+"/book?pool=l40s&gpus=2", "book")
	page.Fill("label=Name", "Ablation, second seed")
	page.Follow("button[form=book]")
	page.ReloadUntil("Busy for")
	page.ReloadUntil("GPU-hours. Running")
	a.take("booking")
	page.Click("text=Release")
	a.take("booking-release")
	a.visit(page.URL()+"/edit", "edit")
	a.visit(url+"/book?pool=a100&gpus=16&duration=1d", "book-refused")
	a.visit(url+"/book?pool=l40s&gpus=4&duration=5d&project=thesis", "book-over-budget")
	a.visit(url+"/book?pool=h100&gpus=8&duration=1d&name=full+training+run", "book-waits")
	page.Follow("button[form=book]")
	a.take("booking-queued")
	page.Go(url + "/book?when=fixed&duration=soon")
	page.Follow("button[form=book]")
	a.take("book-error")
	a.visit(url+"/book?pool=*&min_memory_gb=40&gpus=4", "book-any")
	a.visit(url+"/book?pool=l40s&class=production&duration=open&labels=disk%3Dnvme", "book-options")
	soon := time.Now().UTC().Add(3 * time.Hour).Format("2006-01-02T15:00")
	a.visit(url+"/book?pool=h100&gpus=8&repeat.every=day&start="+soon, "book-clashes")
	page.Go(url + "/bookings")
	page.Follow("text=checkpoint evals")
	a.take("booking-borrowed")
	a.visit(url+"/series/1", "series")
	a.visit(url, "home")
	for _, name := range []string{"bookings", "queue", "inbox", "fleet", "teams", "preferences"} {
		a.visit(url+"/"+name, name)
	}
	a.visit(url+"/fleet?state=idle", "fleet-idle")
	a.visit(url+"/admin", "forbidden")

	page.Follow("text=Sign out")
	a.become(url, "ada")
	a.visit(url+"/efficiency", "efficiency")
	a.visit(url+"/efficiency?team=vision&range=24h", "efficiency-team")
	a.visit(url+"/admin/idle?action=reclaim&pool=h100&after=5s&grace=5s&keeps=2", "idle-policy")
	a.visit(url+"/admin/unix-users", "unix-users")
	a.visit(url+"/admin/rates", "rates")
	a.visit(url+"/admin/rates/h100", "rates-pool")
	a.visit(url+"/teams/vision/budget", "budget")
	page.Go(url + "/teams/vision")
	page.Fill("#accounts [name=name]", "nightly-ci")
	page.Follow("text=Make an account")
	a.take("team")
	page.Go(url + "/admin/nodes")
	page.Follow("text=Make a join token")
	a.take("join-token")
	a.visit(url+"/admin/maintenance?kind=window&on=node&node=sim-h100-05&duration=4h&reason=Fan", "maintenance")
	page.Follow("text=Plan this window")
	page.Go(url + "/bookings")
	page.Follow("text=segmentation ablation")
	page.Fill("label=Extend by", "3d")
	page.Follow("text=Extend")
	a.take("booking-noticed")
}

func TestScreenshotsOfChargeback(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "ada")
	page.Go(url + "/chargeback")
	page.ReloadUntil("Unattributed")
	a.take("chargeback")
	page.Follow("text=vision")
	a.take("chargeback-running")
	page.Follow("#charges tbody a")
	a.take("chargeback-line")
	page.Go(url + "/chargeback")
	page.Follow("text=Closing")
	closing := page.URL()
	page.Follow("text=vision")
	page.Follow("#charges tbody a")
	page.Fill("label=Reason to dispute it", "Half of these runs waited on a full disk.")
	page.Follow("text=Dispute this line")
	a.take("chargeback-draft")
	page.Follow("text=Print")
	page.ScreenshotOnPaper(filepath.Join(a.dir, "chargeback-paper.png"))
	a.visit(closing, "chargeback-closing")
}

func TestScreenshotsOfANewSite(t *testing.T) {
	a := openAlbum(t)
	s := serve(t, false)
	s.signIn(a.page, admin, "/")
	a.take("empty-home")
	for _, name := range []string{"book", "timeline", "bookings", "queue", "inbox", "approvals", "fleet", "teams", "chargeback", "efficiency", "planning", "admin"} {
		a.visit(s.url+"/"+name, "empty-"+name)
	}
}
