package pages_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARunningBookingHasItsCommandsAndItsHeadroom(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita, omar := p.as("rita"), p.as("omar")
	rita.post("/book", request())
	omar.post("/book", request("team", "language", "gpus", "4", "when", "fixed", "start", "2026-03-02T13:00"))

	text := rita.get("/bookings/1").Text
	assert.Contains(t, text, "ssh n1")
	assert.Contains(t, text, "export CUDA_VISIBLE_DEVICES=GPU-n1-0,GPU-n1-1")
	assert.Contains(t, text, `docker run --rm -it --label berth.booking=1 --gpus '"device=GPU-n1-0,GPU-n1-1"' IMAGE`)
	assert.Contains(t, text, "Up to 3 h, until today 13:00 UTC.")
	assert.NotContains(t, omar.get("/bookings/1").Text, "docker run")
}

func TestAHolderSeesWhoAsksAndOthersDoNot(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita, omar := p.as("rita"), p.as("omar")
	omar.post("/book", request("team", "language", "gpus", "4"))
	waiting := rita.post("/book", request())

	asked := rita.post("/bookings/2/ask", with(waiting.hidden("/bookings/2/ask")[0], "note", markup))
	assert.Contains(t, asked.Text, "Omar, language 4 Today 10:00 UTC Asked")
	held := omar.get("/bookings/1")
	assert.Contains(t, held.Text, "Rita waits for 2 GPUs")
	assert.Contains(t, held.Text, markup)
	assert.NotContains(t, held.HTML, markup)
	assert.NotContains(t, p.as("nia").get("/bookings/1").Text, "Rita waits")
}

func TestASearchFindsBookingsNodesTeamsAndPeople(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	rita.post("/book", request("name", "50% Vision"))

	for query, want := range map[string]string{
		"VISI": "Team vision Booking 50% Vision 2 × h100 for Rita, active", "%231": "Booking 50% Vision", "0%25": "Booking 50% Vision",
		"n1": "Node n1 4 × GPU", "gpu-n1-2": "Node n1", "rit": "Person Rita", "_": "Nothing by that name",
	} {
		assert.Contains(t, rita.get("/search?q="+query).Text, want, query)
	}
	p.as("leo").post("/book", request("name", "Other"))
	hers := rita.get(rita.get("/search?q=rita").find(`href="(/bookings\?owner=\d+)"`)).Text
	assert.Contains(t, hers, "50% Vision")
	assert.NotContains(t, hers, "Other")
}
