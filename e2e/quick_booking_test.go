package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/e2e/browser"
)

// The walks share a portal with two GPUs. Each has its own browser, and must end on a booking, which is then released.
func TestWaysToBookInTheBrowser(t *testing.T) {
	t.Parallel()
	nvml := nvmltest.Install(t, nvmltest.NewMachine(nvmltest.H100(0, firstGPU), nvmltest.H100(1, secondGPU)))
	s, adminPage := serve(t, false), openBrowser(t)
	s.apply(organisation)
	s.signIn(adminPage, admin, "/admin")
	s.addNode(adminPage, "dgx-1", nvml)
	adminPage.WaitText("Reporting")

	walk := func(name string, steps func(*testing.T, *browser.Page)) {
		t.Run(name, func(t *testing.T) {
			own, page := *s, openBrowser(t)
			own.t = t
			own.signIn(page, researcher, "/")
			steps(t, page)
			require.Contains(t, page.Text("#standing"), "Active")
			page.Click("text=Release")
			require.Equal(t, http.StatusOK, page.Follow("text=Release now"))
			assert.Contains(t, page.Text("#standing"), "Ended")
		})
	}
	walk("in two clicks, and extend", bookInTwoClicksAndExtend)
	walk("by an alternative after a refusal", takeAnAlternative)
	walk("by a cheaper choice that came while typing", takeACheaperChoice)
	walk("with scripts off", bookWithoutScripts)
	walk("by keyboard alone", bookByKeyboard)
}

func bookInTwoClicksAndExtend(t *testing.T, page *browser.Page) {
	assert.Contains(t, page.Text(".available"), "2 of 2 free")
	page.Follow(".prospect.now[href*='gpus=2']")
	require.Equal(t, http.StatusOK, page.Follow("button[form=book]"))
	assert.Contains(t, page.Text("main"), "2 × h100")

	page.Fill("label=Extend by", "90 min")
	require.Equal(t, http.StatusOK, page.Follow("form[action$='/extend'] button:not([type=button])"))
	page.WaitText("Extended to 5 h 30 min in all.")
}

func takeAnAlternative(t *testing.T, page *browser.Page) {
	assert.NotContains(t, page.Text(".available"), "4 GPUs")
	page.Follow(".prospect.now[href*='gpus=2']")
	page.Fill("label=GPUs", "4")
	require.Equal(t, http.StatusConflict, page.Follow("button[form=book]"))
	// The refusal is the page's answer, and so is in its console.
	page.TakeErrors()
	assert.Contains(t, page.Text("#quote"), "Needs 4 h100; the pool has only 2.")
	require.Equal(t, http.StatusOK, page.Follow("text=Book 2 × h100"))
	assert.Contains(t, page.Text("main"), "2 × h100")
}

func takeACheaperChoice(t *testing.T, page *browser.Page) {
	page.Follow(".prospect.now[href*='gpus=1']")
	page.Fill("label=Duration", "10 min")
	page.WaitText("€300.00")
	require.Equal(t, http.StatusOK, page.Follow("text=Book in the class spot"))
	assert.Contains(t, page.Text("#standing"), "Borrowed")
}

func bookWithoutScripts(t *testing.T, page *browser.Page) {
	page.TurnOffScripts()
	page.Follow(".prospect.now[href*='gpus=1']")
	require.Equal(t, "undefined", browser.Eval[string](page, "typeof htmx"))
	page.Fill("label=Duration", "2h")
	page.Fill("label=Workload", "Fine-tuning")
	page.Follow("text=Update the quote")
	assert.Contains(t, page.Text("#quote"), "€7,200.00")
	page.Fill("label=Your data is on", "dgx-1")
	require.Equal(t, http.StatusOK, page.Follow("button[form=book]"))
	assert.Contains(t, page.Text("main"), "Workload Fine-tuning")
}

// The form has a button that forgets the data nodes by now, which Enter must not press.
func bookByKeyboard(t *testing.T, page *browser.Page) {
	page.TabTo(".prospect.now[href*='gpus=1']")
	page.Enter()
	page.TabTo("label=GPUs")
	page.Type(kb.ArrowUp)
	page.TabTo("label=Name")
	page.Type("no mouse")
	require.Equal(t, http.StatusOK, page.Enter())
	assert.Equal(t, "no mouse", page.Text("h1"))
	assert.Contains(t, page.Text("main"), "2 × h100")
	assert.Contains(t, page.Text("main"), "Only on dgx-1")
}

func TestScreenshotsOfQuickBooking(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "rita")
	page.ReloadUntil("paper deadline run")
	a.visit(url+"/book?pool=h100&gpus=4&duration=1d", "quick-waits")
	page.Go(url + "/book?pool=l40s&gpus=1&duration=2h&name=probe&workload=evaluation")
	page.Follow("button[form=book]")
	page.Click("text=Release")
	page.Follow("text=Release now")
	page.Go(url + "/book?pool=l40s&name=near&data_nodes=sim-l40s-02")
	page.Follow("button[form=book]")
	a.visit(url+"/book?pool=l40s&gpus=2", "quick-now")
	a.visit(url, "quick-home")
	page.Go(url + "/book?pool=slices&gpus=3&start=" + time.Now().UTC().Add(12*time.Hour).Format("2006-01-02T15:00"))
	page.Follow("button[form=book]")
	page.Go(url + "/book?pool=slices&gpus=1&duration=1h")
	page.Follow("button[form=book]")
	page.Follow("text=Edit")
	page.Fill("label=Duration", "3d")
	page.Follow("text=Save")
	page.TakeErrors()
	a.take("quick-edit")
}
