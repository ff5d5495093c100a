package e2e

import "testing"

func TestScreenshotsOfTheForecast(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "ada")
	page.Go(url + "/planning/forecast?pool=h100")
	page.ReloadUntil("Atlas 2 pre-training")
	a.take("forecast")
	page.Follow("#saved tbody a")
	a.take("forecast-saved")
	a.visit(url+"/planning/forecast/deployments/1", "forecast-deployment")
	a.visit(url+"/planning/tiers?pool=h100", "tiers")
}
