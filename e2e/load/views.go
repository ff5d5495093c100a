package main

import "time"

// moreViews are the pages whose cost depends on their query, and the API's lists.
func (h *harness) moreViews() (pages []page) {
	date := func(daysAgo int) string { return h.BuiltAt.AddDate(0, 0, -daysAgo).Format(time.DateOnly) }
	var paths []string
	for _, window := range []string{"zoom=day", "zoom=week", "zoom=month", "zoom=month&date=" + date(180)} {
		for _, rows := range []string{"", "&by=team", "&pool=" + poolName, "&pool=" + poolName + "&by=team"} {
			paths = append(paths, "/timeline?"+window+rows)
		}
	}
	paths = append(paths,
		"/fleet?page=3", "/fleet?state=busy&pool="+poolName, "/fleet/"+nodeName(0)+"?range=30d", "/findings?state=all",
		"/bookings?state=live", "/bookings?state=cancelled", "/bookings?team=team01&state=active", "/bookings?owner=me", "/bookings?pool="+poolName+"&before=5000",
		"/search?q=nothing", "/admin/nodes?q=01",
		"/admin/audit?subject=booking/42", "/admin/audit?action=team", "/admin/audit?actor=team01-01", "/admin/audit?actor=admin",
		"/admin/audit?outcome=denied", "/admin/audit?to="+date(180)+"T00:00", "/admin/audit?q=team01-01", "/admin/audit?q=nothing&from="+date(1)+"T00:00",
		"/admin/who-had?person=team01-01", "/admin/who-had?team=team01",
	)
	for _, path := range paths {
		pages = append(pages, page{path, "admin", h.admin})
	}
	for _, path := range []string{
		"bookings", "bookings?state=queued&team=team01", "gpus", "gpus?cursor=900", "pools", "nodes", "findings?open=true", "audit",
		"accounting?from=" + date(30) + "T00:00:00Z&to=" + date(-1) + "T00:00:00Z",
		"accounting?from=" + date(30) + "T00:00:00Z&to=" + date(-1) + "T00:00:00Z&node=" + nodeName(0),
	} {
		pages = append(pages, page{"/api/v1/" + path, "admin", bearer(h.AdminToken)})
	}
	return pages
}
