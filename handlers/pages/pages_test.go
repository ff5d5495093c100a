package pages_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

var everyPage = []string{
	"/", "/book", "/bookings", "/bookings/1", "/bookings/1/edit", "/queue", "/fleet", "/fleet/n1", "/fleet/n1/GPU-n1-3", "/findings", "/teams", "/teams/vision", "/chargeback", "/admin", "/preferences",
	"/inbox", "/admin/maintenance", "/admin/rates", "/admin/rates/h100", "/teams/vision/budget",
	"/admin/nodes", "/admin/nodes/n1", "/admin/pools", "/admin/pools/h100", "/admin/classes", "/admin/classes/spot", "/admin/settings", "/admin/sign-in",
}

func TestWhatPeopleAndNodesSendStaysTextOnEveryPage(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	mark := p.as("mark")
	node.GPUs[0].UUID = "GPU-$(reboot)"
	node.Run(0, markup, 90)
	node.GPUs[3].Health, node.GPUs[3].Fault = wire.HealthFailed, markup
	p.Pass(time.Minute)
	for range 2 {
		require.Equal(t, http.StatusOK, mark.post("/book", request("gpus", "3", "name", markup, "project", markup)).Status)
	}
	require.Equal(t, http.StatusOK, mark.post("/teams/vision/service-accounts", form("name", markup)).Status)
	p.Pass(time.Hour)

	for _, path := range everyPage {
		got := mark.get(path)
		assert.Equal(t, http.StatusOK, got.Status, path)
		assert.NotContains(t, got.HTML, "<img src=x", path)
		assert.NotContains(t, got.HTML, " style=", path)
		assert.Contains(t, got.Text, "this fleet is simulated", path)
	}
	for _, path := range []string{"/", "/bookings", "/queue", "/teams/vision", march} {
		assert.Equal(t, markup, mark.get(path).find(`<a class="clip" href="[^"]*/(?:bookings|lines)/\w+"[^>]*>([^<]*)<`), path)
	}
	assert.Regexp(t, `^export CUDA_VISIBLE_DEVICES='[^']*GPU-\$\(reboot\)[^']*'$`, mark.get("/bookings/1").find(`<code>(export [^<]*)<`))
}

func TestEveryoneSeesWhoHoldsWhatButOnlyTheTeamItsMoneyAndProcesses(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	rita, omar := p.as("rita"), p.as("omar")
	rita.post("/book", request("gpus", "4", "name", "training"))
	node.Run(0, "rita", 90)
	p.Pass(90 * time.Minute)

	for _, insider := range []*visitor{rita, p.as("ada")} {
		text := insider.get("/bookings/1").Text
		assert.Contains(t, text, "n1 GPU 0 Busy 90% 29 of 80 GiB python3 rita")
		assert.Contains(t, text, "Busy for 25% of the 6.00 GPU-hours held.")
		for _, path := range []string{"/bookings/1", "/teams/vision", "/chargeback", march} {
			assert.Contains(t, insider.get(path).Text, "€12.00", path)
		}
	}
	for _, path := range everyPage {
		assert.NotRegexp(t, `12\.00|python3`, omar.get(path).HTML, path)
	}
	assert.Contains(t, omar.get("/fleet").Text, "Busy 90 Idle Idle Idle Rita")
	assert.Contains(t, omar.get("/bookings/1").Text, "Only Rita, a lead of vision or an admin can change this booking.")
}

func TestWhatIsNotOpenToSomeoneIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita, omar := p.as("rita"), p.as("omar")
	rita.post("/book", request())
	before := p.all()
	account := p.as("leo").post("/teams/vision/service-accounts", form("name", "ci")).find(`action="([^"]*/revoke)"`)
	sent := request("name", "x", "extend_by", "1h", "person", "2")

	for _, path := range []string{"/admin", march, "/bookings/1/edit"} {
		assert.Equal(t, http.StatusForbidden, omar.get(path).Status, path)
	}
	for _, path := range []string{"/book", "/bookings/1/extend", "/bookings/1/release"} {
		assert.Equal(t, http.StatusForbidden, omar.post(path, sent).Status, path)
	}
	assert.Equal(t, http.StatusForbidden, omar.post("/bookings/1/edit", form("name", "x")).Status)
	for _, path := range []string{
		"/teams/vision/members", "/teams/vision/members/2/remove", "/teams/vision/service-accounts", account,
		"/admin/join-tokens", "/admin/join-tokens/1/revoke", "/admin/teams",
	} {
		got := rita.post(path, sent)
		assert.Equal(t, http.StatusForbidden, got.Status, path)
		assert.Contains(t, got.Text, "This is not open to you Only a", path)
	}
	assert.Equal(t, before, p.all())
}

func TestTokensAreShownOnceAndWorkUntilRevoked(t *testing.T) {
	t.Parallel()
	p := emptyPortal(t, "http")
	ada := p.as("ada")
	assert.Equal(t, "/teams/vision", ada.post("/admin/teams", form("name", "vision")).URL.Path)
	for action, home := range map[string]string{"/admin/join-tokens": "/admin/nodes", "/teams/vision/service-accounts": "/teams/vision"} {
		token := ada.post(action, form("name", "ci")).find(`(berth_(?:join|sa)_\w+)`)
		_, err := p.Auth.FromBearer(t.Context(), token)
		require.NoError(t, err)

		later := ada.get(home)
		assert.NotContains(t, later.HTML, token)
		ada.post(later.find(`action="([^"]*/revoke)"`), nil)
		_, err = p.Auth.FromBearer(t.Context(), token)
		assert.Error(t, err)
	}
}

func TestTheAdminsFormsNameTheirBadFields(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada := p.as("ada")
	for _, c := range []struct{ action, field, value, message string }{
		{"/admin/teams", "name", "two words", `Name: "two words" may have only`},
		{"/admin/teams", "name", "VISION", "Name: there is already a team vision"},
		{"/admin/join-tokens", "expires_in", "never", `Lifetime: "never" is not a duration`},
		{"/admin/join-tokens", "uses", "1.5", "Number of nodes must be a whole number"},
		{"/teams/vision/service-accounts", "unix_users", "a/b", `Unix names: "a/b" is not a Unix user name`},
	} {
		got := ada.post(c.action, form("name", "good", c.field, c.value))
		assert.Contains(t, got.errorOf(c.field), c.message)
		assert.Equal(t, c.value, got.value(c.field))
	}
}

func TestANewSiteOffersTheNextStep(t *testing.T) {
	t.Parallel()
	ada := emptyPortal(t, "http").as("ada")
	for path, says := range map[string]string{
		"/": "Add a node", "/book": "make a team", "/bookings": "Nobody has booked yet", "/queue": "Nobody is waiting",
		"/fleet": "Add a node", "/teams": "Make a team", "/chargeback": "No charges in March 2026", "/admin": "No nodes yet",
	} {
		assert.Contains(t, ada.get(path).Text, says, path)
	}
}

func TestASilentNodeComesFirst(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	ada := p.as("ada")
	p.Node("a-healthy", 1)
	node.Down = true
	p.Pass(10 * time.Minute)

	text := ada.get("/admin").Text
	assert.Contains(t, text, "Nodes reporting 1 of 2 1 in trouble")
	assert.Contains(t, text, "Needs attention n1 Silent")
	assert.Contains(t, ada.get("/admin/nodes").Text, "Last report Labels n1 Silent")
	text = ada.get("/fleet").Text
	assert.Contains(t, text, "Needs attention Silent node n1 It has stopped reporting")
	assert.Contains(t, text, "Unknown 4")
	assert.NotContains(t, ada.get("/fleet?state=unknown").Text, "a-healthy")
}

func TestChargebackGoesByMonthAndShowsUnpricedHoursAsSuch(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.NodeOf("n2", 2, "NVIDIA L40S", 46068)
	ada := p.as("ada")
	ada.post("/book", request())
	ada.post("/book", request("team", "language", "pool", "l40s", "duration", "1h"))
	p.Pass(3 * time.Hour)

	text := ada.get("/chargeback").Text
	assert.Contains(t, text, "Total so far €8.00 6.00 GPU-hours, 2.00 unpriced Of that, idle €8.00 6.00 GPU-hours Unpriced 2.00 GPU-hours")
	assert.Contains(t, text, "language – 2.00 – – Unpriced")
	assert.Contains(t, ada.get(march).Text, "Booking 1 Ada – h100 €2.00 4.00 €0.00 €8.00 €8.00")
	assert.Contains(t, ada.get("/chargeback?month=2026-02").Text, "No charges in February 2026")
}

func TestAWrongAddressGetsAPageThatSaysWhy(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	for _, c := range []struct {
		path   string
		status int
		says   string
	}{
		{"/nowhere", 404, "There is no page at this address."},
		{"/bookings/7", 404, "There is no booking 7."},
		{"/bookings/x", 404, `There is no booking "x".`},
		{"/teams/%00", 404, "There is no team"},
		{"/fleet?pool=tpu", 422, `Pool: there is no pool "tpu"`},
		{"/fleet?state=hot", 422, `State: there is no state "hot"`},
		{"/queue?page=0", 422, "Page must be between 1 and"},
		{"/bookings?team=%ff", 422, "Team: there is no team"},
		{"/chargeback?month=May", 422, `Month: "May" is not a month`},
	} {
		got := rita.get(c.path)
		assert.Equal(t, c.status, got.Status, c.path)
		assert.Contains(t, got.Text, c.says)
	}
}

func TestAFaultOfThePortalIsLoggedAndNotShown(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	_, err := p.DB.Exec(t.Context(), "ALTER TABLE gpus RENAME TO mislaid")
	require.NoError(t, err)

	got := rita.get("/fleet")
	assert.Equal(t, http.StatusInternalServerError, got.Status)
	assert.Contains(t, got.Text, "The portal has a problem")
	assert.NotContains(t, got.Text, "does not exist")
	p.server.Close() // It waits for the handler, and so for its write to the log.
	assert.Contains(t, p.log.String(), "does not exist")
}

func TestAChosenThemeIsInThePageFromTheStart(t *testing.T) {
	t.Parallel()
	rita := emptyPortal(t, "http").as("rita")
	assert.Contains(t, rita.post("/preferences/theme", form("theme", "dark")).HTML, `<html lang="en" data-theme="dark">`)
	assert.Contains(t, rita.post("/preferences/theme", form("theme", "")).HTML, `<html lang="en">`)
}
