package pages_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking/schedule"
)

func TestTheFormQuotesBeforeAnythingIsBooked(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	assert.Contains(t, rita.get("/book").Text, "Starts now GPUs 1 × h100 Ends Today 12:00 UTC GPU-hours 4.00 Cost to vision €8.00")

	rita.post("/book", request("gpus", "4"))
	waiting := rita.get("/book/quote?" + request("team", "VISION", "duration", "90 min").Encode())
	assert.Contains(t, waiting.Text, "Starts by today 10:00 UTC Needs 2 h100")
	assert.Contains(t, waiting.Text, "€6.00")
	require.Len(t, p.all(), 1)
	assert.Equal(t, schedule.EarlyDaytime, p.all()[0].StartEarly)
}

func TestABadFieldIsNamedAndTheInputKept(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	for _, c := range []struct{ field, value, message string }{
		{"gpus", "two", `GPUs must be a whole number, not "two"`},
		{"gpus", "", "GPUs must be given"},
		{"gpus", "0", "GPUs must be between 1 and"},
		{"duration", "soon", `Duration: "soon" is not a duration`},
		{"duration", "", "Duration is required"},
		{"start", "", "Start is required"},
		{"start", "tomorrow", `Start: "tomorrow" is not a date and time`},
		{"start", "2026-03-02T07:00", "Start lies in the past"},
		{"team", "nobody", `Team: there is no team "nobody"`},
		{"pool", "tpu", `Pool: there is no pool "tpu"`},
		{"when", "later", "When must be"},
		{"start_early", "sometimes", "must be always, daytime or never"},
		{"project", "a\x00b", "Project must be one line"},
	} {
		sent := request("when", "fixed", "start", "2026-03-02T12:00", "name", "my run", c.field, c.value)
		got := rita.post("/book", sent)
		assert.Equal(t, http.StatusUnprocessableEntity, got.Status, c.message)
		assert.Contains(t, got.errorOf(c.field), c.message)
		for _, name := range []string{"gpus", "duration", "start", "name"} {
			assert.Equal(t, sent.Get(name), got.value(name), c.message)
		}
	}
	assert.Empty(t, p.all())
}

func TestSendingTheFormTwiceBooksOnce(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	key := rita.get("/book").hidden("/book")[0].Get("key")
	first, second := rita.post("/book", request("key", key)), rita.post("/book", request("key", key))
	assert.Equal(t, "/bookings/1", first.URL.Path)
	assert.Equal(t, first.URL.Path, second.URL.Path)

	other := rita.post("/book", request("key", key, "gpus", "1"))
	assert.Equal(t, http.StatusConflict, other.Status)
	assert.Contains(t, other.Text, "This form has already made a booking.")
	require.Len(t, p.all(), 1)

	rita.post("/book", request("key", other.hidden("/book")[0].Get("key"), "gpus", "1"))
	assert.Len(t, p.all(), 2)
}

func TestEachAlternativeToARefusalBooksInOneClick(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.NodeOf("n2", 4, "NVIDIA L40S", 46068)
	rita := p.as("rita")
	rita.post("/book", request("duration", "4h"))

	refused := rita.post("/book", request("gpus", "4", "when", "fixed", "start", "2026-03-02T11:00", "name", "big"))
	require.Equal(t, http.StatusConflict, refused.Status)
	assert.Contains(t, refused.Text, "Needs 4 h100")
	assert.Contains(t, refused.Text, "Book for today 12:00 UTC 4 × h100 €16.00")
	assert.Contains(t, refused.Text, "Book 2 × h100 Starts today 11:00 UTC €8.00")
	assert.Contains(t, refused.Text, "Starts today 11:00 UTC Unpriced")

	offers := refused.hidden("/book")[1:]
	require.Len(t, offers, 3)
	for _, offer := range offers {
		assert.Contains(t, rita.post("/book", offer).Text, "Booked.")
		made := p.all()[0]
		assert.Equal(t, "big", made.Name)
		assert.Equal(t, offer.Get("instant"), made.Start.UTC().Format(time.RFC3339))
		p.Release(made)
	}
}

func TestAStartIsReadInThePersonsZoneAcrossClockChanges(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	assert.Contains(t, rita.post("/preferences/zone", form("timezone", "Berlin")).errorOf("timezone"), `"Berlin" is not a time zone`)
	rita.post("/preferences/zone", form("timezone", "Europe/Berlin"))

	skipped := rita.post("/book", request("when", "fixed", "start", "2026-03-29T02:30"))
	assert.Contains(t, skipped.errorOf("start"), "does not exist in Europe/Berlin: the clock change skips it")

	twice := request("when", "fixed", "start", "2026-10-25T02:30")
	const note = "show 02:30 twice that day. This is the earlier one, at UTC+02:00."
	assert.Contains(t, rita.get("/book?"+twice.Encode()).Text, note)
	booked := rita.post("/book", twice)
	assert.Contains(t, booked.Text, note)
	assert.Contains(t, booked.Text, "Start Sun 25 Oct 02:30 CEST End Sun 25 Oct 03:30 CET")
	assert.Equal(t, time.Date(2026, 10, 25, 0, 30, 0, 0, time.UTC), p.all()[0].Start.UTC())
}

func TestExtendingTwiceByTheSameFormExtendsOnce(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	const extend = "/bookings/1/extend"
	sent := rita.post("/book", request()).hidden(extend)[0]

	bad := rita.post(extend, with(sent, "extend_by", "a bit"))
	assert.Contains(t, bad.errorOf("extend_by"), `Extend by: "a bit" is not a duration`)
	assert.Equal(t, "a bit", bad.value("extend_by"))

	assert.Contains(t, rita.post(extend, with(sent, "extend_by", "1.5h")).Text, "Extended to 3 h 30 min in all.")
	assert.Equal(t, http.StatusConflict, rita.post(extend, sent).Status)
	assert.Equal(t, 210*time.Minute, p.all()[0].Duration)
}

func TestAnEditChangesOnlyWhatWasTypedAndARefusedOneNothing(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	rita.post("/book", request("name", "old"))
	const edit = "/bookings/1/edit"
	sent := with(rita.get(edit).hidden(edit)[0], "name", "new", "gpus", "5", "duration", "2h")

	refused := rita.post(edit, sent)
	assert.Equal(t, http.StatusConflict, refused.Status)
	assert.Contains(t, refused.Text, "Needs 5 h100")
	assert.Equal(t, "5", refused.value("gpus"))
	assert.Equal(t, "old", p.all()[0].Name)

	p.as("leo").post("/bookings/1/extend", form("extend_by", "1h"))
	assert.Contains(t, rita.post(edit, with(sent, "gpus", "1")).Text, "Saved.")
	b := p.all()[0]
	assert.Equal(t, "new", b.Name)
	assert.Equal(t, 1, b.GPUs)
	assert.Equal(t, 3*time.Hour, b.Duration)
}

func TestAWaitingBookingShowsItsPlaceAndReasonUntilItIsCancelled(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	p.as("omar").post("/book", request("team", "language", "gpus", "4"))
	assert.Contains(t, rita.post("/book", request("name", "next")).Text, "Queued Starts by today 10:00 UTC. Place 1 of 1 in the queue for h100. Needs 2 h100")
	assert.Regexp(t, "1 of 1 next Rita · vision .* Today 10:00 UTC Today 10:00 UTC Needs 2 h100", rita.get("/queue").Text)
	assert.Contains(t, rita.get("/bookings?state=queued&team=Vision").Text, "next Queued")
	assert.Contains(t, rita.get("/bookings?state=active&owner=me").Text, "No booking fits these filters")

	assert.Contains(t, rita.post("/bookings/2/release", nil).Text, "Cancelled It never started")
	assert.Contains(t, rita.get("/queue").Text, "Nobody is waiting")
}
