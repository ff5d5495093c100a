package pages_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPersonAddsAWebhookOnceAnAdminAllowsItsHost(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	gone := httptest.NewServer(http.NotFoundHandler())
	defer gone.Close()
	rita, ada := p.as("rita"), p.as("ada")
	hook := form("name", "mine", "kind", "webhook", "address", gone.URL+"/s3cr3t")
	assert.Equal(t, http.StatusForbidden, rita.get("/admin/channels").Status)
	assert.Contains(t, rita.post("/preferences/messages", hook).errorOf("address"), "host that an admin allows")

	ada.post("/admin/channels/hosts", form("hosts", gone.Listener.Addr().String()))
	added := rita.post("/preferences/messages", hook)
	assert.Contains(t, added.HTML, "whsec_")
	id := added.find(`/preferences/messages/(\d+)/test`)
	assert.Contains(t, rita.post("/preferences/messages/"+id+"/test", nil).HTML, "The test did not reach mine.")
	for _, shown := range []page{rita.get("/preferences/messages"), ada.get("/admin/channels")} {
		assert.Contains(t, shown.HTML, "404 Not Found")
		assert.NotRegexp(t, "s3cr3t|whsec_", shown.HTML)
	}

	rita.post("/preferences/messages/topics", form("channel", id, "topics:"+id, "started"))
	assert.Equal(t, 1, p.Count("channels WHERE topics = '{started}'"))
	rita.post("/preferences/messages/topics", form("channel", id))
	assert.Equal(t, 1, p.Count("channels WHERE topics = '{}'"))
	rita.post("/preferences/messages/"+id+"/remove", nil)
	assert.Zero(t, p.Count("channels WHERE kind = 'webhook'"))
}

func TestAFeedNeedsItsAddressAndNoSignIn(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	made := rita.post("/preferences/calendars", form("team", "vision"))
	address := made.find(`<code>(http[^<]*)</code>`)

	assert.Contains(t, p.stranger().get(address).HTML, "X-WR-CALNAME:GPUs of vision\r\n")
	rita.post(made.find(`action="([^"]*/revoke)"`), nil)
	assert.Equal(t, http.StatusNotFound, p.stranger().get(address).Status)
}

func TestOpeningAMessageMarksOnlyThatOneRead(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	require.Equal(t, http.StatusOK, rita.post("/book", request()).Status)
	require.Equal(t, http.StatusOK, rita.post("/book", request("gpus", "4")).Status)
	p.PassTo("23:00")
	rita = p.as("rita")
	link := rita.get("/inbox").find(`action="(/inbox/\d+/open)"`)

	assert.Equal(t, http.StatusNotFound, p.as("omar").post(link, nil).Status)
	assert.Regexp(t, `^/bookings/\d+$`, rita.post(link, nil).URL.Path)
	assert.Equal(t, 1, p.Count("messages WHERE read_at IS NOT NULL"))
	assert.Regexp(t, `action="/inbox/\d+/open"`, rita.get("/inbox").HTML)
}
