package e2e

import "testing"

func TestScreenshotsOfIdentities(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "leo")
	a.visit(url+"/teams/vision", "team-accounts")
	page.Follow("text=nightly-ci")
	a.take("service-account")
	page.Go(url + "/preferences/tokens")
	page.Fill("label=Name", "notebook")
	page.Follow("text=Make a token")
	a.take("tokens-and-logins")
	page.Follow("text=Sign out")
	a.become(url, "ada")
	a.visit(url+"/admin/people", "people")
	a.visit(url+"/admin/issuers", "issuers")
}
