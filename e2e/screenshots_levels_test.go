package e2e

import "testing"

func TestScreenshotsOfServiceLevels(t *testing.T) {
	a := openAlbum(t)
	url := demo(t)
	a.become(url, "ada")
	a.page.Go(url + "/planning/levels")
	a.page.ReloadUntil("were imported")
	a.take("levels")
	a.visit(url+"/planning/constraint", "constraint")
}
