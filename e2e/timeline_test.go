package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/e2e/browser"
)

func TestDraggingOnTheTimelineBooksAndExtends(t *testing.T) {
	t.Parallel()
	nvml := nvmltest.Install(t, nvmltest.NewMachine(nvmltest.H100(0, firstGPU), nvmltest.H100(1, secondGPU)))
	s, page := serve(t, false), openBrowser(t)
	s.apply(organisation)
	s.signIn(page, admin, "/admin")
	s.addNode(page, "dgx-1", nvml)
	page.WaitText("Reporting")
	page.Follow("text=Sign out")

	date := time.Now().UTC().AddDate(0, 0, 2).Format(time.DateOnly)
	s.signIn(page, researcher, "/timeline")
	open := func() { page.Go(s.url + "/timeline?date=" + date) }
	at := func(hour, down float64) browser.Point { return page.PointIn(".tl-plot[data-tracks]", hour/24, down) }
	edge := func() browser.Point { return page.PointIn(".tl-edge", 0.5, 0.5) }

	open()
	page.Drag(at(14, 0.2), at(16.5, 0.8))
	assert.Contains(t, page.Text("#tl-tip"), "2 GPUs for 2h 30m")
	page.Drop(at(16.5, 0.8))
	assert.Equal(t, date+"T14:00", page.Value("[name=start]"))
	assert.Equal(t, "2h30m", page.Value("[name=duration]"))
	assert.Equal(t, "2", page.Value("[name=gpus]"))
	require.Equal(t, http.StatusOK, page.Follow("button[form=book]"))

	// A drag stops at the next bar, and no refresh takes the picture from under it.
	open()
	page.Drag(at(10, 0.2), at(15, 0.8))
	assert.True(t, browser.Eval[bool](page, `htmx.ajax("GET", location.href, {source: "#timeline"}).then(() => !!document.querySelector(".tl-ghost"))`))
	page.Drop(at(15, 0.8))
	assert.Equal(t, "4h", page.Value("[name=duration]"))
	page.Fill("[name=duration]", "1h")
	require.Equal(t, http.StatusOK, page.Follow("button[form=book]"))

	open()
	page.Drag(edge(), at(12.25, 0.5))
	page.Drop(at(12.25, 0.5))
	assert.Regexp(t, "12:15 UTC, which is 1h 15m later", page.Text("#tl-answer"))
	require.Equal(t, http.StatusOK, page.Follow("#tl-extend .primary"))
	page.WaitText("Extended to 2 h 15 min in all.")

	open()
	browser.Eval[bool](page, `document.querySelector("a.tl-bar").focus(), true`)
	browser.Run(page, chromedp.KeyEvent(kb.ArrowRight+kb.ArrowRight, chromedp.KeyModifiers(chromedp.ModifierShift)))
	browser.Run(page, chromedp.KeyEvent(kb.Enter))
	assert.Contains(t, page.Text("#tl-answer"), "12:45 UTC, which is 30m later")
	page.Click("text=Go back")

	open()
	page.Drag(edge(), at(15, 0.5))
	page.Drop(at(15, 0.5))
	require.Equal(t, http.StatusConflict, page.Follow("#tl-extend .primary"))
	page.WaitText("Extend by 1 h 45 min")
}

func TestScreenshotsOfTheTimeline(t *testing.T) {
	a := openAlbum(t)
	url := demo(t)
	a.become(url, "rita")
	for name, query := range map[string]string{"day": "", "week": "?zoom=week", "teams": "?by=team", "node": "?pool=h100&node=sim-h100-01", "month": "?zoom=month&by=team", "none": "?q=x9"} {
		a.visit(url+"/timeline"+query, "timeline-"+name)
	}
}
