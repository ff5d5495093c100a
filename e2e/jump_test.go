package e2e

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/e2e/browser"
)

func TestASlashOpensTheJumpBoxAndEnterItsFirstHit(t *testing.T) {
	t.Parallel()
	s, page := serve(t, false), openBrowser(t)
	s.apply(organisation)
	s.signIn(page, researcher, "/queue")

	page.Type("/")
	page.Fill("#jump input:focus", "visi")
	page.WaitText("Team vision")
	page.Type(kb.ArrowDown)
	assert.Equal(t, "/teams/vision", browser.Eval[string](page, "document.activeElement.pathname"))
	page.Type(kb.ArrowUp)
	page.Enter()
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
	page.Type("/")
	page.Fill("#jump input:focus", "si")
	page.WaitText("Team vision")
	a.take("jump")
}
