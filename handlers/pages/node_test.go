package pages_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANodesProcessesAreOnlyForThoseWhoMaySeeThem(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	rita, omar := p.as("rita"), p.as("omar")
	rita.post("/book", request("gpus", "4"))
	p.Pass(time.Minute)
	node.Run(0, "", 90)
	node.GPUs[0].Processes[0].SlurmJob = "4711"
	p.Pass(time.Hour)

	for _, path := range []string{"/fleet/n1", "/fleet/n1/GPU-n1-0?range=7d"} {
		assert.Contains(t, rita.get(path).Text, "Owner unknown · Slurm job 4711")
		text := omar.get(path).Text
		assert.Contains(t, text, "Memory")
		assert.Contains(t, text, "Peak 29 GiB")
		assert.NotContains(t, text, "4711")
	}
	assert.Contains(t, rita.get("/bookings/1").Text, "Used 1 of 4 GPUs")
	for path, status := range map[string]int{"/fleet/n9": 404, "/fleet/n1/GPU-9": 404, "/fleet/n1?range=open": 422, "/findings?kind=odd": 422, "/findings?state=odd": 422} {
		assert.Equal(t, status, rita.get(path).Status, path)
	}
}

func TestUnbookedUseIsBookedInOneClickBySomeoneWithATeam(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	node.Run(2, "", 90)
	p.Pass(20 * time.Minute)
	rita, nia := p.as("rita"), p.as("nia")

	action := rita.get("/findings?kind=unbooked&node=n1").find(`action="(/findings/\d+/book)"`)
	assert.Contains(t, rita.get("/findings?kind=idle").Text, "No finding fits")
	assert.NotContains(t, rita.get("/").Text, "Unbooked use")
	assert.Contains(t, nia.get("/fleet").Text, "Unbooked use n1 GPU 2")
	assert.NotContains(t, nia.get("/fleet").Text, "Book it")
	assert.Equal(t, http.StatusForbidden, nia.post(action, nil).Status)

	assert.Contains(t, rita.post(action, nil).Text, "n1 GPU 2 Busy")
	assert.Contains(t, rita.get("/findings").Text, "All clear")
}

func TestOnlyTheHolderIsOfferedToClaimAProcess(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	rita, omar := p.as("rita"), p.as("omar")
	rita.post("/book", request("gpus", "4", "when", "fixed", "start", "2026-03-02T08:30"))
	node.Run(0, "", 90)
	p.PassTo("08:10")
	p.PassTo("08:30")
	p.PassTo("08:50")

	action := rita.get("/").find(`action="(/findings/\d+/claim)"`)
	assert.NotContains(t, omar.get("/bookings/1").Text, "That process is mine")
	assert.Equal(t, http.StatusForbidden, omar.post(action, nil).Status)
	claimed := rita.post(action, form("booking", "1"))
	assert.Equal(t, "/bookings/1", claimed.URL.Path)
	assert.NotContains(t, claimed.Text, "Intruder")
}

func TestColleaguesAreNamedOnTheFormAndCanBeEdited(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Person("sam", "language")
	p.Person("kim", "language")
	rita := p.as("rita")

	assert.Contains(t, rita.post("/book", request("colleagues", "nobody")).errorOf("colleagues"), `"nobody"`)
	assert.Contains(t, rita.post("/book", request("colleagues", "sam", "checkpoint_signal", "USR1")).Text, "Colleagues sam Checkpoint signal USR1")
	shown := rita.get("/bookings/1/edit").value("colleagues")
	require.Equal(t, "sam@example.org", shown)
	assert.Contains(t, rita.post("/bookings/1/edit", form("colleagues", shown+", kim")).Text, "Colleagues kim, sam")
}

func TestAWalkUpPoolIsNotOfferedForBooking(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(`pools: [{name: desk, match: {model: "*L4*"}, walk_up: true}]`)
	p.NodeOf("n2", 8, "NVIDIA L4", 23000)
	rita := p.as("rita")

	assert.Contains(t, rita.get("/").Text, "Walk-up")
	assert.NotContains(t, rita.get("/book").HTML, `value="desk"`)
	assert.Contains(t, rita.get("/book/quote?pool=*&team=vision&gpus=1&duration=1h").Text, "h100")
}

func TestOnlyItsOwnerSeesAnIdleBookingOnHomeAndCanKeepIt(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Apply(`idle_policies: [{action: reclaim, after: 10m, grace: 15m}]`)
	rita, omar := p.as("rita"), p.as("omar")
	rita.post("/book", request())
	p.Pass(20 * time.Minute)

	action := rita.get("/").find(`action="(/findings/\d+/keep)"`)
	assert.NotContains(t, omar.get("/").Text, "No-show")
	assert.Equal(t, http.StatusForbidden, omar.post(action, nil).Status)
	assert.Contains(t, rita.post(action, form("booking", "1")).Text, "Kept.")
}
