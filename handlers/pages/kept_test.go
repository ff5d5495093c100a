package pages_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/internal/planning/experiment"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/planning/output"
)

const keptAtNoon = "Figures as of today 12:00 UTC. Update now "

var keptPages = []string{
	"/efficiency", "/planning", "/planning/levels", "/planning/constraint", "/planning/output", "/planning/forecast", "/planning/tiers", "/planning/experiments",
}

// busyPortal has, by noon, something for every report: two teams' work, waits, idle GPUs and imported months.
func busyPortal(t *testing.T, firstBooking int) *portal {
	t.Helper()
	p, node := newPortal(t)
	_, err := p.DB.Exec(t.Context(), fmt.Sprintf("ALTER TABLE bookings ALTER id RESTART %d", firstBooking))
	require.NoError(t, err)
	p.ImportMonths(1, 2, 2, 3, 3, 4, 4)
	_, err = p.Levels.Set(t.Context(), p.Admin, level.Input{Name: "soon", Within: "10m", Percent: 95})
	require.NoError(t, err)
	_, err = p.Experiment.Add(t.Context(), p.Admin, experiment.Input{Name: "Reclaim", Date: "2026-01-05", Weeks: 4})
	require.NoError(t, err)
	node.Run(0, "yuki", 90)
	for _, team := range []string{"vision", "language"} {
		owner := p.Person(team+"-owner", team)
		b := p.Book(owner, booking.Input{GPUs: 2, Duration: "8h"})
		p.Pass(time.Hour)
		work := output.Work{From: new(p.Clock.Now().Add(-time.Hour)), To: new(p.Clock.Now()), Unit: "requests", Count: 80_000_000, LatencyMS: new(35.0)}
		_, err = p.Output.Record(t.Context(), owner, b.ID, work)
		require.NoError(t, err)
	}
	p.Book(p.Person("yuki", "vision"), booking.Input{GPUs: 2, Duration: "1h"})
	p.PassTo("12:00")
	p.renewAnswers()
	return p
}

func (p *portal) renewAnswers() {
	p.t.Helper()
	require.NoError(p.t, p.RenewAnswers(p.t.Context(), access.AsSystem()))
}

func TestAKeptPageShowsEachReaderWhatANewOneWould(t *testing.T) {
	t.Parallel()
	p := busyPortal(t, answer.LargeBookings)
	for _, persona := range []string{"ada", "finn", "leo"} {
		reader := p.as(persona)
		reader.get("/")
		for _, path := range keptPages {
			kept, fresh := reader.get(path), reader.get(path+"?afresh=1")
			require.Equal(t, http.StatusOK, kept.Status, path)
			assert.Contains(t, kept.Text, keptAtNoon, path)
			assert.Equal(t, fresh.Text, strings.Replace(kept.Text, keptAtNoon, "", 1), "%s as %s", path, persona)
			assert.NotContains(t, fresh.HTML, "afresh", path)
		}
	}
	assert.Equal(t, 2, strings.Count(p.as("ada").get("/planning/output").Text, "€0.0500"))
	assert.Equal(t, 1, strings.Count(p.as("leo").get("/planning/output").Text, "€0.0500"))
	assert.Contains(t, p.as("ada").get("/efficiency").Text, "€")
	assert.NotContains(t, p.as("nia").get("/efficiency").Text, "€")
	assert.Equal(t, http.StatusForbidden, p.as("rita").get("/planning/levels").Status)
}

func TestASmallSiteKeepsNoAnswers(t *testing.T) {
	t.Parallel()
	p := busyPortal(t, 1)
	ada := p.as("ada")
	for _, path := range keptPages {
		assert.NotContains(t, ada.get(path).Text, "Figures as of", path)
	}
	assert.Zero(t, p.Count("answers"))
}

func TestAKeptAnswerIsRenewedWhenDueAndNeverShownLongAfter(t *testing.T) {
	t.Parallel()
	p := busyPortal(t, answer.LargeBookings)
	ada := p.as("ada")
	assert.NotContains(t, ada.get("/planning/levels?range=7d").Text, "Figures as of")
	p.PassTo("12:15")
	assert.Contains(t, ada.get("/planning/levels?range=7d").Text, keptAtNoon)
	p.renewAnswers()
	assert.Contains(t, ada.get("/planning/levels").Text, "Figures as of today 12:15")
	assert.Contains(t, ada.get("/planning/constraint").Text, keptAtNoon)
	assert.Contains(t, ada.get("/planning").Text, keptAtNoon)

	report, err := p.Constraint.Report(t.Context(), p.Admin, level.Query{})
	require.NoError(t, err)
	assert.Equal(t, *p.At("12:15"), report.To, "a caller that does not accept a kept answer")

	p.PassTo("13:10")
	assert.NotContains(t, ada.get("/planning/constraint").Text, "Figures as of")
	p.renewAnswers()
	assert.Zero(t, p.Count("answers WHERE question LIKE '%service levels%604800%'"))
}

func TestAChangeByAnAdminVoidsKeptAnswers(t *testing.T) {
	t.Parallel()
	p := busyPortal(t, answer.LargeBookings)
	ada := p.as("ada")
	for name, change := range map[string]func(){
		"target":   func() { require.NoError(t, p.Levels.Remove(t.Context(), p.Admin, "soon")) },
		"rate":     func() { p.Apply(`pools: [{name: h100, rates: [{from: 2026-03-02, per_gpu_hour: "3.00"}]}]`) },
		"settings": func() { p.Apply(`settings: {timezone: Asia/Kolkata}`) },
		"class":    func() { p.Apply(`classes: [{name: production, price_factor: "1.5"}]`) },
		"import":   func() { p.ImportMonths(5) },
	} {
		require.Contains(t, ada.get("/planning/levels").Text, "Figures as of", name)
		change()
		assert.NotContains(t, ada.get("/planning/levels").Text, "Figures as of", name)
	}
}
