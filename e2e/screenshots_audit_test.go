package e2e

import "testing"

func TestScreenshotsOfOversight(t *testing.T) {
	a := openAlbum(t)
	url := demo(t)
	a.become(url, "ada")
	// Not last: it refreshes itself, and would outlive the demo.
	a.visit(url+"/admin/system", "system")
	a.visit(url+"/admin/system/verify", "system-verify")
	a.visit(url+"/admin/audit", "audit")
	a.visit(url+"/admin/audit?action=pool", "audit-search")
	a.visit(url+"/admin/who-had", "who-had-empty")
	a.visit(url+"/admin/who-had?person=rita", "who-had")
}
