package e2e

import "testing"

func TestScreenshotsOfTeams(t *testing.T) {
	a := openAlbum(t)
	url := demo(t)
	a.become(url, "ada")
	a.visit(url+"/admin/teams/robotics", "teams-settings")
	a.visit(url+"/admin/teams/vision/quotas/h100?gpus=8", "teams-quota")
	a.visit(url+"/teams/vision", "teams-team")
	a.visit(url+"/book?team=vision", "teams-book")
	a.page.Go(url + "/admin/quotas")
	a.page.ReloadUntil("Preview")
	a.take("teams-review")
}
