package e2e

import "testing"

func TestScreenshotsOfOutputAndExperiments(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "ada")
	page.Go(url + "/planning/experiments")
	page.ReloadUntil("Usual spread")
	a.take("planning-experiments")
	a.visit(url+"/planning/output", "planning-output")
	page.Go(url + "/bookings?state=ended")
	page.Follow("text=adapter tuning")
	a.take("planning-output-booking")
}
