package pages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/planning/output"
)

func TestWorkDoneShowsOnItsBookingAndInPlanning(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo, yuki := p.as("leo"), p.Person("yuki", "vision")
	assert.Contains(t, leo.get("/planning/output").Text, "No work was reported")
	b := p.Book(yuki, booking.Input{GPUs: 2, Duration: "8h"})
	p.PassTo("10:00")
	_, err := p.Output.Record(t.Context(), yuki, b.ID, output.Work{From: p.At("08:00"), To: p.At("09:00"), Unit: "requests", Count: 80_000_000, Label: markup})
	require.NoError(t, err)

	assert.Contains(t, p.as("rita").get("/bookings/1").Text, "Reported 80,000,000 requests Per GPU-hour 40 million Cost per million €0.0500")
	assert.NotContains(t, p.as("omar").get("/bookings/1").Text, "€")
	planning := leo.get("/planning/output")
	assert.Contains(t, planning.Text, "€0.0500 40 million – 80 million 2.00 €4.00 €0.00 (0 of 1)")
	assert.NotContains(t, planning.HTML, "<img src=x")
}

func TestAnAdminNamesAnExperimentAndALeadReadsIt(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	const path = "/planning/experiments"
	ada, leo := p.as("ada"), p.as("leo")
	refused := ada.post(path, form("name", markup, "date", "", "pool", "h100", "weeks", "8"))
	assert.Equal(t, http.StatusUnprocessableEntity, refused.Status)
	assert.NotEmpty(t, refused.errorOf("date"))
	assert.Equal(t, markup, refused.value("name"))

	ada.post(path, form("name", markup, "date", "2026-02-02", "pool", "h100", "weeks", "8"))
	read := leo.get(path + "/1")
	assert.Contains(t, read.Text, markup+" From 2 Feb 2026, in h100.")
	assert.Contains(t, read.Text, "Mean wait Too little history: 0 weeks before and 0 after")
	assert.NotContains(t, read.Text, "Add experiment")

	ada.post(path+"/1/remove", form())
	assert.Contains(t, leo.get(path).Text, "No experiments yet")
}
