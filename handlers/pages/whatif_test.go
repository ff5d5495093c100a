package pages_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/core/access"
)

func TestAnAdminAsksAWhatIfAndALeadReadsItWithoutItsCost(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada, leo := p.as("ada"), p.as("leo")
	assert.Contains(t, ada.get("/planning/what-if").HTML, "Too little history")

	usage := "team,pool,gpus,start,end\n" + strings.Repeat("vision,h100,1,2026-02-02 08:00,2026-02-02 09:00\n", 20)
	_, err := p.Importer.Import(t.Context(), p.Admin, importer.Input{Kind: importer.Usage, File: strings.NewReader(usage)})
	require.NoError(t, err)
	assert.Equal(t, "2026-02-02", ada.get("/planning/what-if").value("until"))
	assert.NotContains(t, leo.get("/planning/what-if").HTML, "what-if-form")

	question := form("pool", "h100", "from", "2026-02-02", "until", "2026-02-02", "quota:vision", "16", "target", "own", "percent", "95", "within", "10m")
	refused := ada.post("/planning/what-if", with(maps.Clone(question), "demand", "lots"))
	assert.Equal(t, http.StatusUnprocessableEntity, refused.Status)
	assert.Contains(t, refused.errorOf("demand"), "must be a number")
	assert.Equal(t, "10m", refused.value("within"))

	assert.Contains(t, ada.post("/planning/what-if", question).HTML, "Waiting for its turn")
	assert.NotContains(t, leo.get("/planning/what-if/1").HTML, "/cancel")
	require.NoError(t, p.WhatIfs.Run(t.Context(), access.AsSystem(), 1))
	answer := ada.get("/planning/what-if/1").HTML
	assert.Contains(t, answer, "95% of bookings start within 10 min")
	assert.Contains(t, answer, "waits cannot be checked")
	assert.Contains(t, answer, "Charges at the plain rate")
	assert.NotContains(t, leo.get("/planning/what-if/1").HTML, "Charges at the plain rate")
	assert.Equal(t, "2026-02-02", ada.get("/planning/what-if?like=1").value("from"))

	ada.post("/planning/what-if", question)
	assert.Contains(t, ada.post("/planning/what-if/2/cancel", form()).HTML, "stopped before it had an answer")
}
