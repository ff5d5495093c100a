package e2e

import "testing"

func TestScreenshotsOfTheAdminPages(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "ada")
	a.visit(url+"/admin", "admin")
	for _, name := range []string{"nodes", "pools", "classes", "settings"} {
		a.visit(url+"/admin/"+name, "admin-"+name)
	}
	a.visit(url+"/admin/classes/urgent", "admin-class")
	page.Go(url + "/admin/pools/h100")
	page.Click("[name=teams][value=language]")
	page.Follow("text=Save the pool")
	a.take("admin-pool-preview")
}
