package pages_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/planning/elastic"
)

func TestAnAdminMakesAPoolElasticAndSeesWhatItDecides(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Node("n2", 4)
	ada := p.as("ada")
	assert.Contains(t, ada.get(elastic.Path).Text, "No pool is elastic")

	policy := form("pool", "h100", "min_nodes", "1", "max_nodes", "0", "warm_reserve", "0", "lead_time", "5m", "cool_down", "10m")
	rejected := ada.post(elastic.Path, policy)
	assert.Equal(t, http.StatusUnprocessableEntity, rejected.Status)
	assert.Contains(t, rejected.errorOf("add-max_nodes"), "from 1 to")
	assert.Equal(t, "5m", rejected.value("lead_time"))
	assert.Contains(t, ada.post(elastic.Path, with(policy, "max_nodes", "3")).Text, "Falls to 1 at")

	p.Pass(10 * time.Minute)
	require.NoError(t, p.Elastic.Review(t.Context(), p.Admin))
	assert.Contains(t, ada.get(elastic.Path).Text, "Nodes wanted: 1, from 2. Offered for removal: n2.")
	assert.Contains(t, ada.post(elastic.Path+"/h100/stop", form()).Text, "No pool is elastic")
}
