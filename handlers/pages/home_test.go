package pages_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestHomeSaysWhenEachSizeCanStartForTheReadersTeam(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	p.Apply(`teams: [{name: vision, quotas: [{pool: h100, gpus: 2}]}]`)
	rita, omar := p.as("rita"), p.as("omar")
	omar.post("/book", request("team", "language", "gpus", "3"))

	assert.Regexp(t, "1 of 4 free .* 1 GPU of h100 Now 2 GPUs of h100 Today 10:00 4 GPUs of h100 Over quota The start", rita.get("/").Text, "and no more than the pool has")
	assert.Contains(t, omar.get("/").Text, "4 GPUs of h100 Today 10:00")

	omar.post("/book", request("team", "language", "gpus", "4", "when", "fixed", "start", "2026-03-02T10:00"))
	assert.Contains(t, rita.get("/").Text, "1 GPU of h100 Today 12:00")
	assert.Contains(t, rita.get("/?duration=1h").Text, "1 GPU of h100 Now")
	assert.Equal(t, http.StatusForbidden, rita.get("/?team=language").Status)

	node.GPUs[3].Health = wire.HealthFailed
	p.Pass(time.Minute)
	assert.Contains(t, omar.get("/").Text, "4 GPUs of h100 Too few")
}

func TestTheFormBeginsWithTheLastTeamProjectAndDuration(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada := p.as("ada")
	ada.post("/book", request("project", "frames", "duration", "90m"))

	next := ada.get(ada.get("/").find(`class="prospect now" href="([^"]*)"`))
	assert.Equal(t, "frames", next.value("project"))
	assert.Equal(t, "1h30m", next.value("duration"))
	assert.Contains(t, next.Text, "Cost to vision €3.00")
	assert.Empty(t, ada.get("/book?team=language").value("project"))
}

func TestBookAgainKeepsTheWorkloadAndColleagues(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	p.Person("yuki", "vision")
	assert.Contains(t, rita.post("/book", request("workload", "mining")).errorOf("workload"), "Workload must be training,")
	assert.Contains(t, rita.post("/book", request("name", markup, "workload", "fine_tuning", "colleagues", "yuki")).Text, "Workload Fine-tuning")
	rita.post("/bookings/1/release", nil)

	link := rita.get("/").find(`href="(/book\?again=[^"]*)"`)
	again := rita.get(link)
	assert.Equal(t, markup, again.value("name"))
	assert.Contains(t, again.value("colleagues"), "yuki")
	assert.Contains(t, again.HTML, `value="fine_tuning" selected`)
	assert.Empty(t, p.as("omar").get(link).value("colleagues"))

	rita.post("/bookings/1/edit", form("workload", "evaluation"))
	assert.Equal(t, booking.Evaluation, p.all()[0].Workload)
}

func TestTheFormRemembersDataNodesUntilTheyAreForgotten(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Node("n2", 4)
	rita := p.as("rita")
	assert.Contains(t, rita.post("/book", request("data_nodes", "n9")).errorOf("data_nodes"), `there is no node "n9"`)
	rita.post("/book", request("gpus", "4", "data_nodes", "N2"))
	assert.Empty(t, p.as("leo").get("/book").value("data_nodes"))
	assert.Contains(t, rita.get("/").Text, "1 GPU of h100 Today 10:00")

	next := rita.get("/book")
	assert.Equal(t, "n2", next.value("data_nodes"))
	require.Contains(t, next.Text, "Book on any node Starts now")
	rita.post("/book", rita.get("/book/quote?" + request("data_nodes", "n2").Encode()).hidden("/book")[0])
	assert.Equal(t, "n1", p.all()[0].Placement[0].Node)
	assert.Equal(t, "n2", rita.get("/book").value("data_nodes"))

	forgotten := rita.post("/book/forget", request("name", "kept", "data_nodes", "n2"))
	assert.Empty(t, forgotten.value("data_nodes"))
	assert.Equal(t, "kept", forgotten.value("name"))
}

func TestARefusedEditOffersPricedExtensionsThatKeepTheRestOfIt(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	rita.post("/book", request("gpus", "4"))
	p.as("omar").post("/book", request("team", "language", "when", "fixed", "start", "2026-03-02T11:00"))
	const edit = "/bookings/1/edit"

	assert.Contains(t, rita.post("/bookings/1/extend", form("extend_by", "3h")).Text, "€8.00")
	refused := rita.post(edit, form("name", "longer", "duration", "5h"))
	require.Contains(t, refused.Text, "Save with 1 h more The longest that can be promised. €8.00")
	assert.Contains(t, rita.post(edit, refused.hidden(edit)[2]).Text, "Saved.")
	assert.Equal(t, "longer", p.all()[1].Name)
	assert.True(t, p.all()[1].Overtime)
}
