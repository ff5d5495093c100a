package e2e

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/e2e/browser"
)

func TestASlashOpensTheJumpBoxAndEnterItsFirstHit(t *testing.T) {
	t.Parallel()
	s, page := serve(t, false), openBrowser(t)
	s.apply(organisation)
	s.signIn(page, researcher, "/queue")

	browser.Run(page, chromedp.KeyEvent("/visi"))
	page.WaitText("Team vision")
	browser.Run(page, chromedp.KeyEvent(kb.ArrowDown))
	assert.Equal(t, "/teams/vision", browser.Eval[string](page, "document.activeElement.pathname"))
	browser.Run(page, chromedp.KeyEvent(kb.Enter))
	page.WaitText("Members")
	assert.Equal(t, s.url+"/teams/vision", page.URL())
}

func TestScreenshotsOfABookingAndTheJumpBox(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "rita")
	page.Follow("text=segmentation ablation")
	a.take("booking-commands")
	page.Go(url + "/book?pool=h100&gpus=8&duration=1d")
	page.Follow("button[form=book]")
	a.take("booking-holders")
	page.Click("#holders button")
	a.take("booking-ask")
	page.Go(url + "/queue")
	browser.Run(page, chromedp.KeyEvent("/si"))
	page.WaitText("Team vision")
	a.take("jump")
}
