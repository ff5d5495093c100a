package e2e

import "testing"

func TestScreenshotsOfApprovals(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "leo")
	a.visit(url+"/book?pool=l40s&gpus=2&duration=4d", "approval-quote")
	page.Go(url + "/approvals/quota?pool=h100")
	page.Fill("label=More GPUs", "8")
	page.Fill("label=Reason", "The paper's deadline is in three weeks.")
	a.take("approval-quota")
	page.Follow("text=Ask the admins")
	a.visit(url+"/approvals", "approval-list")
	page.Follow("text=Review")
	a.take("approval-request")
	page.Fill("label=Reason", "Two days should do for a first look.")
	page.Follow("form button.danger")
	page.Follow("#closed th a")
	page.Follow("aside a.link")
	a.take("approval-rejected")
	page.Follow("text=Sign out")
	a.become(url, "ada")
	a.visit(url+"/admin/approvals", "approval-rules")
}
