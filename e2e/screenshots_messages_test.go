package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestScreenshotsOfMessages(t *testing.T) {
	a := openAlbum(t)
	gone := httptest.NewServer(http.NotFoundHandler())
	defer gone.Close()
	url, page := demo(t), a.page
	a.become(url, "ada")
	a.visit(url+"/admin/channels", "channels")
	page.Fill("label=Hosts", gone.Listener.Addr().String())
	page.Follow("text=Save the hosts")
	a.visit(url+"/preferences/messages", "messages")
	page.Fill("label=Name", "chat")
	page.Fill("label=Address", gone.URL)
	page.Follow("text=Add the channel")
	page.Follow("text=Send a test")
	a.take("messages-failed")
	page.Go(url + "/preferences/calendars")
	page.Follow("text=Make a feed")
	a.take("calendars")
}
