package e2e

import (
	"path/filepath"
	"testing"
)

func TestScreenshotsOfTheCapacityReview(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "ada")
	page.Go(url + "/planning/what-if")
	page.ReloadUntil("h100")
	page.Go(url + "/planning")
	page.ReloadUntil("% less on")
	a.take("planning")
	page.ScreenshotOnPaper(filepath.Join(a.dir, "planning-paper.png"))
}
